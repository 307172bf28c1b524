"""The consumer's flags, signals and dead letters."""
import signal

import pika
import pytest

from harness.broker import Message
from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, counts, priced
from harness.waiting import wait_until

ERROR_QUEUE = "import.product.error"

pytestmark = pytest.mark.usefixtures("product")


def reason(dead_letter):
    return dead_letter.properties.headers["x-feedd-error"]


@pytest.mark.parametrize("argument, named", [
    ("--resource=absent", "absent"), ("--group=absent", "absent"), ("--prefetch=many", "--prefetch"),
])
def test_bad_usage(feedd, argument, named):
    assert named in feedd.consumer(argument, status=EXIT_USAGE).stderr


def test_until_empty_with_nothing_to_do_declares_the_queues(feedd, broker):
    feedd.drain()
    assert broker.depth() == broker.depth(ERROR_QUEUE) == 0


def test_chunk_with_a_rejected_row_is_acked(feedd, broker):
    feedd.load("sku,price\nA,1\nB,-1\nC,3\n", status=EXIT_REJECTS)
    feedd.stop_consumers()
    broker.await_consumers(0)
    assert broker.depth() == broker.depth(ERROR_QUEUE) == 0


@pytest.mark.parametrize("limit, rows", [(1, 10), (20, 20), (21, 30)])
def test_limit_ends_after_the_chunk_that_reaches_it(feedd, db, limit, rows):
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(50))
    feedd.consumer(f"--limit={limit}")
    assert len(db.table()) == rows
    feedd.drain("--limit=0")
    assert counts(feedd.status(run)) == {"inserted": 50}


@pytest.mark.parametrize("selection", [["--resource=a", "--resource=b"], ["--group=chosen"]], ids=str)
def test_only_chosen_resources_are_consumed(feedd, db, broker, selection):
    chosen = {"table": "product", "groups": ["chosen"]}
    feedd.configure_resources({"a": chosen, "b": chosen, "c": {"table": "product"}})
    for name in "abc":
        feedd.publish(f"sku\n{name}\n", name)
    feedd.drain(*selection)
    assert db.table(columns="sku") == [("a",), ("b",)]
    assert broker.depth("import.c") == 1


def test_long_queue_does_not_starve_a_short_one(feedd, db):
    db.execute("CREATE TABLE stock (LIKE product INCLUDING ALL)")
    feedd.configure_resources({"product": {"chunk_size": 1}, "stock": {}})
    feedd.publish(priced(100))
    run = feedd.publish(priced(1), "stock")
    feedd.consumer("--limit=50", "--prefetch=1")
    assert counts(feedd.status(run)) == {"inserted": 1}


def test_prefetch_bounds_the_chunks_taken(feedd, db, broker):
    feedd.configure(chunk_size=1)
    feedd.publish(priced(10))
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer", "--prefetch=3", "--until-empty")
        db.await_blocked_writers()
        broker.await_depth(7)
    consumer.expect(0)
    assert len(db.table()) == 10


def test_consumers_share_a_run(feedd, db):
    feedd.configure(chunk_size=1)
    run = feedd.publish(priced(30))
    with db.writes_blocked():
        consumers = [feedd.start("feedd-consumer", "--prefetch=1", "--until-empty") for _ in range(3)]
        db.await_blocked_writers(3)
    for consumer in consumers:
        consumer.expect(0)
    assert counts(feedd.status(run)) == {"inserted": 30}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_ends_an_idle_consumer(feedd, broker, number):
    consumer = feedd.start("feedd-consumer")
    broker.await_consumers(1)
    consumer.signal(number)
    consumer.expect(0)


def test_sigterm_finishes_the_chunk_in_hand_and_no_other(feedd, db, broker):
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(30))
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer")
        db.await_blocked_writers()
        consumer.signal(signal.SIGTERM)
    consumer.expect(0)
    assert len(db.table()) == 10
    broker.await_depth(2)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 30}


def test_chunk_is_not_acked_before_its_commit(feedd, db, broker):
    run = feedd.publish(priced(10))
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer")
        db.await_blocked_writers()
        consumer.kill()
        broker.await_depth(1)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 10}


def test_chunks_in_flight_ignore_a_changed_configuration(feedd, db):
    db.execute("CREATE TABLE other (LIKE product INCLUDING ALL)")
    feedd.publish("sku,price\nA,1\n")
    feedd.configure(table="other")
    feedd.drain()
    assert (db.table(), db.table("other")) == ([("A", 1)], [])


def flip_a_bit(body):
    return body[:-1] + bytes([body[-1] ^ 1])


@pytest.mark.parametrize("damage", [flip_a_bit, lambda body: body[:len(body) // 2], lambda body: b"",
                                    lambda body: b"\xff\0not a chunk"],
                         ids=["flipped bit", "cut", "empty", "foreign"])
def test_undecodable_message_is_dead_lettered_intact(feedd, db, broker, damage):
    feedd.configure(chunk_size=1)
    feedd.publish("sku,price\nA,1\nB,2\n")
    first, second = broker.take_all()
    broker.publish(Message(pika.BasicProperties(), damage(first.body)), second)
    feedd.drain()
    [dead_letter] = broker.take_all(ERROR_QUEUE)
    assert dead_letter.body == damage(first.body) and reason(dead_letter)
    assert dead_letter.properties.delivery_mode == 2
    assert db.table() == [("B", 2)]


@pytest.mark.parametrize("change, named", [
    ("DROP TABLE product", "product"),
    ("ALTER TABLE product DROP price", "price"),
    ("REVOKE INSERT ON product FROM {role}", "permission denied"),
])
def test_chunk_that_cannot_be_applied_fails_its_run(feedd, db, broker, change, named):
    role, url = db.create_role()
    db.execute(f"GRANT SELECT, INSERT, UPDATE ON product TO {role}")
    feedd.configure(top={"database": url})
    run = feedd.publish("sku,price\nA,1\n")
    [chunk] = broker.take_all()
    broker.publish(chunk)
    db.execute(change.format(role=role))
    feedd.drain()

    [dead_letter] = broker.take_all(ERROR_QUEUE)
    assert dead_letter.body == chunk.body and named in reason(dead_letter)
    summary = feedd.status(run)
    assert summary["status"] == "failed" and named in summary["error"]
    assert broker.depth() == 0


def test_waiting_producer_learns_of_a_dead_letter(feedd, db, broker):
    feedd.write("sku,price\nA,1\n")
    producer = feedd.start("feedd-producer", "--all", "--wait")
    wait_until(lambda: broker.exists("import.product") and broker.depth(), "the chunk")
    db.execute("ALTER TABLE product DROP price")
    feedd.start_consumers(1)
    assert "price" in producer.expect(EXIT_FAILED).stderr
