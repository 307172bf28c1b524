"""One shop's failure, slowness or held removals touch no other, in the child table either."""
import re

import pytest

from harness.feedd import EXIT_FAILED, EXIT_HELD, EXIT_REJECTS
from harness.waiting import wait_until

SHOPS = ({"name": "acme", "shop": 7}, {"name": "bolt", "shop": 8})
OF_THE_SHOP = {"table": "offer", "by": "sku", "match": {"shop": "${shop}"}}
REMOVING = {"missing": "delete", "max_missing": "50%"}


@pytest.fixture(autouse=True)
def shops(feedd, db, both_transports):
    """Both shops have A and B, with an image each. The next feed of bolt has C in place of B."""
    db.execute("""CREATE TABLE offer (id serial PRIMARY KEY, shop integer, sku text, UNIQUE (shop, sku));
                  CREATE TABLE image (offer integer REFERENCES offer, url text, PRIMARY KEY (offer, url))""")
    feedd.configure_resources({
        "offer": {"source": "${name}.csv", "instances": SHOPS, "key": ["shop", "sku"], **REMOVING,
                  "columns": {"shop": {"value": "${shop}"}, "sku": "sku"}},
        "image": {"source": "${name}_images.csv", "instances": "offer", **REMOVING,
                  "columns": {"offer": {"from": "sku", "lookup": OF_THE_SHOP}, "url": "url"}},
    })
    write(feedd, "acme", "AB")
    write(feedd, "bolt", "AB")
    feedd.producer("--all", "--direct")
    write(feedd, "bolt", "AC")


def write(feedd, shop, skus, images=None):
    feedd.write("sku\n" + "".join(f"{sku}\n" for sku in skus), f"{shop}.csv")
    feedd.write("sku,url\n" + "".join(f"{sku},x\n" for sku in images or skus), f"{shop}_images.csv")


def stored(db, shop):
    """Its offers, and those of them that have an image."""
    [found] = db.rows("""SELECT string_agg(sku, '' ORDER BY sku),
                                string_agg(sku, '' ORDER BY sku) FILTER (WHERE url = 'x')
                         FROM offer LEFT JOIN image ON offer = id WHERE shop = %s""", shop)
    return found


def run_all(feedd, status):
    return {(run["instance"], run["resource"]): run
            for run in feedd.run_to_end("--all", "--json", status=status).json_lines}


def test_a_failed_shop_fails_only_its_own_child(feedd, db):
    feedd.write('sku\n"A\n', "acme.csv")
    runs = run_all(feedd, EXIT_FAILED)
    assert [run["status"] for run in runs.values()] == ["failed", "failed", "completed", "completed"]
    # The producer and the ledger race to say it.
    assert re.match(r"it comes after (run \d+ of )?offer, which failed", runs["acme", "image"]["error"])
    assert (stored(db, 7), stored(db, 8)) == (("AB", "AB"), ("AC", "AC"))


def test_held_removals_are_neither_voided_nor_released_by_another_shop(feedd, db):
    write(feedd, "acme", "D")
    runs = run_all(feedd, EXIT_HELD)
    assert [run["status"] for run in runs.values()] == ["held", "held", "completed", "completed"]
    feedd.run_to_end("--all", "--instance=bolt")
    assert (stored(db, 7), stored(db, 8)) == (("ABD", "ABD"), ("AC", "AC"))
    for resource in ("image", "offer"):
        feedd.ctl("approve", runs["acme", resource]["run"])
        assert feedd.await_end(runs["acme", resource]["run"])["removed"] == 2
    assert (stored(db, 7), stored(db, 8)) == (("D", "D"), ("AC", "AC"))


def test_a_child_does_not_find_another_shops_parent(feedd, db):
    feedd.run_to_end("--all")
    write(feedd, "acme", "AB", images="ABC")
    assert run_all(feedd, EXIT_REJECTS)["acme", "image"]["rejected"] == 1
    assert (stored(db, 7), stored(db, 8)) == (("AB", "AB"), ("AC", "AC"))


@pytest.mark.parametrize("event, row", [("INSERT", "NEW"), ("DELETE", "OLD")])
def test_a_slow_shop_holds_up_no_other(feedd, db, event, row):
    write(feedd, "acme", "AD")
    if not feedd.direct:
        # A blocked consumer keeps what it has prefetched from its other queues, so each takes only one queue.
        feedd.consumers += [feedd.start("feedd-consumer", "--prefetch=1", f"--resource={resource}")
                            for resource in ("offer", "offer", "image")]
    bolt_is_done = "SELECT count(*) = 4 FROM feedd.run WHERE instance = 'bolt' AND status = 'completed'"
    with db.rows_blocked("offer", event, f"{row}.shop = 7"):
        producer = feedd.start("feedd-producer", "--all", "--parallel=2", "--direct" if feedd.direct else "--wait")
        db.await_blocked_writers()
        wait_until(lambda: db.value(bolt_is_done), "the other shop")
        assert stored(db, 8) == ("AC", "AC")
    producer.expect()
    assert stored(db, 7) == ("AD", "AD")
