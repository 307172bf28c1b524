"""amqps:// through a TLS proxy in front of the broker, so that each test can have its own certificates."""
import select
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

from harness.feedd import EXIT_USAGE, counts, priced
from harness.relay import LOOPBACK, bound_socket, hang_up, in_background, with_port
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("product")


class TlsProxy:
    """Tests may change `context`. `names` collects the server name (SNI) that each client sent."""

    def __init__(self, broker_url, certificate, key):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate, key)
        self.names = []
        self.context.sni_callback = lambda connection, name, context: self.names.append(name)
        self.listener = bound_socket(0)
        self.listener.listen()
        self.url = with_port(broker_url, self.listener.getsockname()[1]).replace("amqp:", "amqps:")
        self.acceptor = in_background(self._accept, urlsplit(broker_url).port)

    def _accept(self, broker_port):
        with suppress(OSError):
            while True:
                in_background(self._serve, self.listener.accept()[0], broker_port)

    def _serve(self, plain, broker_port):
        with suppress(OSError), ExitStack() as stack:
            # After a failed handshake this stays open, so that no reset overtakes the alert.
            raw = stack.enter_context(plain.dup())
            try:
                client = stack.enter_context(self.context.wrap_socket(plain, server_side=True))
            except ssl.SSLError:
                while raw.recv(1 << 16):
                    pass
                return
            server = stack.enter_context(socket.create_connection((LOOPBACK, broker_port)))
            while True:
                for source in select.select([client, server], [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (server if source is client else client).sendall(data)

    def close(self):
        hang_up(self.listener)
        self.acceptor.join()
        self.listener.close()


def make_certificate(folder, name, *options):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-subj", f"/CN={name}", "-keyout", key,
                    "-out", certificate, *(options or ["-noenc"])], check=True, capture_output=True)
    return certificate, key


@pytest.fixture
def proxy(feedd, broker):
    certificate, key = make_certificate(feedd.folder, "broker", "-noenc", "-addext",
                                        f"subjectAltName=DNS:localhost,IP:{LOOPBACK}")
    proxy = TlsProxy(broker.url, certificate, key)
    proxy.settings = {"broker": proxy.url, "broker_ca_file": certificate}
    yield proxy
    proxy.close()


@pytest.mark.parametrize("host, server_name", [("localhost", "localhost"), (LOOPBACK, None)])
def test_certificate_for_a_name_or_an_ip_address(feedd, proxy, host, server_name):
    feedd.configure(top=proxy.settings | {"broker": proxy.url.replace(LOOPBACK, host)})
    assert counts(feedd.load(priced(3))) == {"inserted": 3}
    assert set(proxy.names) == {server_name}


def test_authorities_of_the_system_are_the_default(feedd, broker, proxy):
    feedd.configure(top={"broker": proxy.url})
    feedd.start("feedd-consumer", "--until-empty",
                env={"SSL_CERT_FILE": str(proxy.settings["broker_ca_file"])}).expect(0)
    assert broker.exists("import.product")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_before_1_2_is_refused(feedd, proxy):
    proxy.context.minimum_version = proxy.context.maximum_version = ssl.TLSVersion.TLSv1_1
    feedd.configure(top=proxy.settings)
    assert "protocol version; check that this is its amqps port" in feedd.consumer(status=EXIT_USAGE).stderr


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_client_certificate_is_demanded(feedd, proxy, version):
    certificate, key = make_certificate(feedd.folder, "client")
    proxy.context.maximum_version = version
    proxy.context.verify_mode = ssl.CERT_REQUIRED
    proxy.context.load_verify_locations(certificate)
    feedd.configure(top=proxy.settings)
    assert "broker_cert_file is set and trusted" in feedd.consumer(status=EXIT_USAGE).stderr
    feedd.configure(top=proxy.settings | {"broker_cert_file": certificate.name, "broker_key_file": key.name})
    assert counts(feedd.load(priced(3))) == {"inserted": 3}


@pytest.mark.parametrize("certificate, key, message", [
    ("absent.pem", "client.key", "No such file"),
    ("client.pem", "broker.key", "key values mismatch"),
    ("client.pem", None, "cannot load the client certificate"),
    ("locked.pem", "locked.key", "must have no passphrase"),
    (None, "client.key", "broker_key_file is set without broker_cert_file"),
], ids=["absent", "another key", "no key", "passphrase", "key alone"])
def test_unusable_client_certificate(feedd, proxy, certificate, key, message):
    make_certificate(feedd.folder, "client")
    make_certificate(feedd.folder, "locked", "-passout", "pass:secret")
    feedd.configure(top=proxy.settings | {"broker_cert_file": certificate, "broker_key_file": key})
    assert message in feedd.consumer(status=EXIT_USAGE).stderr


def test_signal_ends_a_consumer_in_a_silent_tls_handshake(feedd, relays):
    relay = relays["broker"]
    relay.freeze(new_too=True)
    feedd.configure(top={"broker": relay.url.replace("amqp:", "amqps:")})
    consumer = feedd.start("feedd-consumer")
    wait_until(lambda: relay.accepted, "its connection")
    consumer.stop()
    assert "does not answer" not in consumer.stderr
