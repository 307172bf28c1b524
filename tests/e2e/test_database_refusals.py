"""What a pooler or libpq says, told apart from an outage."""
from urllib.parse import urlsplit

import pytest

from harness.feedd import EXIT_FAILED, EXIT_USAGE, counts, priced
from harness.pgbouncer import pgbouncer
from harness.relay import with_port
from harness.waiting import wait_until


def refusal(feedd, url):
    feedd.configure(top={"database": url})
    feedd.write(priced(1))
    feedd.ctl("check", status=EXIT_USAGE)
    feedd.consumer(status=EXIT_USAGE)
    [line] = feedd.producer("--all", status=EXIT_USAGE).stderr.splitlines()
    assert "check the database setting" in line
    return line


@pytest.mark.parametrize("method", ["scram-sha-256", "md5"])
@pytest.mark.parametrize("part", ["password", "username", "path"])
def test_wrong_login_through_pgbouncer_is_no_outage(feedd, db, part, method):
    # By default, PgBouncer makes the next client wait 15 s after the server has refused a login.
    with pgbouncer(db.url, 2, f"auth_type = {method}", "server_login_retry = 0.5") as url:
        right = getattr(urlsplit(url), part)
        before = {"password": ":", "username": "//", "path": ""}[part]
        line = refusal(feedd, url.replace(before + right, before + right + "x", 1))
        assert urlsplit(url).password not in line


@pytest.mark.parametrize("query, cause", [
    ("sslmode=requier", "invalid sslmode value"),
    ("target_session_attrs=writable", "invalid target_session_attrs value"),
    ("keepalives_count=few", "invalid integer value"),
    ("sslmode=require", "does not support SSL"),
    ("channel_binding=require", "channel binding"),
])
def test_connection_setting_that_cannot_work_is_no_outage(feedd, db, query, cause):
    assert cause in refusal(feedd, f"{db.url}?{query}")


def test_full_pgbouncer_is_an_outage(feedd, db):
    with pgbouncer(db.url, 1, "max_client_conn = 0") as url:
        feedd.configure(top={"database": url})
        assert "max_client_conn" in feedd.ctl("check", status=EXIT_FAILED).stderr


def test_slow_statement_is_waited_for_where_pgbouncer_adds_to_its_name(feedd, db, relays, product):
    run = feedd.publish(priced(1))
    relay = relays["database"]
    with pgbouncer(db.url, 3, "application_name_add_host = 1") as url:
        relay.server_port = urlsplit(url).port
        feedd.configure(top={"database": with_port(url, relay.port), "heartbeat": "1s"})
        with db.writes_blocked():
            consumer = feedd.start("feedd-consumer", "--until-empty")
            [writer] = wait_until(db.blocked_writers, "the writer")
            assert "127.0.0.1" in db.value("SELECT application_name FROM pg_stat_activity WHERE pid = %s", writer)
            wait_until(lambda: relay.accepted >= 3, "it to ask after its statement twice")
            assert db.blocked_writers() == {writer}
        assert "database" not in consumer.expect(0).stderr
        assert counts(feedd.status(run)) == {"inserted": 1}
