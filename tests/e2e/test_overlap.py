"""Several runs of a resource at once, and producers that die, freeze or hang."""
import os
import random
import resource
import signal
from contextlib import suppress

import pytest

from harness.feedd import EXIT_FAILED, counts, priced
from harness.relay import Link
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("relays", "product")

PRICES = "SELECT price, count(*) FROM product GROUP BY 1 ORDER BY 1"


@pytest.mark.parametrize("consumers", [1, 4])
def test_revert_wins_whatever_the_order_and_number_of_deliveries(feedd, db, broker, consumers):
    feedd.configure(chunk_size=5)
    feedd.write(priced(30))
    feedd.producer("--all", "--direct")
    runs = [feedd.publish(priced(30, price)) for price in (2, 3, 1)]
    chunks = broker.take_all()
    broker.publish(*reversed(chunks), *random.Random(consumers).sample(chunks, len(chunks)))
    for consumer in [feedd.start("feedd-consumer", "--until-empty") for _ in range(consumers)]:
        consumer.expect(0)
    assert [counts(feedd.status(run)) for run in runs] == [{"updated": 30}] * 3
    assert db.rows(PRICES) == [(1, 30)]
    broker.assert_drained()


def test_direct_run_waits_for_a_queued_one(feedd, db):
    db.execute("INSERT INTO product VALUES ('A', 1)")
    feedd.publish("sku,price\nA,2\n")
    feedd.write("sku,price\nA,1\n")
    producer = feedd.start("feedd-producer", "--all", "--direct", "--json")
    wait_until(lambda: db.rows("SELECT FROM feedd.run WHERE id = 2 AND status = 'queued'"), "its plan")
    feedd.drain()
    assert counts(*producer.expect(0).json_lines) == {"updated": 1}
    assert db.table() == [("A", 1)]


def test_waiting_chunks_neither_block_a_consumer_nor_spin(feedd, db, broker):
    db.execute("CREATE TABLE stock (LIKE product INCLUDING ALL)")
    feedd.configure_resources({"product": {"chunk_size": 10}, "stock": {"queue": "import.product"}},
                              top={"heartbeat": "1m"})
    first = feedd.publish(priced(10))
    withheld = broker.take_all()
    second = feedd.publish(priced(50, price=2))
    consumer = feedd.start("feedd-consumer", "--prefetch=1")
    assert counts(feedd.await_end(feedd.publish(priced(1), "stock"))) == {"inserted": 1}
    assert f"it waits for run {first} to end" in feedd.ctl("status", second).stdout

    parked = db.row_versions("feedd.chunk")
    assert counts(feedd.await_end(feedd.publish(priced(2), "stock")))["inserted"] == 1
    consumer.stop()
    broker.assert_drained()
    assert len(parked) == 5 and db.row_versions("feedd.chunk") == parked and db.table() == []

    broker.publish(*withheld)
    feedd.drain()
    assert counts(feedd.status(second)) == {"updated": 10, "inserted": 40}


def test_chunk_in_hand_is_fenced_off_when_its_run_ends(feedd, db, broker):
    old = feedd.publish("sku,price\nA,1\nB,1\n")
    with db.insert_blocked("NEW.price = 1"):
        consumer = feedd.start("feedd-consumer", "--until-empty")
        db.await_blocked_writers()
        feedd.ctl("cancel", old)
        feedd.write("sku,price\nB,2\n")
        feedd.producer("--all", "--direct")
    consumer.expect(0)
    assert db.table() == [("B", 2)]
    broker.assert_drained()


@pytest.fixture
def stalled_producer(feedd, db, relays):
    """Starts a producer, and returns it when three of its five chunks have landed and no more can."""
    def start(**top):
        feedd.configure(top=top, chunk_size=10)
        feedd.write(priced(50))
        relay = relays["broker"]
        relay.before(b"P00030", lambda link: relay.freeze(new_too=True))
        feedd.start_consumers(1)
        producer = feedd.start("feedd-producer", "--all", env={"FEEDD_BROKER_URL": relay.url})
        db.await_rows(30)
        return producer
    return start


@pytest.mark.parametrize("number, named", [(signal.SIGKILL, "producer died"), (signal.SIGTERM, "signal")],
                         ids=["KILL", "TERM"])
def test_producer_killed_in_mid_publish(feedd, db, stalled_producer, number, named):
    producer = stalled_producer()
    producer.signal(number)
    assert producer.wait() != 0
    summary = feedd.await_end(1)
    assert (summary["status"], summary["inserted"]) == ("failed", 30) and named in summary["error"]
    assert "publishing never finished" in feedd.ctl("retry", 1, status=EXIT_FAILED).stderr

    summary = feedd.load(priced(50))
    assert counts(summary) == {"unchanged": 30, "inserted": 20} and summary["sent"] == 20


def test_frozen_producer_loses_its_lease_and_its_late_chunks_change_nothing(
        feedd, db, broker, relays, stalled_producer):
    producer = stalled_producer(heartbeat="2s")
    producer.signal(signal.SIGSTOP)
    assert "producer died" in feedd.await_end(1)["error"]
    feedd.configure()
    assert counts(feedd.load(priced(50, price=2))) == {"updated": 30, "inserted": 20}
    relays["broker"].restore()
    producer.signal(signal.SIGCONT)
    producer.expect(EXIT_FAILED)
    feedd.stop_consumers()
    feedd.drain()
    assert db.rows(PRICES) == [(2, 50)]
    broker.assert_drained()


def test_cancel_stops_a_publishing_producer(feedd, stalled_producer):
    producer = stalled_producer()
    feedd.ctl("cancel", 1)
    assert "cancelled" in producer.expect(EXIT_FAILED).stderr


def test_lease_is_kept_through_a_slow_source_and_a_cut_connection(feedd, db, relays):
    feedd.configure(top={"heartbeat": "2s"})
    feedd.start_consumers(1)
    cut = relays["database"].before(b"WITH renewed", Link.cut)
    source, sink = os.pipe()
    producer = feedd.start("feedd-producer", "--all", "--file=-", "--wait", "--json", stdin=source,
                           env={"FEEDD_DATABASE_URL": relays["database"].url})
    os.close(source)
    with open(sink, "w") as feed:
        wait_until(cut.is_set, "the first renewal")
        wait_until(lambda: db.value("SELECT now() > started_at + lease + '2 s' FROM feedd.run, feedd.batch"), "a lease")
        feed.write(priced(3))
    assert counts(*producer.expect(0).json_lines) == {"inserted": 3}


def test_timeout_bounds_a_hung_source(feedd):
    feedd.configure(timeout="1s")
    feedd.ctl("migrate")
    source, sink = os.pipe()
    with open(source), open(sink, "w") as feed:
        print("sku,price\nA,1", file=feed, flush=True)
        producer = feedd.producer("--all", "--file=-", "--json", stdin=source, status=EXIT_FAILED)
    [summary] = producer.json_lines
    assert summary["status"] == "failed" and "timed out after 1 s (timeout)" in summary["error"]


def test_timeout_bounds_a_wait_with_no_consumer(feedd, db, broker):
    feedd.write(priced(1))
    # On a busy machine a short time may be up before the chunk is published.
    for seconds in 2, 8, 32:
        feedd.configure(timeout=f"{seconds}s")
        [summary] = feedd.producer("--all", "--wait", "--json", status=EXIT_FAILED).json_lines
        if "is a consumer running?" in summary["error"]:
            break
    assert summary["error"] == f"timed out after {seconds} s (timeout); is a consumer running?"
    feedd.drain()
    assert feedd.status(summary["run"])["status"] == "failed" and db.table() == []
    broker.assert_drained()


def test_full_spool_disk_fails_the_run_before_any_write(feedd, db, broker):
    source, sink = os.pipe()
    producer = feedd.start("feedd-producer", "--all", "--file=-", stdin=source,
                           env={"TMPDIR": str(feedd.folder)})
    os.close(source)
    resource.prlimit(producer.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    with suppress(BrokenPipeError), open(sink, "w") as feed:
        feed.write(priced(200_000))
    [line] = producer.expect(EXIT_FAILED).stderr.splitlines()
    assert f"cannot write a spool file in {feedd.folder}" in line and "set TMPDIR" in line
    assert feedd.status(1)["status"] == "failed"
    assert db.table() == [] and not broker.exists("import.product")
