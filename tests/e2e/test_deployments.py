"""Several addresses, PgBouncer, and accounts with no more than docs/operations.md grants."""
import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness.broker import rabbitmqctl
from harness.feedd import EXIT_REJECTS, EXIT_USAGE, counts, priced
from harness.pgbouncer import pgbouncer
from harness.relay import with_port
from harness.waiting import wait_until

OPERATIONS = Path(__file__).parents[2] / "docs" / "operations.md"

pytestmark = pytest.mark.usefixtures("relays")


def first_then_real(server, relay, real_url):
    if server == "broker":
        return [relay.url, real_url]
    return real_url.replace("@", f"@127.0.0.1:{relay.port},")


@pytest.mark.parametrize("server", ["database", "broker"])
@pytest.mark.parametrize("fault", ["refused", "silent"])
def test_first_address_is_passed_over(feedd, db, broker, relays, product, server, fault):
    relay = relays[server]
    relay.refuse() if fault == "refused" else relay.freeze(new_too=True)
    urls = first_then_real(server, relay, {"database": db.url, "broker": broker.url}[server])
    feedd.configure(top={server: urls, "heartbeat": "2s"})
    assert counts(feedd.load(priced(10))) == {"inserted": 10}


@pytest.mark.parametrize("server", ["database", "broker"])
def test_consumer_moves_to_the_next_address_in_mid_run(feedd, db, broker, relays, product, server):
    urls = first_then_real(server, relays[server], {"database": db.url, "broker": broker.url}[server])
    feedd.configure(top={server: urls}, chunk_size=10)
    run = feedd.publish(priced(50))
    with db.writes_blocked():
        feedd.start_consumers(1)
        db.await_blocked_writers()
        relays[server].refuse()
    assert counts(feedd.await_end(run)) == {"inserted": 50}
    feedd.consumers[0].await_log(f"lost the connection to the {server}")


@pytest.mark.parametrize("server", ["database", "broker"])
def test_wrong_password_is_no_outage(feedd, db, broker, product, server):
    url = {"database": db.url, "broker": broker.url}[server]
    feedd.configure(top={server: url.replace(urlsplit(url).password, "not-the-one")})
    feedd.write(priced(1))
    for program in feedd.producer("--all", status=EXIT_USAGE), feedd.consumer(status=EXIT_USAGE):
        [line] = program.stderr.splitlines()
        assert "password" in line and "not-the-one" not in line


def exercise(feedd, db, table):
    """Inserts, updates, both kinds of reject, a last pass, a run that waits, and feeddctl."""
    header = "sku,slug,price\n"
    first = feedd.load(header + "".join(f"{n},s{n},1\n" for n in range(20)) + "x,x,-1\ny,y,?\n",
                       status=EXIT_REJECTS)
    assert counts(first) == {"inserted": 20, "rejected": 2} and len(feedd.rejects(first["run"])) == 2
    assert counts(feedd.load(header + "0,s1,1\n1,new,1\n2,s2,1\n")) == {"updated": 2, "unchanged": 1}
    feedd.stop_consumers()
    runs = [feedd.publish(header + f"3,s3,{price}\n") for price in (2, 3, 4)]
    feedd.broker.publish(*reversed(feedd.broker.take_all()))
    feedd.ctl("cancel", runs[-1])
    feedd.drain()
    assert db.value(f"SELECT price FROM {table} WHERE sku = '3'") == 3
    for command in "check", "status", "prune":
        feedd.ctl(command)


COLUMNS = "(id int GENERATED ALWAYS AS IDENTITY, sku text PRIMARY KEY, slug text UNIQUE, " \
          "price int CHECK (price >= 0))"


def test_pgbouncer_in_transaction_mode(feedd, db, both_transports):
    db.execute(f"CREATE TABLE product {COLUMNS}")
    with pgbouncer(db.url, pool_size=3) as url:
        feedd.configure(top={"database": url}, key=["sku"], chunk_size=3)
        exercise(feedd, db, "product")


def test_slow_statement_that_takes_pgbouncers_last_connection_is_waited_for(feedd, db, relays, product):
    run = feedd.publish(priced(1))
    relay = relays["database"]
    with pgbouncer(db.url, pool_size=1) as url:
        relay.server_port = urlsplit(url).port
        feedd.configure(top={"database": with_port(url, relay.port), "heartbeat": "1s"})
        with db.writes_blocked():
            consumer = feedd.start("feedd-consumer", "--until-empty")
            writers = wait_until(db.blocked_writers, "the writer")
            wait_until(lambda: relay.accepted >= 3, "it to ask after its statement twice")
            assert db.blocked_writers() == writers
        assert "database" not in consumer.expect(0).stderr
        assert counts(feedd.status(run)) == {"inserted": 1}


def test_role_with_only_the_documented_privileges(feedd, db, both_transports):
    role, url = db.create_role()
    db.execute(f"""REVOKE ALL ON DATABASE {db.name} FROM PUBLIC, {role};
                   GRANT CONNECT ON DATABASE {db.name} TO {role};
                   DROP SCHEMA public; CREATE SCHEMA shop; CREATE TABLE shop.product {COLUMNS}""")
    create_role, *grants = re.search(r"```sql\n(.*?)```", OPERATIONS.read_text(), re.DOTALL)[1].splitlines()
    assert create_role.startswith("CREATE ROLE feedd")
    db.execute(re.sub(r"(TO|AUTHORIZATION) feedd", rf"\1 {role}", "\n".join(grants)))
    feedd.configure(top={"database": url}, table="shop.product", key=["sku"], chunk_size=3)
    exercise(feedd, db, "shop.product")


def test_broker_user_with_only_the_documented_permissions(feedd, db, broker, product):
    user, password, queues = f"user_{db.name}", secrets.token_hex(8), r"^import\."
    rabbitmqctl("add_user", user, password)
    rabbitmqctl("set_permissions", "--vhost", broker.vhost, user, queues, r"^amq\.default$", queues)
    feedd.configure(top={"broker": re.sub("//.*@", f"//{user}:{password}@", broker.url)})
    run = feedd.publish(priced(1))
    db.execute("ALTER TABLE product RENAME TO elsewhere")
    feedd.drain()
    db.execute("ALTER TABLE elsewhere RENAME TO product")
    assert feedd.ctl("retry", run).stderr == ""
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 1}
    broker.assert_drained()
