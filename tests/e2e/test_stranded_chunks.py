"""Chunks that the wrong consumer has taken, that no consumer's configuration leads to, or that none can apply."""
import os

import pytest

from harness.database import Database
from harness.feedd import counts, priced

pytestmark = pytest.mark.usefixtures("product")


@pytest.fixture
def other_database():
    database = Database(os.environ["FEEDD_TEST_DATABASE_URL"])
    yield database
    database.drop()


@pytest.mark.parametrize("noticed_by", ["a consumer", "retry"])
def test_run_names_a_consumer_of_another_database(other_database, feedd, db, broker, noticed_by):
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(30))
    feedd.consumer("--limit=10")
    feedd.consumer("--until-empty", env={"FEEDD_DATABASE_URL": other_database.url})
    broker.await_depth(2, "import.product.error")
    if noticed_by == "a consumer":
        feedd.start_consumers(1)
        summary = feedd.await_end(run)
        assert (summary["status"], summary["dead_chunks"]) == ("failed", 2)
        assert "a consumer of another database" in summary["error"]
        feedd.stop_consumers()
    feedd.ctl("retry", run)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 30} and len(db.table()) == 30
    broker.assert_drained()


def test_chunk_that_ends_its_session_fails_its_run(feedd, db):
    db.execute("""CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END';
                  CREATE TRIGGER die BEFORE INSERT ON product
                      FOR EACH ROW WHEN (NEW.sku = 'P00015') EXECUTE FUNCTION die()""")
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(30))
    feedd.drain()
    summary = feedd.status(run)
    assert (summary["status"], summary["inserted"], summary["dead_chunks"]) == ("failed", 20, 1)
    assert "keeps killing its database backend" in summary["error"]
    db.execute("DROP TRIGGER die ON product")
    feedd.ctl("retry", run)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 30}


def leave_behind(feedd, *queues):
    """Return a run in each of `queues`, and then one in the only queue that is still configured."""
    runs = []
    for price, queue in enumerate([*queues, "import.product"]):
        feedd.configure(queue=queue, chunk_size=2)
        runs.append(feedd.publish(priced(4, price)))
    return runs


def test_status_lists_the_queue_of_an_open_run_that_no_resource_names(feedd):
    old, _ = leave_behind(feedd, "former")
    assert "former" in feedd.ctl("status").stdout.partition("QUEUE")[2]
    for listed in {"import.product": 2, "former": 2}, {"import.product": 2}:
        lines = feedd.ctl("status", "--json").json_lines
        assert {line["queue"]: line["messages"] for line in lines if "messages" in line} == listed
        if "former" in listed:
            feedd.ctl("cancel", old)


def test_until_empty_drains_the_unnamed_queues_that_its_runs_wait_for(feedd, db):
    runs = leave_behind(feedd, "first", "second")
    feedd.drain()
    assert [counts(feedd.status(run)) for run in runs] == [{"inserted": 4}, {"updated": 4}, {"updated": 4}]
    assert db.rows("SELECT DISTINCT price FROM product") == [(2,)]


def test_daemon_leaves_an_unnamed_queue_once_its_runs_have_ended(feedd, broker):
    _, run = leave_behind(feedd, "former")
    feedd.start_consumers(1)
    assert counts(feedd.await_end(run)) == {"updated": 4}
    broker.assert_drained("former")


@pytest.mark.parametrize("owner", ["a consumer", "a resource"])
def test_queue_that_has_an_owner_is_left_alone(feedd, broker, owner):
    old, _ = leave_behind(feedd, "former")
    if owner == "a consumer":
        broker.channel.basic_qos(prefetch_count=1)
        broker.channel.basic_consume("former", lambda *_: None)
    else:
        feedd.configure_resources({"product": {}, "other": {"queue": "former"}})
    feedd.drain("--resource=product")
    assert (feedd.status(old)["status"], feedd.status(old)["inserted"]) == ("queued", 0)
