"""The producer's flags, exit statuses and messages."""
import pytest

from harness.broker import rabbitmqctl
from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, OUTCOMES, counts, priced

pytestmark = pytest.mark.usefixtures("product")


@pytest.mark.parametrize("arguments, named", [
    ([], "--resource"),
    (["--resource=absent"], "absent"),
    (["--group=absent"], "absent"),
    (["--all", "--limit=ten"], "--limit"),
    (["--all", "--offset=-1"], "--offset"),
    (["--table=product"], "--file"),
], ids=str)
def test_bad_usage(feedd, arguments, named):
    producer = feedd.producer(*arguments, status=EXIT_USAGE)
    assert named in producer.stderr and producer.stdout == ""


def test_without_wait_it_leaves_persistent_chunks_and_a_queued_run(feedd, db, broker):
    feedd.configure(chunk_size=4)
    run = feedd.publish(priced(10))
    assert feedd.status(run)["status"] == "queued"
    assert [chunk.properties.delivery_mode for chunk in broker.take_all()] == [2] * 3
    assert db.table() == []


def test_only_changed_rows_are_published(feedd, db, broker):
    db.execute("INSERT INTO product VALUES ('same', 1), ('changed', 1)")
    feedd.configure(chunk_size=1)
    feedd.publish("sku,price\nsame,1\nchanged,2\nnew,3\n")
    assert broker.depth() == 2


def test_run_without_changes_completes_without_a_consumer(feedd, db):
    db.execute("INSERT INTO product VALUES ('A', 1)")
    assert counts(feedd.status(feedd.publish("sku,price\nA,1\n"))) == {"unchanged": 1}


@pytest.mark.parametrize("setting, queue_type", [(None, "quorum"), ("classic", "classic")])
def test_queues_are_durable_and_of_the_chosen_type(feedd, broker, setting, queue_type):
    feedd.configure(top={"queue_type": setting})
    feedd.publish(priced(1))
    queues = rabbitmqctl("list_queues", "--vhost", broker.vhost, "name", "durable", "type").splitlines()
    assert sorted(queues) == [f"import.product{suffix}\ttrue\t{queue_type}" for suffix in ("", ".error")]


def test_queue_setting_renames_the_queue(feedd, db, broker):
    feedd.configure(queue="catalogue")
    run = feedd.publish(priced(1))
    assert broker.depth("catalogue") == 1 and not broker.exists("import.product")
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 1}


def test_summary_has_every_field(feedd, both_transports):
    summary = feedd.load("sku,price\nA,1\n")
    assert isinstance(summary["run"], int)
    assert summary.items() >= {"resource": "product", "status": "completed", "error": None, "read": 1,
                               "removed": 0, **dict.fromkeys(OUTCOMES, 0), "inserted": 1}.items()


@pytest.mark.parametrize("flags, skus", [
    (["--offset=3"], "DE"),
    (["--limit=2"], "AB"),
    (["--offset=1", "--limit=2"], "BC"),
    (["--limit=0"], "ABCDE"),
    (["--offset=4", "--limit=9"], "E"),
], ids=str)
def test_offset_and_limit(feedd, db, flags, skus):
    assert counts(feedd.load("sku\nA\nB\nC\nD\nE\n", *flags)) == {"inserted": len(skus)}
    assert db.table(columns="sku") == [(sku,) for sku in skus]


def test_offset_keeps_the_files_line_numbers(feedd):
    summary = feedd.load("sku,price\nA,bad\nB,1\nC,bad\n", "--offset=1", status=EXIT_REJECTS)
    assert [reject["line"] for reject in feedd.rejects(summary["run"])] == [4]


def test_feed_from_standard_input(feedd, db):
    with feedd.write("sku,price\nA,1\n", "other.csv").open() as feed:
        feedd.producer("--resource=product", "--direct", "--file=-", stdin=feed)
    assert db.table() == [("A", 1)]


@pytest.mark.parametrize("resources, status", [
    (["clean"], 0),
    (["clean", "rejects"], EXIT_REJECTS),
    (["fails", "rejects", "clean"], EXIT_FAILED),
    (["fails", "misconfigured", "rejects"], EXIT_USAGE),
], ids=str)
def test_exit_status_is_the_worst_of_the_runs(feedd, db, both_transports, resources, status):
    feedd.configure_resources({"clean": {"table": "product"}, "rejects": {"table": "product"},
                               "fails": {"table": "product"}, "misconfigured": {"table": "absent"}})
    feedd.write("sku,price\nA,1\n", "clean.csv")
    feedd.write("sku,price\nB,1\nC,-1\n", "rejects.csv")
    feedd.write("sku,price\nD,1\n", "misconfigured.csv")
    feedd.run_to_end(*(f"--resource={name}" for name in resources), status=status)
    assert (("A", 1) in db.table()) == ("clean" in resources)


def test_all_imports_every_resource(feedd, db, both_transports):
    feedd.configure_resources({name: {"table": "product"} for name in "abc"})
    for name in "abc":
        feedd.write(f"sku\n{name}\n", f"{name}.csv")
    summaries = feedd.run_to_end("--all", "--json").json_lines
    assert sorted(summary["resource"] for summary in summaries) == ["a", "b", "c"]
    assert [counts(summary) for summary in summaries] == [{"inserted": 1}] * 3
    assert db.table(columns="sku") == [("a",), ("b",), ("c",)]


@pytest.mark.parametrize("jobs", [1, 4])
def test_direct_needs_no_broker(feedd, db, jobs):
    feedd.configure(top={"broker": None}, chunk_size=7)
    feedd.direct = True
    assert counts(feedd.load(priced(100), f"--jobs={jobs}")) == {"inserted": 100}
    assert len(db.table()) == 100


@pytest.mark.parametrize("flags", [[], ["--key=shop,sku"]], ids=str)
def test_table_needs_no_configuration_file(feedd, db, flags):
    db.execute("CREATE TABLE offer (shop text, sku text, price integer, PRIMARY KEY (shop, sku))")
    feedd.write("shop,sku,price\nnorth,A,1\n", "offers.csv")
    feedd.producer("--table=offer", "--file=offers.csv", *flags,
                   env={"FEEDD_CONFIG": None, "FEEDD_DATABASE_URL": db.url})
    assert db.table("offer") == [("north", "A", 1)]


def test_dry_run_reports_and_writes_nothing(feedd, db, broker):
    db.execute("INSERT INTO product VALUES ('same', 1), ('changed', 4711)")
    versions = db.row_versions()
    feedd.write("sku,price\nsame,1\nchanged,815\nnew,1\nnew,2\nbad,x\n")
    [summary] = feedd.producer("--all", "--dry-run", "--json", status=EXIT_REJECTS).json_lines
    assert summary["run"] is None
    assert counts(summary) == {"inserted": 1, "updated": 1, "unchanged": 1, "superseded": 1, "rejected": 1}
    assert "4711" in str(summary["samples"]) and "815" in str(summary["samples"])
    assert db.row_versions() == versions
    assert db.value("SELECT to_regnamespace('feedd')") is None
    assert not broker.exists("import.product")


def test_dry_run_speaks_even_without_a_terminal(feedd, db):
    db.execute("INSERT INTO product VALUES ('A', 4711)")
    feedd.write("sku,price\nA,815\n")
    report = feedd.producer("--all", "--dry-run").stdout
    assert "4711" in report and "815" in report
