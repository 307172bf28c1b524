"""Connections that are refused, cut or silent, and work that is merely slow."""
import os

import pytest

from harness.database import connect
from harness.feedd import EXIT_FAILED, counts, priced
from harness.relay import Link, in_background, with_port
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("relays", "product")
each_server = pytest.mark.parametrize("server", ["database", "broker"])

QUICK = {"heartbeat": "1s"}
REFUSED = {"database": "cannot connect to the database", "broker": "cannot reach the broker"}
# A chunk's last statement, which its COMMIT follows in the same request.
BOOKING = b"SELECT feedd.record("


@each_server
def test_programs_start_before_a_server_and_say_so_once(feedd, relays, server):
    relays[server].refuse()
    feedd.configure(top={server: relays[server].url})
    feedd.write(priced(10))
    feedd.start_consumers(1)
    programs = [feedd.start("feedd-producer", "--all", "--wait", "--json"), *feedd.consumers]
    for program in programs:
        program.await_log(REFUSED[server])
    relays[server].restore()
    assert counts(*programs[0].expect(0).json_lines) == {"inserted": 10}
    for program in programs:
        [warning] = [line for line in program.stderr.splitlines() if "warning" in line]
        assert str(relays[server].port) in warning


@each_server
@pytest.mark.parametrize("fault", ["refused", "silent"])
def test_programs_under_cron_give_up(feedd, relays, server, fault):
    relays[server].refuse() if fault == "refused" else relays[server].freeze(new_too=True)
    feedd.configure(top={**QUICK, server: relays[server].url, "give_up_after": "1s"})
    feedd.write(priced(1))
    for program in [feedd.start("feedd-producer", "--all"), feedd.start("feedd-consumer", "--until-empty")]:
        last_line = program.expect(EXIT_FAILED).stderr.splitlines()[-1]
        assert "gave up after 1 s (give_up_after)" in last_line and server in last_line
        assert program.stderr.count("trying again") <= 1
    if server == "broker":
        assert "gave up" in feedd.status(1)["error"]


@each_server
def test_signal_ends_a_consumer_that_waits_for_a_silent_server(feedd, relays, server):
    relays[server].freeze(new_too=True)
    feedd.configure(top={server: relays[server].url, "heartbeat": "10m"})
    consumer = feedd.start("feedd-consumer")
    wait_until(lambda: relays[server].accepted, "its connection")
    consumer.stop()


@pytest.mark.parametrize("marker", [b"SELECT feedd.claim(", b"P00015", BOOKING], ids=bytes.decode)
@pytest.mark.parametrize("fault", [Link.cut, Link.freeze], ids=["cut", "silent"])
def test_consumer_loses_the_database_in_a_chunk(feedd, db, broker, relays, fault, marker):
    """The server never hears of a silent client's end, so its session would keep the chunk's locks."""
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(30))
    feedd.configure(top={**QUICK, "database": relays["database"].url})
    relays["database"].before(marker, fault)
    assert "lost the connection to the database" in feedd.drain().stderr
    assert counts(feedd.status(run)) == {"inserted": 30} and len(db.table()) == 30
    broker.assert_drained()


def test_answer_to_a_commit_is_lost(feedd, db, relays):
    run = feedd.publish(priced(10))
    feedd.configure(top={"database": relays["database"].url})
    relays["database"].before(BOOKING, Link.deafen)
    feedd.start_consumers(1)
    db.await_rows(10)
    relays["database"].cut()
    feedd.consumers[0].await_log("lost the connection to the database")
    feedd.broker.await_depth(0)
    assert counts(feedd.load(priced(10, price=2))) == {"updated": 10}
    assert counts(feedd.status(run)) == {"inserted": 10}


def test_database_falls_wholly_silent_in_a_chunk_and_returns(feedd, db, broker, relays):
    run = feedd.publish(priced(10))
    relay = relays["database"]
    feedd.configure(top={**QUICK, "database": relay.url})
    relay.before(BOOKING, lambda link: relay.freeze(new_too=True))
    feedd.start_consumers(1)
    feedd.consumers[0].await_log("went silent")
    relay.admit()
    assert counts(feedd.await_end(run)) == {"inserted": 10}
    assert broker.depth("import.product.error") == 0


def test_producer_gives_up_on_a_database_that_falls_wholly_silent(feedd, relays):
    relay = relays["database"]
    feedd.configure(top={**QUICK, "database": relay.url, "give_up_after": "1s"})
    feedd.write(priced(10))
    relay.before(BOOKING, lambda link: relay.freeze(new_too=True))
    assert "gave up after 1 s" in feedd.producer("--all", "--direct", status=EXIT_FAILED).stderr


@pytest.mark.parametrize("fault, logged", [(Link.cut, "lost the connection to the broker"),
                                           (Link.freeze, "heartbeats have stopped")], ids=["cut", "silent"])
def test_producer_loses_the_broker_in_mid_publish(feedd, db, broker, relays, fault, logged):
    feedd.configure(top={**QUICK, "broker": relays["broker"].url}, chunk_size=10)
    feedd.write(priced(50))
    relays["broker"].before(b"P00025", fault)
    producer = feedd.producer("--all", "--json")
    assert producer.stderr.count(logged) == 1
    feedd.configure()
    feedd.drain()
    assert counts(feedd.status(producer.json_lines[0]["run"])) == {"inserted": 50}
    broker.assert_drained()


def test_producer_with_a_full_socket_notices_a_silent_broker(feedd, db, relays):
    db.execute("ALTER TABLE product ADD body text")
    feedd.configure(top={**QUICK, "broker": relays["broker"].url})
    feedd.write("sku,body\n" + "".join(f"P{sku:05},{os.urandom(2**19).hex()}\n" for sku in range(12)))
    relays["broker"].before(b"P00000", Link.freeze)
    producer = feedd.producer("--all", "--json")
    assert producer.stderr.count("heartbeats have stopped") == 1
    feedd.configure()
    feedd.drain()
    assert counts(feedd.status(producer.json_lines[0]["run"])) == {"inserted": 12}


@pytest.mark.parametrize("fault", ["cut", "freeze"])
def test_consumer_loses_the_broker_in_a_chunk(feedd, db, broker, relays, fault):
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(50))
    feedd.configure(top={**QUICK, "broker": relays["broker"].url})
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer")
        db.await_blocked_writers()
        getattr(relays["broker"], fault)()
    assert counts(feedd.await_end(run)) == {"inserted": 50}
    consumer.await_log("back at work")
    assert consumer.stderr.count("lost the connection to the broker") == 1
    assert broker.depth("import.product.error") == 0


def test_statement_of_five_heartbeats_keeps_both_connections(feedd, db, broker, relays):
    db.execute("""CREATE SEQUENCE calls;
                  CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
                      AS $$ BEGIN PERFORM nextval('calls'), pg_sleep(10); RETURN NEW; END $$;
                  CREATE TRIGGER dawdle BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION dawdle()""")
    run = feedd.publish(priced(1))
    feedd.configure(top={"heartbeat": "2s", "broker": relays["broker"].url})
    assert feedd.drain().stderr == ""
    assert counts(feedd.status(run)) == {"inserted": 1}
    assert (relays["broker"].accepted, db.value("SELECT last_value FROM calls")) == (1, 1)
    broker.assert_drained()


def test_slow_statement_is_waited_for_when_the_server_takes_no_more_connections(feedd, db, relays):
    role, url = db.create_role()
    db.execute(f"GRANT SELECT, INSERT, UPDATE ON product TO {role}")
    feedd.configure(top={"database": url})
    run = feedd.publish(priced(1))
    relay = relays["database"]
    feedd.configure(top={**QUICK, "database": with_port(url, relay.port)})
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer", "--until-empty")
        [writer] = wait_until(db.blocked_writers, "the writer")
        db.execute(f"ALTER ROLE {role} CONNECTION LIMIT 1")
        before = relay.accepted
        wait_until(lambda: relay.accepted >= before + 2, "it to ask after its statement twice")
        assert db.blocked_writers() == {writer} and "database" not in consumer.stderr
    consumer.expect(0)
    assert counts(feedd.status(run)) == {"inserted": 1}


def test_25_deliveries_that_each_meet_a_database_outage_drop_nothing(feedd, db, broker, relays):
    """RabbitMQ 4 drops a message after 20, unless the queue says otherwise."""
    run = feedd.publish(priced(10))
    relay = relays["database"]
    feedd.configure(top={"database": relay.url})
    for _ in range(25):
        relay.before(b"SELECT feedd.claim(", lambda link: relay.refuse())
        consumer = feedd.start("feedd-consumer")
        consumer.await_log("chunk 1: cannot connect to the database")
        consumer.kill()
        relay.restore()
    broker.await_depth(1)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 10}
    broker.assert_drained()


def test_more_outages_in_a_redelivered_chunk_than_max_attempts(feedd, db, broker):
    feedd.configure(top={"max_attempts": 1})
    run = feedd.publish(priced(10))
    with broker.connection.channel() as channel:
        assert channel.basic_get("import.product")[0]
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer", "--until-empty")
        ended = set()
        for _ in range(4):
            [writer] = wait_until(lambda: db.blocked_writers() - ended, "the next try")
            db.execute("SELECT pg_terminate_backend(%s)", writer)
            ended.add(writer)
    consumer.expect(0)
    assert counts(feedd.status(run)) == {"inserted": 10}
    broker.assert_drained()


def test_consumer_without_a_database_hands_its_chunks_to_one_that_has(feedd, db, relays):
    feedd.configure(chunk_size=10)
    run = feedd.publish(priced(30))
    feedd.configure(top=QUICK)
    relay = relays["database"]
    lost = relay.before(BOOKING, lambda link: relay.refuse())
    feedd.start("feedd-consumer", env={"FEEDD_DATABASE_URL": relay.url})
    wait_until(lost.is_set, "the outage")
    feedd.start_consumers(1)
    assert counts(feedd.await_end(run)) == {"inserted": 30}


def test_server_is_told_to_notice_a_vanished_consumer(feedd, db):
    db.execute("""ALTER TABLE product ADD keepalive text DEFAULT current_setting('tcp_keepalives_idle'),
                      ADD patience text DEFAULT current_setting('idle_in_transaction_session_timeout')""")
    feedd.load(priced(1))
    assert db.table(columns="keepalive, patience") == [("60", "5min")]


def test_deadlock_is_retried(feedd, db, broker):
    run = feedd.publish(priced(1))
    db.execute("CREATE TABLE rivals ()")
    rival = connect(db.url)
    # The consumer is the last to wait and the only one to look for a deadlock, so it is the victim.
    rival.cursor().execute("SET deadlock_timeout = '1h'; BEGIN; LOCK rivals")
    with db.insert_blocked("true"):
        db.execute("""CREATE FUNCTION meet() RETURNS trigger LANGUAGE plpgsql
                          AS 'BEGIN LOCK rivals; RETURN NEW; END';
                      CREATE TRIGGER meet BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION meet()""")
        consumer = feedd.start("feedd-consumer", "--until-empty")
        db.await_blocked_writers()
        locking = in_background(rival.cursor().execute, "LOCK product IN SHARE MODE; COMMIT")
        db.await_blocked_writers(2)
    [line] = consumer.expect(0).stderr.splitlines()
    assert f"run {run}, chunk 1: database: deadlock detected; trying again" in line
    locking.join()
    rival.close()
    assert counts(feedd.status(run)) == {"inserted": 1}
    broker.assert_drained()
