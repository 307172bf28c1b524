"""Queues that are deleted, purged, full, or somebody else's."""
import pytest

from harness.broker import rabbitmqctl
from harness.feedd import EXIT_FAILED, counts, priced
from harness.relay import Link
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("relays", "product")


def test_quorum_queues_have_a_delivery_limit_that_cannot_be_reached(feedd, broker):
    feedd.drain()
    queues = rabbitmqctl("list_queues", "--vhost", broker.vhost, "arguments").splitlines()
    assert len(queues) == 2 and all('"x-delivery-limit",2147483647' in queue for queue in queues)


def test_existing_queues_are_used_as_they_are(feedd, broker):
    theirs = {"import.product": {"x-queue-type": "classic", "x-max-priority": 3},
              "import.product.error": {"x-queue-type": "quorum", "x-delivery-limit": 7}}
    for queue, arguments in theirs.items():
        broker.channel.queue_declare(queue, durable=True, arguments=arguments)
    assert counts(feedd.load(priced(10))) == {"inserted": 10}
    for queue, arguments in theirs.items():
        broker.channel.queue_declare(queue, durable=True, arguments=arguments)  # refused if they differ


@pytest.mark.parametrize("queue_type", ["quorum", "classic"])
def test_consumer_declares_a_deleted_queue_again(feedd, broker, queue_type):
    feedd.configure(top={"queue_type": queue_type})
    feedd.start_consumers(1)
    [consumer] = feedd.consumers
    consumer.await_log("consuming")
    broker.channel.queue_delete("import.product")
    consumer.await_log("back at work")
    assert consumer.stderr.count("the queue was deleted") == 1
    feedd.write(priced(10))
    assert counts(*feedd.producer("--all", "--wait", "--json").json_lines) == {"inserted": 10}


def test_returned_chunks_are_sent_again(feedd, broker, relays):
    feedd.configure(top={"broker": relays["broker"].url}, chunk_size=10)
    feedd.write(priced(30))
    held = relays["broker"].before(b"P00000", Link.freeze)
    producer = feedd.start("feedd-producer", "--all", "--json")
    wait_until(held.is_set, "the first chunk")
    broker.channel.queue_delete("import.product")
    relays["broker"].restore()
    assert producer.expect(0).stderr.count('the queue "import.product" is gone') == 1
    feedd.drain()
    assert counts(feedd.status(producer.json_lines[0]["run"])) == {"inserted": 30}


@pytest.mark.parametrize("queue_type", ["quorum", "classic"])
def test_nacked_chunks_are_sent_again(feedd, broker, queue_type):
    broker.channel.queue_declare("import.product", durable=True, arguments={
        "x-queue-type": queue_type, "x-max-length": 20, "x-overflow": "reject-publish"})
    feedd.configure(chunk_size=1)
    first = feedd.publish(priced(20))
    # A quorum queue's limit is soft: it takes what is already on its way, up to the producer's whole window.
    feedd.write(priced(600 if queue_type == "quorum" else 30, price=2))
    producer = feedd.start("feedd-producer", "--all", "--wait", "--json")
    producer.await_log("which is full")
    feedd.start_consumers(1)
    assert counts(*producer.expect(0).json_lines)["updated"] == 20
    assert counts(feedd.status(first)) == {"inserted": 20}
    assert len(producer.stderr.splitlines()) == 1


def test_a_refused_producer_tries_again_on_a_new_connection(feedd, broker, relays):
    """RabbitMQ 3.10 goes on refusing a channel for as long as the node that it first chose is down."""
    broker.channel.queue_declare("import.product", durable=True, arguments={
        "x-max-length": 1, "x-overflow": "reject-publish"})
    feedd.configure(top={"broker": relays["broker"].url}, chunk_size=1)
    feedd.write(priced(3))
    producer = feedd.start("feedd-producer", "--all", "--wait", "--json")
    producer.await_log("which is full")
    wait_until(relays["broker"].before(b"AMQP\0", lambda link: None).is_set, "a new connection")
    feedd.start_consumers(1)
    assert counts(*producer.expect(0).json_lines) == {"inserted": 3}


def test_chunk_is_not_acked_before_its_dead_letter_is_confirmed(feedd, db, broker, relays):
    run = feedd.publish(priced(1))
    db.execute("ALTER TABLE product RENAME TO elsewhere")
    held = relays["broker"].before(b"x-feedd-error", Link.freeze)
    consumer = feedd.start("feedd-consumer", env={"FEEDD_BROKER_URL": relays["broker"].url})
    wait_until(held.is_set, "the dead letter")
    consumer.kill()
    relays["broker"].cut()
    db.execute("ALTER TABLE elsewhere RENAME TO product")
    feedd.start_consumers(1)
    assert counts(feedd.await_end(run)) == {"inserted": 1}


@pytest.mark.parametrize("loss", ["queue_purge", "queue_delete"])
def test_run_whose_chunks_are_gone_fails_and_lets_the_next_one_through(feedd, db, broker, loss):
    lost = feedd.publish(priced(10))
    getattr(broker.channel, loss)("import.product")
    later = feedd.publish(priced(10, price=2))
    feedd.configure(top={"heartbeat": "1s"})
    assert feedd.drain().stderr.count("import.product has lost chunks") == 1
    summary = feedd.status(lost)
    assert summary["status"] == "failed" and "purged or deleted; run it again" in summary["error"]
    assert counts(feedd.status(later)) == {"inserted": 10}
    assert "run the producer again" in feedd.ctl("retry", lost, status=EXIT_FAILED).stderr


def test_chunks_in_a_busy_consumers_prefetch_are_not_taken_for_lost(feedd, db, broker):
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(20))
    feedd.configure(top={"heartbeat": "1s"})
    with db.writes_blocked():
        feedd.start_consumers(1)
        db.await_blocked_writers()
        broker.await_depth(0)
        feedd.start_consumers(2)
        broker.await_consumers(2)
        db.execute("SELECT pg_sleep(11)")  # an idle consumer's verdict would take three heartbeats and 5 s
    assert counts(feedd.await_end(run)) == {"inserted": 20}


def test_twenty_rows_of_a_mebibyte(feedd, db, broker):
    """RabbitMQ 4 refuses a message of more than 16 MiB."""
    db.execute("ALTER TABLE product ADD body text")
    summary = feedd.load("sku,body\n" + "".join(f"{sku},{'x' * 2**20}\n" for sku in range(20)))
    assert counts(summary) == {"inserted": 20}
    assert db.rows("SELECT length(body), count(*) FROM product GROUP BY 1") == [(2**20, 20)]
