"""Outages on a queue that drops a message once it has come back too often, as RabbitMQ 4's do by default."""
import json

import pika
import pytest

from harness.broker import Message
from harness.feedd import EXIT_FAILED, counts, priced
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("relays", "product")

QUICK = {"heartbeat": "1s"}


@pytest.fixture(autouse=True)
def strict_queue(broker):
    broker.channel.queue_declare("import.product", durable=True,
                                 arguments={"x-queue-type": "quorum", "x-delivery-limit": 1})


def publish(broker, *rows):
    broker.publish(*(Message(pika.BasicProperties(), json.dumps(row)) for row in rows))


def fill_disk(db):
    db.execute("""CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
                      AS $$ BEGIN RAISE 'no room' USING ERRCODE = 'disk_full'; END $$;
                  CREATE TRIGGER refuse BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION refuse()""")


def make_room(db):
    db.execute("DROP TRIGGER refuse ON product")


def test_messages_outlast_a_write_that_is_retried(feedd, db, broker):
    feedd.configure(QUICK, accept_json=True)
    fill_disk(db)
    publish(broker, *({"sku": sku, "price": 1} for sku in "ABCDE"))
    feedd.start_consumers(1)
    feedd.consumers[0].await_log("no room")
    publish(broker, {"sku": "A", "price": 2})
    db.execute("SELECT pg_sleep(7)")  # three times two heartbeats
    make_room(db)
    wait_until(lambda: db.table() == [("A", 2), *((sku, 1) for sku in "BCDE")], "all messages, in order")
    feedd.stop_consumers()
    assert db.value("SELECT sum(read) FROM feedd.run") == 6 and db.table("feedd.parked_message") == []
    broker.assert_drained()


def test_messages_outlast_consumers_that_give_up(feedd, db, broker):
    feedd.configure({"give_up_after": "1s"}, accept_json=True)
    fill_disk(db)
    publish(broker, *({"sku": "A", "price": price} for price in range(5)))
    for _ in range(3):
        assert "no room" in feedd.consumer("--until-empty", "--prefetch=4", status=EXIT_FAILED).stderr
    make_room(db)
    feedd.drain()
    assert db.table() == [("A", 4)] and db.value("SELECT sum(read) FROM feedd.run") == 5


def test_message_that_ends_its_session_costs_only_itself(feedd, db, broker):
    feedd.configure(QUICK, accept_json=True)
    db.execute("""CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END';
                  CREATE TRIGGER die BEFORE INSERT ON product
                      FOR EACH ROW WHEN (NEW.sku = 'B') EXECUTE FUNCTION die()""")
    publish(broker, {"sku": "A", "price": 1}, {"sku": "B"}, {"sku": "A", "price": 2}, {"sku": "C", "price": 3})
    feedd.drain()
    assert db.table() == [("A", 2), ("C", 3)] and db.value("SELECT sum(read) FROM feedd.run") == 3
    [letter] = broker.take_all("import.product.error")
    assert letter.body == b'{"sku": "B"}' and "killing its database" in letter.properties.headers["x-feedd-error"]


def test_chunks_outlast_consumers_that_give_up_or_are_stopped(feedd, db, broker):
    feedd.configure({"give_up_after": "1s"}, chunk_size=1)
    run = feedd.publish(priced(2))
    fill_disk(db)
    for _ in range(2):
        feedd.consumer("--until-empty", status=EXIT_FAILED)
        feedd.start_consumers(1)
        feedd.consumers[0].await_log("no room")
        feedd.stop_consumers()
    make_room(db)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 2}
    broker.assert_drained()


def test_chunks_and_messages_outlast_repeated_losses_of_the_database(feedd, db, broker, relays):
    relay = relays["database"]
    feedd.configure(chunk_size=1, accept_json=True)
    run = feedd.publish(priced(2))
    publish(broker, {"sku": "A"})
    feedd.configure({**QUICK, "database": relay.url}, accept_json=True)
    with db.writes_blocked():
        feedd.start_consumers(1)
        db.await_blocked_writers()
        for _ in range(2):
            writers = db.blocked_writers()
            relay.refuse()
            db.execute("SELECT pg_sleep(3)")
            relay.restore()
            wait_until(lambda: db.blocked_writers() - writers, "the next try")
    assert counts(feedd.await_end(run)) == {"inserted": 2}
    db.await_rows(3)
    feedd.stop_consumers()
    assert db.value("SELECT sum(read) FROM feedd.run") == 3
