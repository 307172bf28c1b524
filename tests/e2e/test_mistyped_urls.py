"""A URL keeps its secrets even if it is so mistyped that it passes for a path."""
from urllib.parse import quote

import pytest

from harness.feedd import EXIT_FAILED, EXIT_USAGE
from harness.service import Service
from harness.sourcing import FEED, assert_fails, needs_product, run
from harness.supplier import Supplier, answer

pytestmark = needs_product
SECRET = "hunter2"
# None of these is a URL that could be fetched.
MISTYPED = [each.replace("S", SECRET) for each in [
    "http:/u:S@host", "host/a?k=S", "host/a?S", "host?k=S", "https//host/S", "https:host/S", "https:\\\\host\\S",
    "u:S@host/feed", "example.com/S/feed.csv", "//example.com/S", "host:8080/S", "localhost/S", "S@htp://host/",
    "htp://u:p@S/x@host/",
]]


def printed(feedd):
    return "".join(process.stdout + process.stderr for process in feedd.processes)


def test_a_mistyped_source_is_shown_nowhere(feedd, db):
    feedd.configure_resources({f"r{place}": {"source": source, "table": "product"}
                               for place, source in enumerate(MISTYPED)})
    feedd.producer("--all", "--direct", status=EXIT_FAILED)
    assert "start a URL as in https://" in printed(feedd)
    for command in ["check"], ["resources"], ["resources", "--json"], ["status", "--json"]:
        feedd.ctl(*command)
    with Service(feedd, "--direct") as service:
        assert SECRET not in str(service.await_end(service.upload(query="dry_run=1", resource="r0")))
        assert SECRET not in str([service.get("/api/runs").json, service.get("/api/resources").json])
        refusal = service.post(f"/api/resources/r0/runs?url={quote(MISTYPED[0])}", status=403)
    assert SECRET not in printed(feedd) + str(refusal) + db.ledger_runs()


@pytest.mark.parametrize("source", MISTYPED[:2])
def test_nor_is_a_mistyped_argument_or_notify_url(feedd, db, source):
    assert_fails(feedd, "perhaps a URL", f"--file={source}")
    feedd.ctl("init", source, status=EXIT_FAILED)
    feedd.ctl("init", "product.csv", source, status=EXIT_USAGE)
    feedd.configure(notify_url=source)
    assert "notify_url must be" in feedd.producer("--all", "--direct", status=EXIT_USAGE).stderr
    assert SECRET not in printed(feedd) + db.ledger_runs()


def test_real_paths_are_shown_whole(feedd):
    feedd.write(FEED, "example.com/a@b.csv")
    for path in "example.com/a@b.csv", "example.com/a@?.csv":
        assert run(feedd, f"--file={path}")["source"] == path
    for path in "example.com/absent.csv", "absent/feed-10:30.csv", "feed-?.csv":
        assert run(feedd, f"--file={path}", status=EXIT_FAILED)["source"] == path


def test_init_prints_a_url_only_if_it_has_room_for_no_token(feedd, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Supplier() as supplier:
        for path in f"/{SECRET}/stock.csv", f"/feeds/{SECRET}.csv", f"/stock.csv?{SECRET}":
            url = supplier.serve(answer(FEED), path=path)
            assert 'source = "${FEED_URL}"' in feedd.ctl("init", url, f"notify_url={url}").stdout
        url = supplier.serve(answer(FEED), path="/feeds/stock.csv")
        block = feedd.ctl("init", url).stdout
    assert url in block and 'table = "stock"' in block and SECRET not in printed(feedd)


@pytest.mark.parametrize("command", [["feedd-producer"], ["feeddctl"], ["feeddctl", "check"], ["feeddctl", "status"]])
def test_a_url_in_the_wrong_place_is_not_repeated(feedd, command):
    assert "hunter2" not in feedd.start(*command, "http:/u:hunter2@host").expect(2).stderr
