"""A TCP relay on loopback between the programs and a test's own server, which can fail as a network does."""
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


def with_port(url, port):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{parts.netloc.rpartition(':')[0]}:{port}").geturl()


def bound_socket(port):
    result = socket.socket()
    result.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    result.bind((LOOPBACK, port))
    return result


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Link:
    """One client's connection."""

    def __init__(self, client, server, frozen, triggers):
        self.client, self.server, self.triggers = client, server, triggers
        self.flowing = threading.Event()
        self.ended = self.deaf = False
        if not frozen:
            self.flowing.set()
        for each in client, server:
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        in_background(self._serve)

    def freeze(self):
        if not self.ended:
            self.flowing.clear()

    def deafen(self):
        """The server still hears the client, but its answers are lost."""
        self.deaf = True

    def cut(self):
        self.ended = True
        hang_up(self.client, self.server)
        self.flowing.set()

    def _serve(self):
        with self.client, self.server:
            answers = in_background(self._pump, self.server, self.client)
            self._pump(self.client, self.server)
            answers.join()
            self.ended = True

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if source is self.client:
                    data = self._watch(data)
                self.flowing.wait()
                if sink is self.server or not self.deaf:
                    sink.sendall(data)
        self.flowing.wait()
        # What is on its way in the other direction may still arrive.
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def _watch(self, data):
        """Pass on what comes before a marker, act, and return the rest."""
        for marker in list(self.triggers):
            if (at := data.find(marker)) >= 0 and (action := self.triggers.pop(marker, None)):
                self.flowing.wait()
                self.server.sendall(data[:at])
                action(self)
                data = data[at:]
        return data


class Relay:
    """`url` is the server's URL with the relay's port. New connections go to `server_port`."""

    def __init__(self, server_url):
        self.server_port = urlsplit(server_url).port
        # Keeps the port while nothing listens on it.
        self._holder = bound_socket(0)
        self.port = self._holder.getsockname()[1]
        self.url = with_port(server_url, self.port)
        self.accepted = 0
        self._lock = threading.Lock()
        self._links = []
        self._triggers = {}
        self._listener = None
        self.restore()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.refuse()
        self._holder.close()

    def cut(self):
        """Close the present connections. New ones pass."""
        self._each(Link.cut)

    def freeze(self, new_too=False):
        """Let nothing through the present connections, not even that one end has closed."""
        self._freeze_new = new_too
        self._each(Link.freeze)

    def refuse(self):
        """Be a server that is down."""
        if self._listener:
            hang_up(self._listener)
            self._acceptor.join()
            self._listener.close()
            self._listener = None
        self.cut()

    def restore(self):
        """End a refusal or a freeze. What was held up arrives late."""
        self._each(lambda link: link.flowing.set())
        self.admit()

    def admit(self):
        """Let new connections pass again. The frozen ones stay so."""
        self._freeze_new = False
        if not self._listener:
            self._listener = bound_socket(self.port)
            self._listener.listen()
            self._acceptor = in_background(self._accept, self._listener)

    def before(self, marker, action):
        """Call `action(link)` once, before the server gets these bytes from a client.

        Returns an event that is set afterwards. The marker must stand near the start of one write.
        """
        done = threading.Event()
        self._triggers[marker] = lambda link: (action(link), done.set())
        return done

    def _each(self, action):
        with self._lock:
            self._links = [link for link in self._links if not link.ended]
            for link in self._links:
                action(link)

    def _accept(self, listener):
        while True:
            try:
                client, _ = listener.accept()
            except OSError:
                return
            try:
                server = socket.create_connection((LOOPBACK, self.server_port))
            except OSError:
                client.close()
                continue
            with self._lock:
                self._links.append(Link(client, server, self._freeze_new, self._triggers))
                self.accepted += 1
