"""Plain JSON rows that other programs publish to a resource's queue."""
import json
import random
import signal
from collections import Counter

import pika
import pytest

from harness.feedd import EXIT_USAGE, counts, memory_cap
from harness.waiting import wait_until

QUEUE = "import.product"


@pytest.fixture(autouse=True)
def accepting(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, name text, price numeric CHECK (price >= 0))")
    feedd.configure(accept_json=True, source=None)


def publish(broker, *messages):
    """As Spryker does: to a classic queue of its own, through an exchange of the same name."""
    with pika.BlockingConnection(pika.URLParameters(broker.url)) as connection:
        channel = connection.channel()
        channel.exchange_declare(QUEUE, durable=True)
        channel.queue_declare(QUEUE, durable=True)
        channel.queue_bind(QUEUE, QUEUE, "")
        for message in messages:
            channel.basic_publish(QUEUE, "", message if isinstance(message, bytes) else json.dumps(message))
        channel.confirm_delivery()
        channel.basic_publish(QUEUE, "", "[]")


def runs(feedd):
    return [line for line in feedd.ctl("status", "--json").json_lines if "run" in line]


def totals(feedd):
    return sum((Counter(counts(run)) for run in runs(feedd)), Counter())


def dead_letters(broker):
    return {letter.body: letter.properties.headers["x-feedd-error"] for letter in broker.take_all(f"{QUEUE}.error")}


def test_objects_and_arrays_land_with_counts_and_rejects(feedd, db, broker):
    publish(broker, {"sku": "A", "price": 1.125}, b'[{"sku": "B",\n "price": "4,20"}, {"sku": "C", "price": -1}]',
            {"sku": "D", "price": "1,234"}, {"name": "no key"})
    feedd.drain()
    assert db.table(columns="sku, price::text") == [("A", "1.125"), ("B", "4.20")]
    assert totals(feedd) == {"inserted": 2, "rejected": 3}
    rows = [reject["row"] for run in runs(feedd) for reject in feedd.rejects(run["run"])]
    assert sorted(map(json.dumps, rows)) == sorted(map(json.dumps, [
        {"sku": "C", "price": "-1"}, {"sku": "D", "price": "1,234"}, {"message": '{"name": "no key"}'}]))
    assert broker.depth(QUEUE) == 0


@pytest.mark.parametrize("body", [b"not json", b'{"sku": "X"', b"[1]", b"7", b"", b'{"sku": "\xff"}', b"[" * 999,
                                  b'[{"sku": "X"}, null]', b'{"sku": "X"} {}'], ids=lambda body: repr(body[:20]))
def test_what_is_not_json_goes_to_the_error_queue_intact(feedd, db, broker, body):
    publish(broker, {"sku": "A"}, body, {"sku": "B"})
    feedd.drain()
    assert db.table(columns="sku") == [("A",), ("B",)]
    assert "not JSON" in dead_letters(broker)[body]


@pytest.mark.parametrize("seed", [1, 2])
def test_one_consumer_applies_them_as_if_one_by_one(feedd, db, broker, seed):
    chance, model, messages = random.Random(seed), {}, []
    for _ in range(1500):
        message = {"sku": f"P{chance.randrange(200):03}", "name": chance.choice(["a", "b", None]),
                   "price": chance.choice([1, 2, 3, -1])}
        messages.append({name: value for name, value in message.items() if name == "sku" or chance.random() < 0.7})
        if messages[-1].get("price") != -1:
            model.setdefault(message["sku"], {"name": None, "price": None}).update(messages[-1])
    publish(broker, *messages)
    feedd.drain()
    assert db.table() == [(sku, row["name"], row["price"]) for sku, row in sorted(model.items())]
    assert sum(totals(feedd).values()) == len(messages)


def test_they_go_through_columns_where_lookups_and_history(feedd, db, broker):
    db.execute("CREATE TABLE brand (id serial PRIMARY KEY, name text UNIQUE); ALTER TABLE product ADD brand int")
    feedd.configure(accept_json=True, history={"table": "log", "columns": ["price"]},
                    where=({"from": "draft", "present": False},),
                    columns={"sku": "id", "price": "offer/net",
                             "brand": {"lookup": {"table": "brand", "by": "name", "create": True}}})
    publish(broker, {"id": "A", "offer": {"net": 1}, "brand": "x"}, {"id": "A", "offer": {"net": 2}},
            {"id": "B", "draft": "yes"})
    feedd.drain()
    assert db.table(columns="sku, price, brand") == [("A", 2, 1)]
    assert db.rows("SELECT change, new_price FROM log ORDER BY 2") == [("insert", 1), ("update", 2)]
    assert totals(feedd) == {"inserted": 1, "updated": 1, "skipped": 1}


def test_chunks_and_messages_share_the_queue(feedd, db, broker):
    feedd.configure(accept_json=True, chunk_size=1)
    publish(broker, {"sku": "A", "price": 1})
    run = feedd.publish("sku,price\nB,2\nC,3\n")
    publish(broker, {"sku": "B", "price": 4})
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 2}
    assert db.table(columns="sku, price") == [("A", 1), ("B", 4), ("C", 3)]


def test_none_is_acknowledged_before_its_commit(feedd, db, broker):
    publish(broker, *({"sku": f"P{index}"} for index in range(50)))
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer")
        db.await_blocked_writers()
        consumer.kill()
    wait_until(lambda: broker.depth(QUEUE) >= 50, "the messages to return")
    feedd.start_consumers()
    db.await_rows(50)


def test_without_a_table_they_are_dead_lettered(feedd, db, broker):
    db.execute("DROP TABLE product")
    publish(broker, b'{"sku": "A"}')
    feedd.drain()
    assert "does not exist" in dead_letters(broker)[b'{"sku": "A"}']


def test_without_accept_json_they_are_strays(feedd, db, broker):
    feedd.configure()
    publish(broker, b'{"sku": "A"}')
    feedd.drain()
    assert db.table() == [] and b'{"sku": "A"}' in dead_letters(broker)


def test_the_producer_has_nothing_to_read(feedd):
    assert "no feed" in feedd.producer("--resource=product", status=EXIT_USAGE).stderr
    assert feedd.producer("--all", "--json").json_lines == []


def test_a_second_unique_value_goes_by_the_queues_order(feedd, db, broker):
    db.execute("ALTER TABLE product ADD UNIQUE (name)")
    feedd.configure(accept_json=True, key=["sku"])
    publish(broker, {"sku": "A", "name": "x"}, {"sku": "A", "name": "y"}, {"sku": "B", "name": "x"},
            {"sku": "C", "name": "z", "price": 1}, {"sku": "D", "name": "z"}, {"sku": None, "name": "n"})
    feedd.drain()
    assert db.table(columns="sku, name") == [("A", "y"), ("B", "x"), ("C", "z")]
    assert totals(feedd) == {"inserted": 3, "updated": 1, "rejected": 2}


@pytest.mark.parametrize("settings, full, lacking", [
    ({"columns": {"sku": "sku", "name": "tags[2]"}}, {"sku": "A", "tags": [1, "new"]}, {"sku": "B", "tags": [1]}),
    ({"each": {"list": "items", "as": "item"}, "columns": {"sku": "item/sku", "name": "item/name"}},
     {"items": [{"sku": "A", "name": "new"}]}, {"items": [{"sku": "B"}]}),
    ({}, {"sku": "A", "Name": "other", "name": "new"}, {"sku": "B", "Name": "old"}),
], ids=["selection", "each", "spelling"])
def test_an_objects_neighbours_do_not_change_its_fields(feedd, db, broker, settings, full, lacking):
    db.execute("INSERT INTO product VALUES ('B', 'old')")
    feedd.configure(accept_json=True, **settings)
    publish(broker, full, lacking, full)
    feedd.drain()
    assert db.table(columns="sku, name") == [("A", "new"), ("B", "old")]
    assert totals(feedd) == {"inserted": 1, "unchanged": 2}


def test_an_empty_list_makes_no_row(feedd, db, broker):
    feedd.configure(accept_json=True, each={"list": "items", "as": "item"}, columns={"sku": "item/sku"})
    publish(broker, {"items": []}, {"items": [{"sku": "A"}, {"sku": "B"}]})
    feedd.drain()
    assert totals(feedd) == {"inserted": 2}


def test_long_arrays_and_many_shapes_take_little_memory(feedd, db, broker):
    db.execute("ALTER TABLE product " + ", ".join(f"ADD c{bit} int" for bit in range(7)))
    shapes = [{"sku": "S", **{f"c{bit}": index for bit in range(7) if index >> bit & 1}} for index in range(100)]
    endless = b"[" + b"{}," * 2_700_000 + b"{}]"
    publish(broker, shapes, b"no JSON", [{"sku": index} for index in range(25000)], endless)
    feedd.consumer("--until-empty", env=memory_cap())
    assert db.rows("SELECT sum(inserted), sum(updated) FROM feedd.run") == [(25001, 99)]
    assert db.rows("SELECT c0, c4, c6 FROM product WHERE sku = 'S'") == [(99, 95, 99)]
    assert sorted(len(letter.body) for letter in broker.take_all(f"{QUEUE}.error")) == [7, len(endless)]


def test_several_consumers_count_each_once_across_a_stop(feedd, db, broker):
    chance = random.Random(1)
    publish(broker, *([{"sku": chance.randrange(50), chance.choice(["name", "price"]): index}] for index in range(600)))
    with db.writes_blocked():
        consumers = [feedd.start("feedd-consumer", "--prefetch=100") for _ in range(3)]
        db.await_blocked_writers(3)
        consumers[0].signal(signal.SIGTERM)
    wait_until(lambda: db.value("SELECT sum(read) FROM feedd.run") >= 600, "all rows")
    for consumer in consumers:
        consumer.stop()
    feedd.drain()
    assert sum(totals(feedd).values()) == 600


def test_corrected_rejects_keep_their_decimal_points(feedd, db, broker):
    db.execute("ALTER TABLE product ADD weight numeric")
    publish(broker, {"sku": "A", "price": "dear", "weight": 1.125})
    feedd.drain()
    [run] = runs(feedd)
    corrected = feedd.write(feedd.ctl("rejects", run["run"]).stdout.replace(',"dear"', ",2"), "rejects.csv")
    feedd.producer("--resource=product", f"--file={corrected}", "--direct")
    assert db.table(columns="sku, price, weight::text") == [("A", 2, "1.125")]


def test_none_is_lost_with_the_broker_in_mid_transaction(relays, feedd, db, broker):
    feedd.configure({"broker": relays["broker"].url}, accept_json=True)
    publish(broker, *({"sku": index % 10, "price": index} for index in range(100)))
    with db.writes_blocked():
        consumer = feedd.start("feedd-consumer", "--prefetch=20", "--until-empty")
        db.await_blocked_writers()
        relays["broker"].cut()
    consumer.expect()
    assert db.table(columns="price") == [(price,) for price in range(90, 100)]
    broker.assert_drained()


def test_empty_objects_are_rejected_together(feedd, broker):
    publish(broker, [{}] * 20000)
    feedd.drain()
    assert totals(feedd) == {"rejected": 20000}
