"""The order of an invocation's resources, whoever applies them and whenever."""
import itertools

import pytest

from harness.feedd import EXIT_FAILED, EXIT_USAGE, counts
from harness.waiting import wait_until

REMOVING = {"missing": "delete", "max_missing": "100%"}
# One link of each kind, children first: price by a foreign key, product by a lookup, brand by `after`.
FAMILY = {
    "price": {"groups": ["shop"]},
    "product": {"groups": ["shop"], "columns": {"sku": "sku", "brand": {"lookup": {"table": "brand", "by": "code"}}}},
    "brand": {"groups": ["shop"], "key": ["code"], "after": ["note"]},
    "note": {"groups": ["shop"]},
    "stock": {},
}
FEEDS = {"note": "id\n1\n", "brand": "code\nacme\n", "product": "sku,brand\nA,acme\n", "price": "sku,cents\nA,5\n",
         "stock": "id\n1\n"}
DESCENDANTS = ("brand", "product", "price")


@pytest.fixture(autouse=True)
def family(feedd, db):
    db.execute("""CREATE TABLE note (id integer PRIMARY KEY CHECK (id > 0));
                  CREATE TABLE stock (id integer PRIMARY KEY);
                  CREATE TABLE brand (id serial PRIMARY KEY, code text UNIQUE);
                  CREATE TABLE product (sku text PRIMARY KEY, brand integer);
                  CREATE TABLE price (sku text PRIMARY KEY REFERENCES product, cents integer)""")
    configure(feedd)
    write(feedd, **FEEDS)


def configure(feedd, **changes):
    feedd.configure_resources({name: {**settings, **changes.get(name, {})} for name, settings in FAMILY.items()})


def write(feedd, **feeds):
    for name, feed in feeds.items():
        feedd.write(feed, f"{name}.csv")


def by_resource(producer):
    return {summary["resource"]: summary for summary in producer.json_lines}


def publish(feedd):
    return {name: summary["run"] for name, summary in by_resource(feedd.producer("--group=shop", "--json")).items()}


def filled(db):
    return {name for name in FAMILY if db.table(name)}


def test_a_group_is_only_its_members(feedd, db):
    runs = publish(feedd)
    stock = feedd.publish(FEEDS["stock"], "stock")
    feedd.drain("--group=shop")
    assert [counts(feedd.status(run)) for run in runs.values()] == 4 * [{"inserted": 1}]
    assert feedd.status(stock)["status"] == "queued"
    feedd.drain("--all")
    assert filled(db) == set(FAMILY)


@pytest.mark.parametrize("order", list(itertools.permutations(DESCENDANTS))[1::2], ids="-".join)
def test_the_order_outlives_the_producer(feedd, db, broker, order):
    runs = publish(feedd)
    for name in order:
        feedd.consumers.append(feedd.start("feedd-consumer", f"--resource={name}"))
        broker.await_depth(0, f"import.{name}")
    assert not filled(db)
    feedd.drain("--resource=note")
    assert [counts(feedd.await_end(run)) for run in runs.values()] == 4 * [{"inserted": 1}]


def test_the_order_holds_between_invocations(feedd, db):
    runs = [feedd.publish(FEEDS[name], name) for name in ("note", *DESCENDANTS)]
    feedd.drain("--resource=price", "--resource=product", "--resource=brand")
    assert not filled(db)
    feedd.drain()
    assert [counts(feedd.status(run)) for run in runs] == 4 * [{"inserted": 1}]


def test_the_order_passes_through_a_resource_with_nothing_to_send(feedd, db):
    db.execute("INSERT INTO brand (code) VALUES ('acme')")
    runs = publish(feedd)
    assert counts(feedd.status(runs["brand"])) == {"unchanged": 1}
    feedd.drain("--resource=product")
    assert not db.table()
    feedd.drain()
    assert counts(feedd.status(runs["price"])) == {"inserted": 1}


def test_an_independent_resource_passes_a_slow_family(feedd, db, both_transports):
    if not feedd.direct:
        feedd.consumers += [feedd.start("feedd-consumer", choice) for choice in ("--group=shop", "--resource=stock")]
    with db.writes_blocked("note"):
        producer = feedd.start("feedd-producer", "--all", "--parallel=2", "--direct" if feedd.direct else "--wait")
        db.await_blocked_writers()
        assert wait_until(lambda: filled(db), "the stock") == {"stock"}
    producer.expect()
    assert filled(db) == set(FAMILY)


def test_a_cycle_is_named_and_writes_nothing(feedd, db):
    configure(feedd, note={"after": ["price"]})
    for refused in (feedd.producer("--all", "--direct", status=EXIT_USAGE), feedd.ctl("check", status=EXIT_USAGE)):
        assert "price needs product needs brand needs note needs price, which is a cycle" in refused.stderr
    assert not filled(db)


@pytest.mark.parametrize("feed", ["<html>Not found</html>\n", "id\n-1\n"], ids=["in reading", "in writing"])
def test_a_failed_parent_fails_its_descendants_and_nobody_else(feedd, db, both_transports, feed):
    write(feedd, note=feed)
    if not feedd.direct:
        feedd.start_consumers()
    producer = feedd.start("feedd-producer", "--all", "--json", "--direct" if feedd.direct else "--wait")
    assert producer.wait() in (EXIT_FAILED, EXIT_USAGE)
    runs = by_resource(producer)
    for name in DESCENDANTS:
        assert runs[name]["status"] == "failed" and "it comes after" in runs[name]["error"], runs[name]
    assert "note, which failed" in runs["brand"]["error"]
    assert filled(db) == {"stock"}


def test_an_unchanged_child_fails_with_a_parent_that_has_failed_already(feedd, db):
    db.execute("INSERT INTO brand (code) VALUES ('acme')")
    write(feedd, note="id\n-1\n")
    runs = by_resource(feedd.producer("--group=shop", "--direct", "--json", status=EXIT_FAILED))
    assert {run["status"] for run in runs.values()} == {"failed"}
    assert filled(db) == {"brand"}


def test_a_cancelled_parent_fails_its_descendants_and_the_next_invocation_mends_it(feedd, db):
    runs = publish(feedd)
    feedd.ctl("cancel", runs["note"])
    feedd.drain()
    for name in DESCENDANTS:
        assert f"after run {runs['note']} of note, which was cancelled" in feedd.status(runs[name])["error"]
    assert not filled(db)
    feedd.run_to_end("--all")
    assert filled(db) == set(FAMILY)


def test_a_direct_child_fails_when_the_queued_parent_that_it_waits_for_is_cancelled(feedd, db):
    parent = feedd.publish(FEEDS["note"], "note")
    producer = feedd.start("feedd-producer", *(f"--resource={name}" for name in DESCENDANTS), "--direct", "--json")
    wait_until(lambda: db.value("SELECT count(*) FROM feedd.run WHERE status = 'queued'") == 2, "the child's plan")
    feedd.ctl("cancel", parent)
    runs = by_resource(producer.expect(EXIT_FAILED))
    assert all("it comes after" in runs[name]["error"] for name in DESCENDANTS), runs
    assert not filled(db)


def test_deletions_wait_for_the_children_after_the_producer_has_gone(feedd, db):
    configure(feedd, product=REMOVING, price=REMOVING)
    feedd.producer("--all", "--direct")
    write(feedd, product="sku,brand\nB,acme\n", price="sku,cents\nB,6\n")
    runs = publish(feedd)
    feedd.drain("--resource=product")
    assert db.table(columns="sku") == [("A",), ("B",)]
    feedd.drain()
    assert [feedd.status(runs[name])["removed"] for name in ("product", "price")] == [1, 1]
    assert (db.table(columns="sku"), db.table("price")) == ([("B",)], [("B", 6)])


def test_a_child_that_deletions_wait_for_goes_before_an_independent_resource(feedd, db):
    """Else two invocations could each spend their only thread on waiting for the other's child."""
    db.execute("INSERT INTO product VALUES ('old')")
    feedd.configure_resources({"product": {**REMOVING, "columns": {"sku": "sku"}}, "stock": {}, "price": {}})
    with db.writes_blocked("stock"):
        producer = feedd.start("feedd-producer", "--all", "--direct", "--parallel=1")
        db.await_blocked_writers()
        assert db.table("price")
        wait_until(lambda: db.table(columns="sku") == [("A",)], "the deletion")
    producer.expect()
