"""Faults of a whole server. These tests share an instance of their own, and so one worker.

The file's name sorts early, so that this long group starts first.
"""
import os
import signal
import subprocess
from contextlib import contextmanager

import pika
import pytest

from harness.broker import Broker, Message
from harness.database import Database
from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, counts, priced
from harness.instance import Instance
from harness.waiting import wait_until

pytestmark = [pytest.mark.xdist_group("instance"), pytest.mark.usefixtures("product")]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    # Only feedd's own setting then keeps a commit through kill -9.
    with Instance(tmp_path_factory.mktemp("instance") / "state", "--tls", "--postgres=fsync = off",
                  "--postgres=synchronous_commit = off", "--postgres=wal_writer_delay = 10s") as instance:
        yield instance


@pytest.fixture
def db(servers):
    servers("start", "postgres")  # in case a failed test has left it down
    database = Database(servers.environment["FEEDD_DATABASE_URL"])
    yield database
    database.drop()


@pytest.fixture
def broker(servers):
    servers("start", "rabbitmq")
    broker = Broker(servers.environment["FEEDD_BROKER_URL"] + "/%2F")
    yield broker
    broker.close()


def live_through(ending, servers, feedd, db, broker):
    """One consumer and producer are in mid-run; two others start while the servers are down."""
    db.execute("TRUNCATE product, stock")
    with db.insert_blocked("NEW.sku = 'P00020'"):
        waiting = feedd.start("feedd-producer", "--resource=product", "--wait", "--json")
        wait_until(lambda: db.rows("SELECT FROM feedd.run WHERE finished_at IS NULL AND chunks = 5"),
                   "the last confirm")
        feedd.start_consumers(1)
        db.await_blocked_writers()
        servers(ending, "rabbitmq", "postgres")
    feedd.start_consumers(2)
    late = feedd.start("feedd-producer", "--resource=stock", "--wait", "--json")
    for program in waiting, late, *feedd.consumers:
        program.await_log("cannot connect to the database")
    servers("start", "postgres")
    db.connect()
    for program in late, *feedd.consumers:
        program.await_log("cannot reach the broker")
    servers("start", "rabbitmq")
    broker.connect()

    assert counts(*waiting.expect(0).json_lines) == {"inserted": 50}
    assert counts(*late.expect(0).json_lines) == {"inserted": 7}
    assert (len(db.table()), len(db.table("stock"))) == (50, 7)
    for consumer in feedd.consumers:
        consumer.await_log("back at work")
    feedd.stop_consumers()
    assert broker.depth("import.product.error") == 0


def test_both_servers_are_stopped_and_then_killed_in_mid_run(servers, feedd, db, broker):
    db.execute("CREATE TABLE stock (LIKE product INCLUDING ALL)")
    feedd.configure_resources({"product": {"chunk_size": 10}, "stock": {}})
    feedd.write(priced(50))
    feedd.write(priced(7), "stock.csv")
    feedd.drain()
    # In this order, because RabbitMQ 3.10 cannot recover a quorum queue made just before a kill.
    for ending in "stop", "kill":
        live_through(ending, servers, feedd, db, broker)


def test_acknowledged_chunks_survive_a_crash_despite_asynchronous_commit(servers, feedd, db):
    run = feedd.publish(priced(10))
    feedd.drain()
    servers("kill", "postgres")
    servers("start", "postgres")
    db.connect()
    assert counts(feedd.status(run)) == {"inserted": 10} and len(db.table()) == 10


def test_standby_is_waited_out_until_its_promotion(servers, feedd, db, broker):
    run = feedd.publish(priced(10))
    with db.writes_blocked():
        feedd.start_consumers(1)
        db.await_blocked_writers()
        servers("demote")
    db.connect()
    try:
        feedd.consumers[0].await_log("read-only")
    finally:
        db.execute("SELECT pg_promote()")
    assert counts(feedd.await_end(run)) == {"inserted": 10}
    assert broker.depth("import.product.error") == 0


def test_server_that_turns_read_only_under_an_open_connection(feedd, db, broker):
    run = feedd.publish(priced(10))
    chunks = broker.take_all()
    feedd.start_consumers(1)
    broker.await_consumers(1)
    db.execute("ALTER SYSTEM SET default_transaction_read_only = on")
    try:
        db.execute("SELECT pg_reload_conf()")
        wait_until(lambda: db.value("SHOW transaction_read_only") == "on", "the reload")
        broker.publish(*chunks)
        feedd.consumers[0].await_log("session is read-only")
    finally:
        db.execute("ALTER SYSTEM RESET default_transaction_read_only")
        db.execute("SELECT pg_reload_conf()")
    assert counts(feedd.await_end(run)) == {"inserted": 10}
    assert broker.depth("import.product.error") == 0


@contextmanager
def alarm(servers, resource):
    command, too_tight, usual = {"memory": ("set_vm_memory_high_watermark", "0.00001", "0.4"),
                                 "disk": ("set_disk_free_limit", "1000000GB", "50MB")}[resource]
    servers("rabbitmqctl", command, too_tight)
    try:
        wait_until(lambda: resource in servers("rabbitmqctl", "eval", "rabbit_alarm:get_alarms()."),
                   "the alarm")
        yield
    finally:
        servers("rabbitmqctl", command, usual)


@pytest.mark.parametrize("resource", ["memory", "disk"])
def test_alarm_holds_producers_while_consumers_drain(servers, feedd, db, resource):
    feedd.configure(chunk_size=10)
    backlog = feedd.publish(priced(30))
    feedd.write(priced(30, price=2))
    with alarm(servers, resource):
        producer = feedd.start("feedd-producer", "--all", "--wait", "--json")
        producer.await_log(f"an alarm (low on {resource})")
        feedd.start_consumers(1)
        assert counts(feedd.await_end(backlog)) == {"inserted": 30}
    assert counts(*producer.expect(0).json_lines) == {"updated": 30}
    assert producer.stderr.count("alarm") == 1


def test_alarm_is_reported_and_waited_out_with_a_full_socket(servers, feedd, db, tls):
    db.execute("ALTER TABLE product ADD body text")
    feedd.write("sku,body\n" + "".join(f"{sku},{os.urandom(2**19).hex()}\n" for sku in range(16)))
    with alarm(servers, "memory"):
        stopped = feedd.start("feedd-producer", "--all")
        stopped.await_log("an alarm (low on memory)")
        stopped.signal(signal.SIGTERM)
        assert "stopped by a signal" in stopped.expect(EXIT_FAILED).stderr
        feedd.configure(top=tls | {"heartbeat": "1s"})
        producer = feedd.start("feedd-producer", "--all", "--json")
        producer.await_log("an alarm (low on memory)")
        db.execute("SELECT pg_sleep(5)")  # longer than a silent broker is borne
    assert "trying again" not in producer.expect(0).stderr
    feedd.drain()
    assert counts(feedd.status(producer.json_lines[0]["run"])) == {"inserted": 16}


def test_alarm_delays_a_dead_letter_and_nothing_else(servers, feedd, db, broker):
    db.execute("CREATE TABLE gone (LIKE product INCLUDING ALL)")
    feedd.configure_resources({"gone": {"queue": "import.product"}, "product": {}})
    doomed, good = feedd.publish(priced(1), "gone"), feedd.publish(priced(1))
    db.execute("DROP TABLE gone")
    feedd.configure(top={"give_up_after": "2s"})
    with alarm(servers, "memory"):
        feedd.start_consumers(1)
        feedd.write(priced(2))
        impatient = feedd.start("feedd-producer", "--resource=product")
        assert counts(feedd.await_end(good)) == {"inserted": 1}
        assert "its dead letter must wait" in feedd.consumers[0].stderr
        assert feedd.status(doomed)["status"] == "queued"
        assert "gave up after 2 s (give_up_after)" in impatient.expect(EXIT_FAILED).stderr
    assert "gone" in feedd.await_end(doomed)["error"]
    assert broker.depth("import.product.error") >= 1


def test_foreign_messages_hold_no_consumer_through_an_alarm(servers, feedd, db, broker):
    db.execute("CREATE TABLE stock (LIKE product INCLUDING ALL)")
    feedd.configure_resources({"product": {}, "stock": {"accept_json": True}})
    feedd.drain()
    foreign = [Message(pika.BasicProperties(), body) for body in (b"", b"\xff\0one", b"two")]
    for queue in "import.product", "import.stock":
        broker.publish(*foreign, queue=queue)
    runs = [feedd.publish(priced(3), resource) for resource in ("product", "stock")]
    with alarm(servers, "memory"):
        feedd.drain()
        assert [counts(feedd.status(run)) for run in runs] == [{"inserted": 3}] * 2
    feedd.drain()
    for queue in "import.product", "import.stock":
        letters = broker.take_all(f"{queue}.error")
        assert [letter.body for letter in letters] == [message.body for message in foreign]
        assert all(letter.properties.headers["x-feedd-error"] for letter in letters)
    assert db.table("feedd.parked_message") == []


def take_locks(db, count):
    """Each new row takes `count` locks, an SQL expression. The server's table has room for some 10,000."""
    db.execute(f"""CREATE OR REPLACE FUNCTION take_locks() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                       PERFORM pg_advisory_xact_lock(hashtext(NEW.sku), n) FROM generate_series(1, {count}) n;
                       RETURN NEW;
                   END $$;
                   CREATE OR REPLACE TRIGGER take_locks BEFORE INSERT ON product
                       FOR EACH ROW EXECUTE FUNCTION take_locks()""")


def test_chunk_that_runs_out_of_locks_lands_in_smaller_transactions(feedd, db, both_transports):
    take_locks(db, 500)
    summary = feedd.load(priced(101) + "bad,-1\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 101, "rejected": 1} and len(db.table()) == 101


def test_messages_that_run_out_of_locks_land_in_smaller_transactions(feedd, db, broker):
    feedd.configure({"heartbeat": "1s"}, accept_json=True)
    feedd.drain()
    take_locks(db, 1000)
    broker.publish(*(Message(pika.BasicProperties(), f'{{"sku": {sku}}}') for sku in range(40)))
    assert "out of shared memory" in feedd.drain().stderr
    assert len(db.table()) == db.value("SELECT sum(read) FROM feedd.run") == 40


def test_row_that_runs_out_of_locks_fails_its_run_and_a_retry_goes_on_from_it(feedd, db):
    take_locks(db, "CASE NEW.sku WHEN 'P00006' THEN 100000 ELSE 0 END")
    run = feedd.publish(priced(8))
    feedd.drain()
    summary = feedd.status(run)
    assert (summary["status"], summary["inserted"]) == ("failed", 6)
    assert "max_locks_per_transaction" in summary["error"]
    take_locks(db, 0)
    feedd.ctl("retry", run)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 8}


def test_chunk_that_crashes_the_server_fails_its_run(feedd, db):
    db.execute("""CREATE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                      EXECUTE format('COPY (SELECT) TO PROGRAM ''kill -9 %s''', pg_backend_pid());
                  END $$;
                  CREATE TRIGGER crash BEFORE INSERT ON product
                      FOR EACH ROW WHEN (NEW.sku = 'P00001') EXECUTE FUNCTION crash()""")
    feedd.configure(chunk_size=1)
    run = feedd.publish(priced(3))
    feedd.drain()
    db.connect()
    summary = feedd.status(run)
    assert (summary["status"], summary["inserted"]) == ("failed", 2)
    assert "keeps killing its database backend: 6 tries" in summary["error"]


@contextmanager
def short_consumer_timeout(servers):
    """The broker looks for overdue deliveries once a tick."""
    change = ("application:set_env(rabbit, consumer_timeout, {}), "
              "application:set_env(rabbit, channel_tick_interval, {}).")
    servers("rabbitmqctl", "eval", change.format(1000, 200))
    try:
        yield
    finally:
        servers("rabbitmqctl", "eval", change.format(1800000, 60000))


def test_lock_held_past_consumer_timeout(servers, feedd, db, broker):
    with short_consumer_timeout(servers):
        feedd.configure(top={"max_attempts": 1}, chunk_size=10)
        run = feedd.publish(priced(30))
        with db.writes_blocked():
            feedd.start_consumers(1)
            db.await_blocked_writers()
            broker.await_depth(3)  # all taken back, the chunk in hand too
        assert counts(feedd.await_end(run)) == {"inserted": 30}
        feedd.consumers[0].await_log("consumer_timeout")
    feedd.stop_consumers()
    feedd.drain()
    broker.assert_drained()
    assert len(db.table()) == 30


@pytest.fixture
def tls(servers):
    return {"broker": servers.environment["FEEDD_BROKER_TLS_URL"],
            "broker_ca_file": servers.environment["FEEDD_BROKER_CA_FILE"]}


def test_amqps(feedd, tls):
    feedd.configure(top=tls)
    assert counts(feedd.load(priced(30000))) == {"inserted": 30000}


def test_amqps_with_a_client_certificate(servers, feedd, broker, tls):
    feedd.configure(top=tls | {"broker_cert_file": servers.environment["FEEDD_BROKER_CERT_FILE"]})
    feedd.start_consumers(1)
    assert counts(feedd.await_end(feedd.publish(priced(3)))) == {"inserted": 3}
    assert "CN=client" in servers("rabbitmqctl", "list_connections", "peer_cert_subject")


def test_amqp_and_amqps_are_mixed_up(servers, feedd, tls):
    feedd.configure(top={"broker": tls["broker"].replace("amqps:", "amqp:")})
    assert "whether it needs amqps://" in feedd.consumer(status=EXIT_USAGE).stderr
    feedd.configure(top={"broker": servers.environment["FEEDD_BROKER_URL"].replace("amqp:", "amqps:")})
    assert "check that this is its amqps port" in feedd.consumer(status=EXIT_USAGE).stderr


def another_authority(tls, folder):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=localhost",
                    "-keyout", "key.pem", "-out", "other.pem"], cwd=folder, check=True, capture_output=True)
    return {"broker_ca_file": folder / "other.pem"}


@pytest.mark.parametrize("change, named", [
    (another_authority, "self-signed"),
    (lambda tls, folder: {"broker_ca_file": None}, "self-signed"),
    (lambda tls, folder: {"broker": tls["broker"].replace("localhost", "127.0.0.1")}, "mismatch"),
], ids=["another authority", "the system's authorities", "another host"])
def test_amqps_refuses_a_certificate(feedd, broker, tls, change, named):
    feedd.configure(top=tls | change(tls, feedd.folder))
    feedd.write(priced(1))
    for program in feedd.producer("--all", status=EXIT_USAGE), feedd.consumer(status=EXIT_USAGE):
        assert "cannot trust the certificate" in program.stderr and named in program.stderr
    assert not broker.exists("import.product")
