"""Resources of one invocation that have the same source."""
import io
import os
import zipfile

import pytest

from harness.feedd import EXIT_FAILED, EXIT_USAGE, counts, priced
from harness.sourcing import FEED, ROWS
from harness.supplier import Supplier, answer
from harness.waiting import wait_until

NAMES = ("first", "second", "third")


@pytest.fixture(autouse=True)
def tables(db, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in NAMES:
        db.execute(f"CREATE TABLE {name} (sku text PRIMARY KEY, price integer)")


@pytest.fixture
def supplier():
    with Supplier() as supplier:
        yield supplier


def share(feedd, **settings):
    feedd.configure_resources({name: settings for name in NAMES})


def script(text):
    return {"source": None, "command": ["sh", "-c", text]}


def run(feedd, *arguments, **options):
    lines = feedd.producer("--all", "--direct", "--json", *arguments, **options).json_lines
    return {summary["resource"]: summary for summary in lines}


def assert_all_imported(db):
    assert [db.table(name) for name in NAMES] == [ROWS] * len(NAMES)


@pytest.mark.parametrize("parallel", [1, 3])
def test_a_url_is_fetched_once(feedd, db, supplier, both_transports, parallel):
    share(feedd, source=supplier.serve(answer(FEED), answer(b"sku,price\nZ,9\n")))
    feedd.run_to_end("--all", f"--parallel={parallel}")
    assert_all_imported(db)
    assert len(supplier.requests) == 1


def test_other_headers_make_another_source(feedd, supplier):
    url = supplier.serve(answer(FEED))
    feedd.configure_resources({name: {"source": url, "headers": [f"Shop: {shop}"]}
                               for name, shop in zip(NAMES, "aab")})
    run(feedd)
    assert sorted(request.headers["Shop"] for request in supplier.requests) == ["a", "b"]


def test_standard_input_reaches_all(feedd, db):
    share(feedd, source="-")
    reader, writer = os.pipe()
    os.write(writer, FEED)
    os.close(writer)
    with open(reader) as pipe:
        run(feedd, stdin=pipe)
    assert_all_imported(db)


@pytest.mark.parametrize("parallel", [1, 3])
def test_a_failed_command_fails_all_and_runs_once(feedd, db, parallel):
    feedd.write(FEED, "feed.csv")
    share(feedd, **script("echo called >> calls; cat feed.csv; sleep 0.2; exit 7"))
    summaries = run(feedd, f"--parallel={parallel}", status=EXIT_FAILED)
    [error] = {summaries[name]["error"] for name in NAMES}
    assert "exit status 7" in error
    assert (feedd.folder / "calls").read_text() == "called\n"
    assert [db.table(name) for name in NAMES] == [[], [], []]


def test_files_that_change_in_between_are_not_seen(feedd, db):
    feedd.write("sku,price\nA,1\n", "part-1.csv")
    feedd.write("price,sku\n2,B\n", "part-2.csv")
    feedd.write("sku,price\nZ,9\n", "new.csv")
    feedd.configure_resources({
        "first": {"source": "part-*.csv"},
        "second": script("cp new.csv part-1.csv; rm part-2.csv; cp new.csv part-3.csv; cat new.csv"),
        "third": {"source": "part-*.csv", "after": ["second"]},
    })
    run(feedd, "--parallel=1")
    assert [db.table(name) for name in NAMES] == [ROWS, [("Z", 9)], ROWS]


def test_members_of_one_archive_are_read_side_by_side(feedd, db, supplier):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for price, name in enumerate(NAMES):
            archive.writestr(f"{name}.csv", priced(20000, price))
    url = supplier.serve(answer(packed.getvalue()))
    feedd.configure_resources({name: {"source": url, "member": f"{name}.csv"} for name in NAMES})
    assert [counts(summary) for summary in run(feedd).values()] == [{"inserted": 20000}] * 3
    assert [db.value(f"SELECT sum(price) FROM {name}") for name in NAMES] == [0, 20000, 40000]
    assert len(supplier.requests) == 1


def test_each_resource_judges_the_copy_by_its_own_settings(feedd, db):
    os.utime(feedd.write(FEED, "feed.csv"), (0, 0))
    feedd.configure_resources({"first": {"source": "feed.csv", "max_age": "1h"},
                               "second": {"source": "feed.csv", "table": "absent"},
                               "third": {"source": "feed.csv"}})
    assert "max_age" in run(feedd, "--parallel=1", status=EXIT_USAGE)["first"]["error"]
    assert (db.table("first"), db.table("third")) == ([], ROWS)


def test_a_waiting_resource_keeps_its_own_timeout(feedd, db):
    feedd.write(FEED, "feed.csv")
    slow = script("touch begun; until [ -e go ]; do sleep 0.02; done; cat feed.csv")
    feedd.configure_resources({
        "first": slow,
        "second": script("until [ -e begun ]; do sleep 0.02; done; cat feed.csv"),
        "third": {**slow, "after": ["second"], "timeout": "1s"},
    })
    producer = feedd.start("feedd-producer", "--all", "--direct", "--json")
    wait_until(lambda: (feedd.folder / "begun").exists() and db.value(
        "SELECT count(*) FROM feedd.run WHERE resource = 'third' AND status = 'failed'"), "the timeout")
    feedd.write("", "go")
    assert "timeout" in producer.expect(EXIT_FAILED).stderr
    assert db.table("first") == ROWS


def test_copies_of_many_shops_do_not_pile_up(feedd):
    shops = tuple({"name": f"shop{number}"} for number in range(20))
    counting = script("ls -l /proc/$PPID/fd | grep -c 'feedd-.*deleted' >> spools; echo sku; echo ${name}")
    feedd.configure_resources({"first": {**counting, "instances": shops},
                               "second": {**counting, "instances": "first", "after": ["first"]}})
    run(feedd, "--parallel=2")
    spools = [int(line) for line in (feedd.folder / "spools").read_text().split()]
    assert len(spools) == len(shops) and max(spools) < 10
