"""Chunks that cannot be applied, and the commands that manage runs."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts, priced
from harness.waiting import wait_until

ERROR_QUEUE = "import.product.error"

pytestmark = pytest.mark.usefixtures("product")


@pytest.mark.parametrize("queue_type", ["quorum", "classic"])
def test_poison_chunk_is_dead_lettered_and_its_neighbours_are_not(feedd, db, broker, queue_type):
    feedd.configure(top={"max_attempts": 2, "queue_type": queue_type}, chunk_size=10)
    run = feedd.publish(priced(50))
    deaths = 0
    with db.insert_blocked("NEW.sku = 'P00015'"):
        while True:
            consumer = feedd.start("feedd-consumer", "--prefetch=10")
            wait_until(lambda: db.blocked_writers() or "dead-lettered" in consumer.stderr, "the poison")
            if not (writers := db.blocked_writers()):
                break
            consumer.kill()
            db.execute("SELECT pg_terminate_backend(%s, 60000)", *writers)
            broker.await_consumers(0)
            deaths += 1
            assert deaths <= 3
        summary = feedd.await_end(run)
    assert deaths == 3
    assert (summary["status"], summary["inserted"], summary["dead_chunks"]) == ("failed", 40, 1)
    assert "keeps killing consumers" in summary["error"]
    assert consumer.stderr.count(f"run {run}, chunk 2 is dead-lettered") == 1
    [dead_letter] = broker.take_all(ERROR_QUEUE)
    assert b"P00015" in dead_letter.body

    feedd.ctl("retry", run)
    assert counts(feedd.await_end(run)) == {"inserted": 50}


def fail_for_dead_letters(feedd, db, resource="product"):
    """Return a run of which one chunk has landed and two have met a renamed table."""
    run = feedd.publish(priced(30), resource)
    feedd.consumer("--limit=10")
    db.execute(f"ALTER TABLE {resource} RENAME TO elsewhere")
    feedd.drain()
    db.execute(f"ALTER TABLE elsewhere RENAME TO {resource}")
    return run


@pytest.fixture
def failed_run(feedd, db):
    feedd.configure(chunk_size=10)
    return fail_for_dead_letters(feedd, db)


def test_status_shows_why(feedd, failed_run):
    for arguments in [failed_run], []:
        text = feedd.ctl("status", *arguments).stdout
        assert "failed" in text and "2 chunks could not be applied" in text and "product" in text
    queue = feedd.ctl("status", "--json").json_lines[-1]
    assert (queue["queue"], queue["messages"], queue["dead_letters"]) == ("import.product", 0, 2)


def test_retry_applies_what_is_left_and_clears_only_its_dead_letters(feedd, db, broker):
    db.execute("CREATE TABLE stock (LIKE product INCLUDING ALL)")
    shared = {"queue": "import.product", "chunk_size": 10}
    feedd.configure_resources({"product": shared, "stock": shared})
    _, run = [fail_for_dead_letters(feedd, db, resource) for resource in ("stock", "product")]
    feedd.ctl("retry", run)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 30} and len(db.table()) == 30
    broker.await_depth(2, ERROR_QUEUE)
    assert "it is completed" in feedd.ctl("retry", run, status=EXIT_FAILED).stderr


def test_retry_before_the_cause_is_mended_can_be_repeated(feedd, db, broker, failed_run):
    db.execute("ALTER TABLE product RENAME TO elsewhere")
    feedd.ctl("retry", failed_run)
    feedd.drain()
    assert feedd.status(failed_run)["status"] == "failed" and broker.depth(ERROR_QUEUE) == 2
    db.execute("ALTER TABLE elsewhere RENAME TO product")
    feedd.ctl("retry", failed_run)
    feedd.drain()
    assert counts(feedd.status(failed_run)) == {"inserted": 30}
    broker.assert_drained()


def test_retry_needs_no_broker(feedd, failed_run, closed_address):
    ctl = feedd.ctl("retry", failed_run, env={"FEEDD_BROKER_URL": f"amqp://{closed_address}"})
    assert "its old dead letters stay" in ctl.stderr
    feedd.drain()
    assert counts(feedd.status(failed_run)) == {"inserted": 30}


def test_retry_is_refused_once_a_later_run_is_planned(feedd, db, broker, failed_run):
    later = feedd.publish(priced(30, price=2))
    for _ in "queued", "completed":
        assert f"the later run {later}" in feedd.ctl("retry", failed_run, status=EXIT_FAILED).stderr
        feedd.drain()
    # Nor does it help to move the dead letters back by hand.
    broker.publish(*broker.take_all(ERROR_QUEUE))
    feedd.drain()
    assert db.rows("SELECT price, count(*) FROM product GROUP BY 1") == [(2, 30)]


def test_later_run_that_failed_while_reading_does_not_prevent_a_retry(feedd, failed_run):
    feedd.write('sku,price\nA,"cut short')
    feedd.producer("--all", status=EXIT_FAILED)
    feedd.ctl("retry", failed_run)
    feedd.drain()
    assert counts(feedd.status(failed_run)) == {"inserted": 30}


def test_cancel_stops_at_a_chunk_boundary(feedd, db, broker):
    feedd.configure(chunk_size=10)
    feedd.write(priced(50))
    with db.insert_blocked("NEW.sku = 'P00025'"):
        producer = feedd.start("feedd-producer", "--all", "--wait")
        broker.await_depth(5)
        consumer = feedd.start("feedd-consumer", "--until-empty")
        db.await_blocked_writers()
        assert "cancelled" in feedd.ctl("cancel", 1).stdout
        assert "cancelled" in producer.expect(EXIT_FAILED).stderr
    consumer.expect(0)
    summary = feedd.status(1)
    assert (summary["status"], summary["inserted"], len(db.table())) == ("cancelled", 20, 20)
    broker.assert_drained()
    assert "already ended" in feedd.ctl("cancel", 1, status=EXIT_FAILED).stderr
    assert "it is cancelled" in feedd.ctl("retry", 1, status=EXIT_FAILED).stderr


def runs_in(db, table):
    return [run for run, in db.rows(f"SELECT DISTINCT {'id' if table == 'run' else 'run'} "
                                    f"FROM feedd.{table} ORDER BY 1")]


def age(db, run, interval):
    db.execute("UPDATE feedd.run SET started_at = started_at - %s::interval, "
               "finished_at = finished_at - %s::interval WHERE id = %s", interval, interval, run)


def test_prune_forgets_old_runs_with_all_their_books(feedd, db, failed_run):
    feedd.direct = True
    old, recent = [feedd.load("sku,price\nA,1\nB,x\n", status=EXIT_REJECTS)["run"] for _ in range(2)]
    unfinished, last = feedd.publish(priced(1, price=2)), feedd.publish(priced(1, price=3))
    feedd.ctl("cancel", last)
    for run in failed_run, old, unfinished, last:
        age(db, run, "31 days")
    age(db, recent, "29 days")
    assert runs_in(db, "chunk") == [failed_run]
    feedd.ctl("prune")
    assert runs_in(db, "run") == [recent, unfinished, last]
    assert (runs_in(db, "reject"), runs_in(db, "chunk")) == ([recent], [])


def test_every_run_applies_the_retention(feedd, db, both_transports):
    feedd.configure(top={"retention": "1h"}, chunk_size=1)
    old, recent = [feedd.load(priced(3, price))["run"] for price in (1, 2)]
    age(db, old, "2 hours")
    last = feedd.load(priced(3, price=3))["run"]
    assert (runs_in(db, "run"), runs_in(db, "chunk")) == ([recent, last], [])
