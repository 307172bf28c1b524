"""URLs, against a web server of the test's own."""
import base64
import gzip
import ssl
import subprocess
import time
from email.utils import formatdate

import pytest

from harness.feedd import EXIT_FAILED
from harness.ftp import ftp_server
from harness.sourcing import FEED, assert_fails, assert_imports, needs_product
from harness.supplier import Supplier, answer
from harness.waiting import wait_until

pytestmark = needs_product
SECRET = "hunter2"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def supplier():
    with Supplier() as supplier:
        yield supplier


def chunked(body, end=b"0\r\n\r\n"):
    chunks = b"%x\r\n%s\r\n%s" % (len(body), body, end)
    return answer(chunks, Content_Length=None, Transfer_Encoding="chunked")


@pytest.mark.parametrize("response", [
    answer(FEED.strip()),
    chunked(FEED.strip()),
    answer(FEED, Content_Length=None),
    answer(gzip.compress(FEED, mtime=0), Content_Length=None, Content_Encoding="gzip"),
], ids=["length", "chunked", "hanging up", "gzip"])
def test_a_url_is_imported(feedd, supplier, response):
    feedd.configure(source=supplier.serve(response))
    assert_imports(feedd)
    assert len(supplier.requests) == 1


@pytest.fixture
def certificate(tmp_path):
    """Makes own.pem and key.pem."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=supplier",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "own.pem"],
                   cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize("offers_tls", [True, False])
def test_ftp_with_auth_tls(feedd, tmp_path, certificate, offers_tls):
    feedd.write(FEED, "feed.csv")
    with ftp_server(tmp_path, offers_tls) as address:
        feedd.configure(source=f"ftpes://{address}/feed.csv")
        assert_fails(feedd, "identity cannot be verified" if offers_tls else "does not offer AUTH TLS")
        if offers_tls:
            assert_imports(feedd, env={"SSL_CERT_FILE": "own.pem"})
        feedd.configure(source=f"ftp://{address}/feed.csv")
        assert_imports(feedd)


@pytest.mark.parametrize("location", ["/new feed.csv", "http://{address}/new feed.csv", "/new%20feed.csv"])
def test_a_redirect_with_a_space(feedd, supplier, location):
    supplier.serve(answer(FEED), path="/new%20feed.csv")
    feedd.configure(source=supplier.serve(answer(status=302, Location=location.format(address=supplier.address))))
    assert_imports(feedd)


def test_https_needs_a_trusted_certificate(feedd, tmp_path, certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "key.pem")
    with Supplier(tls) as supplier:
        feedd.configure(source=supplier.serve(answer(FEED)))
        assert_fails(feedd, "identity cannot be verified")
        assert not supplier.requests
        assert_imports(feedd, env={"SSL_CERT_FILE": "own.pem"})


def test_credentials_follow_redirects_only_on_their_own_server(feedd, supplier):
    with Supplier() as mirror:
        supplier.serve(answer(status=307, Location=mirror.serve(answer(FEED))), path="/moved")
        url = supplier.serve(answer(b"moved", 302, Location="/moved"), login="me:p%40ss@")
        feedd.configure(source=url, headers=["X-Key: ${KEY}"])
        assert_imports(feedd, env={"KEY": SECRET})
        assert_imports(feedd, f"--file={mirror.serve(answer(FEED))}", env={"KEY": SECRET})

    def credentials(server):
        return [(request.headers["Authorization"], request.headers["X-Key"]) for request in server.requests]
    assert credentials(supplier) == [("Basic " + base64.b64encode(b"me:p@ss").decode(), SECRET)] * 2
    assert credentials(mirror) == [(None, None)] * 2


@pytest.mark.parametrize("response, cause, requests", [
    (answer(FEED, 404), "status 404", 1),
    (answer(FEED, 401), "status 401; check the credentials", 1),
    (answer(FEED, 206), "status 206", 1),
    (answer(FEED, 302), "status 302", 1),
    (answer(status=302, Location="/feed"), "more than 10 redirects", 11),
    (answer(b"<!DOCTYPE html>\n<html><body>Sign in</body></html>"), "HTML page", 1),
    (answer(), "empty", 1),
    (answer(gzip.compress(FEED)[:-2], Content_Encoding="gzip"), "cut short", 1),
    (answer(FEED, Content_Length=100), "cut short", 4),
], ids=["404", "401", "206", "302", "loop", "html", "empty", "cut gzip", "cut"])
def test_a_bad_answer_changes_nothing(feedd, supplier, response, cause, requests):
    feedd.configure(source=supplier.serve(response))
    assert_fails(feedd, cause)
    assert len(supplier.requests) == requests


@pytest.mark.parametrize("mishap", [
    answer(b"sku,price\nX,0\n", 503),
    chunked(b"sku,price\nX,0\n", end=b""),
    answer(b"sku,price\nX,12", Content_Length=None),
    b"",
], ids=["503", "cut chunks", "cut by hanging up", "nothing"])
def test_a_retry_starts_afresh(feedd, supplier, mishap):
    feedd.configure(source=supplier.serve(mishap, answer(FEED)))
    assert_imports(feedd)


def test_a_url_cannot_lead_to_a_local_file(feedd, supplier):
    local = feedd.write(FEED).as_uri()
    for url in (local, supplier.serve(answer(status=302, Location=local))):
        assert_fails(feedd, "Unsupported protocol", f"--file={url}")


def test_max_age_goes_by_the_servers_word(feedd, supplier):
    stale, fresh = (answer(FEED, Last_Modified=formatdate(time.time() - hours * 3600, usegmt=True))
                    for hours in (3, 1))
    feedd.configure(source=supplier.serve(stale, answer(FEED), fresh), max_age="2h")
    assert_fails(feedd, "3.0 hours old")
    assert_fails(feedd, "does not say when")
    assert_imports(feedd)


@pytest.mark.parametrize("response", [None, answer(status=429, Retry_After=100)], ids=["silent", "pausing"])
def test_a_waiting_download_can_be_stopped(feedd, supplier, response):
    feedd.configure(source=supplier.serve(response))
    producer = feedd.start("feedd-producer", "--all", "--direct")
    wait_until(lambda: supplier.requests, "the request")
    time.sleep(1)
    producer.signal(15)
    assert producer.wait() == EXIT_FAILED
    assert len(supplier.requests) == 1


@pytest.mark.parametrize("kind", ["url", "malformed url", "command"])
def test_secrets_are_shown_nowhere(feedd, db, supplier, kind):
    url = supplier.serve(answer(status=500), answer(status=403), path=f"/{SECRET}?token={SECRET}",
                         login=f"{SECRET}:{SECRET}@")
    settings, shown = {
        "url": ({"source": url, "headers": [f"X-Key: {SECRET}"]}, f"http://{supplier.address}/..."),
        "malformed url": ({"source": f" {url}"}, "://..."),
        "command": ({"source": None, "command": ["false", SECRET]}, "command false"),
    }[kind]
    feedd.configure(**settings)
    programs = [feedd.producer("--all", "--direct", status=EXIT_FAILED), feedd.ctl("check")]
    programs += [feedd.ctl(*command, *style) for style in ([], ["--json"])
                 for command in (["resources"], ["status"], ["status", 1])]
    assert db.value("SELECT source FROM feedd.run") == shown
    assert SECRET not in db.ledger_runs()
    assert SECRET not in "".join(program.stdout + program.stderr for program in programs)
