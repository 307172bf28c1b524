"""What the service refuses, and what it keeps to itself."""
import hmac
import stat
import time
from contextlib import ExitStack, suppress
from urllib.parse import quote

import pytest

from harness.client import TOKEN
from harness.feedd import EXIT_USAGE, priced
from harness.service import Service
from harness.supplier import Supplier, answer
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("product")

RUNS = "/api/resources/product/runs"


def request_head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: feedd", f"Authorization: Bearer {TOKEN}", *headers, "", ""]).encode()


def assert_untouched(service):
    wait_until(lambda: not service.files(), "an empty state folder")
    assert service.get("/api/runs").json["runs"] == []


def test_the_size_limit_holds_with_and_without_a_stated_length(feedd):
    feed = priced(1000).encode()
    feedd.configure(top={"max_upload": len(feed)})
    with Service(feedd, "--direct") as service:
        assert "max_upload" in service.post(RUNS, headers={"Content-Length": len(feed) + 1}, status=413).json["error"]
        service.post(RUNS, iter([feed, b"\n"]), status=413)
        assert_untouched(service)
        assert service.await_counts(service.upload(feed)) == {"inserted": 1000}
        assert service.await_counts(service.upload(iter([feed[:99], feed[99:]]))) == {"unchanged": 1000}


def test_an_upload_that_is_cut_off_starts_no_run(feedd):
    feed = priced(2).encode()
    with Service(feedd, "--direct") as service:
        for start in (request_head(f"POST {RUNS}", "Content-Length: 999") + feed,
                      request_head(f"POST {RUNS}", "Transfer-Encoding: chunked") + b"%x\r\n%s\r\n" % (len(feed), feed)):
            for is_killed in (False, True):
                with service.connect() as connection:
                    connection.sendall(start)
                    [name] = wait_until(service.files, "the upload to begin")
                    assert stat.S_IMODE((service.folder / name).stat().st_mode) == 0o600
                    if is_killed:
                        service.process.kill()
                        service.start()
                assert_untouched(service)


def test_a_mistaken_request_is_told_why_and_starts_nothing(feedd):
    feedd.configure(source=None, groups=["shop"])
    with Service(feedd, "--direct") as service:
        for target, cause in ((f"{RUNS}?dryrun=1", "did you mean dry_run?"), (f"{RUNS}?dry_run=yes", "1 or 0"),
                              ("/api/groups/shop/runs?ref=%FF", "UTF")):
            assert cause in service.post(target, priced(1), status=400).json["error"]
        assert "no feed" in service.post(RUNS, status=400).json["error"]
        service.post("/api/groups/shop/runs", status=400)
        service.post(RUNS, priced(1), {"Content-Type": "multipart/form-data; boundary=x"}, status=415)
        service.post("/api/resources/%FF/runs", status=404)
        assert_untouched(service)


def test_a_token_is_made_once_and_shown_to_nobody(feedd):
    with Service(feedd, env={"FEEDD_API_TOKEN": None}) as service:
        file = service.folder / "token"
        token = file.read_text().strip()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (file, service.folder)] == [0o600, 0o700]
        assert "another service" in feedd.producer("--serve", "--listen=127.0.0.1:0", env=service.env,
                                                   status=EXIT_USAGE).stderr
        for wrong in (None, token[:-1], token + "0"):
            service.get(f"/api/runs?token={token}", token=wrong, status=401)
        assert token not in service.process.stop().stderr
        service.start()
        assert "default-src 'none'" in service.get("/api/runs", token=token).headers["Content-Security-Policy"]


def test_a_named_token_file_must_hold_one(feedd):
    feedd.configure(top={"api_token_file": "secret", "state_dir": "state"})
    feedd.write(" \n", "secret")
    assert "is empty" in feedd.producer("--serve", "--listen=127.0.0.1:0", status=EXIT_USAGE).stderr
    feedd.write(f"{TOKEN}\r\n", "secret")
    with Service(feedd, env={"FEEDD_API_TOKEN": None}) as service:
        service.get("/api/runs")


def test_the_cookie_reads_but_changes_only_with_the_header_of_the_page(feedd):
    def signed(expiry, key=TOKEN):
        signature = hmac.digest(key.encode(), b"feedd session %d" % expiry, "sha256").hex()
        return {"Cookie": f"feedd_session={expiry}.{signature}"}
    with Service(feedd) as service:
        cookie, *attributes = service.post("/api/session", status=204).headers["Set-Cookie"].split("; ")
        assert set(attributes) == {"Max-Age=43200", "Path=/", "HttpOnly", "SameSite=Strict"} and TOKEN not in cookie
        proxied = service.post("/api/session", headers={"X-Forwarded-Proto": "https"}, status=204)
        assert proxied.headers["Set-Cookie"].endswith("; Secure")
        plain, page = {"Cookie": cookie}, {"Cookie": cookie, "X-Feedd-Page": "1"}
        now = int(time.time())
        for headers, status in ((plain, 200), (signed(now + 600), 200), (signed(now - 1), 401),
                                (signed(now + 600, "an earlier token"), 401)):
            service.get("/api/runs", headers=headers, token=None, status=status)
        service.post("/api/runs/9/cancel", headers=plain, token=None, status=401)
        service.post("/api/runs/9/cancel", headers=page, token=None, status=404)
        service.post("/api/session", headers=page, token=None, status=401)
        dropped = service.call("DELETE", "/api/session", headers=page, token=None, status=204)
        assert "Max-Age=0" in dropped.headers["Set-Cookie"]


def test_only_allowed_urls_are_fetched(feedd):
    feed = answer(priced(1).encode())
    with Supplier() as supplier, Supplier() as stranger:
        good, private = supplier.serve(feed, path="/feeds/a.csv"), supplier.serve(feed, path="/private")
        elsewhere, base = stranger.serve(feed, path="/feeds/a.csv"), f"http://{supplier.address}"
        feedd.configure(allow_urls=[f"{base}/feeds"])
        local = feedd.write(priced(1))
        with Service(feedd, "--direct") as service:
            for url in (private, elsewhere, str(local), f"file://{local}", "-", "", f"{base}/feeds-old/a.csv",
                        f"{base}/private?/feeds/", f"{base}@{stranger.address}/feeds/a.csv", f"{base}/feeds%2Fa.csv",
                        *(f"{base}/feeds/{up}private" for up in ("../", "%2e%2e/", "..%2f", "%252e%252e/", "..;/"))):
                service.post(f"{RUNS}?url={quote(url, safe='')}", status=403)
            service.post(f"{RUNS}?url={good}", priced(1), status=400)
            assert_untouched(service)
            for target in (private, elsewhere, "../private", f"file://{local}", good):
                url = supplier.serve(answer(status=302, Location=target), path="/feeds/moved")
                summary = service.await_end(service.upload(query=f"url={url}&name=a.csv"))
                assert summary["inserted"] == 1 if target == good else "allow_urls" in summary["error"]
        assert {request.path for request in supplier.requests} == {"/feeds/moved", "/feeds/a.csv"}
        assert stranger.requests == []


def is_served(service):
    with suppress(ConnectionError):
        return service.get("/healthz")


def test_streams_connections_and_idle_time_are_limited(feedd):
    with Service(feedd) as service, ExitStack() as held:
        events = f"/api/runs/{service.upload(priced(1))}/events"
        streams = [held.enter_context(service.open("GET", events)) for _ in range(192)]
        assert {stream.status for stream in streams} == {200}
        assert "streams" in service.get(events, status=503).json["error"]
        idle = [held.enter_context(service.connect()) for _ in range(64)]
        wait_until(lambda: not is_served(service) or idle.append(held.enter_context(service.connect())), "a refusal")
        assert len(idle) < 70
        for stream in streams[1:]:
            stream.close()
        wait_until(lambda: is_served(service), "room")
        assert idle[0].recv(1) == b""
        feedd.drain()
        assert b'"completed"' in streams[0].read()


def test_the_documented_privileges_are_enough(feedd, db):
    role, url = db.create_role()
    db.execute(f"""REVOKE ALL ON DATABASE {db.name} FROM PUBLIC, {role}; GRANT CONNECT ON DATABASE {db.name} TO {role};
                   CREATE SCHEMA feedd AUTHORIZATION {role}; GRANT SELECT, INSERT, UPDATE ON product TO {role}""")
    with Supplier() as shop:
        feedd.configure(top={"database": url}, notify_url=shop.serve(answer()))
        with Service(feedd, "--direct") as service:
            for query in ("dry_run=1", ""):
                assert service.await_counts(service.upload(priced(2), query)) == {"inserted": 2}
            assert service.metrics()['feedd_runs_total{resource="product",status="completed"}'] == 1
            wait_until(lambda: shop.requests, "the notice")
