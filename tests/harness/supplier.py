"""A supplier's web server on loopback."""
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Request = namedtuple("Request", "path headers body")


def answer(body=b"", status=200, **headers):
    """The bytes of a response. Content_Length stands for Content-Length; None leaves a header out."""
    fields = {"Content_Length": len(body), "Connection": "close", **headers}
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items() if value is not None]
    return f"HTTP/1.1 {status} Status\r\n{''.join(lines)}\r\n".encode() + body


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Request(self.path, self.headers, body))
        answers = self.server.answers[self.path]
        response = answers.pop(0) if len(answers) > 1 else answers[0]
        if response is None:
            self.rfile.read()
        else:
            self.wfile.write(response)

    do_POST = do_GET


class Supplier(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.scheme = "https" if tls else "http"
        self.address = f"127.0.0.1:{self.server_port}"
        self.answers = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def serve(self, *answers, path="/feed", login=""):
        """Give the answers in turn, and the last for ever; None is silence. Returns the URL."""
        self.answers[path] = list(answers)
        return f"{self.scheme}://{login}{self.address}{path}"
