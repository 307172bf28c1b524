"""Whose a row is: order, holds and removals go by the rows that runs write, whatever their resources are called."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_HELD, EXIT_REJECTS, counts, csv_text, priced
from harness.waiting import wait_until

MARK = {"column": "active", "value": "false", "restore": "true"}
SHOUTING_KEYS = """CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
                       AS 'BEGIN NEW.sku = upper(NEW.sku); RETURN NEW; END';
                   CREATE TRIGGER shout BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION shout()"""


@pytest.fixture(autouse=True)
def product(feedd, db):
    feedd.direct = True
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, id serial UNIQUE, price integer, stock integer,
                                        supplier text, margin numeric, active boolean NOT NULL DEFAULT true)""")


def size(db, where="true"):
    return db.value(f"SELECT count(*) FROM product WHERE {where}")


def on_product(**resources):
    return {name: {"table": "product", "key": "sku", **settings} for name, settings in resources.items()}


def constant(column, value, **settings):
    return {"columns": {"sku": "sku", "price": "price", column: {"value": value, **settings}}}


def skus(prefix, count):
    return csv_text(["sku", "price"], *([f"{prefix}{number}", 1] for number in range(count)))


@pytest.mark.parametrize("way", ["--table", "a new name"])
def test_held_removals_are_void_once_the_feed_is_back(feedd, db, way):
    feedd.configure(missing="delete")
    feedd.load(priced(100))
    held = feedd.load(priced(30), status=EXIT_HELD)["run"]
    if way == "--table":
        feedd.producer("--table=public.product", f"--file={feedd.write(priced(100))}")
    else:
        feedd.configure_resources(on_product(renamed={"missing": "delete"}))
        assert feedd.load(priced(99), resource="renamed")["removed"] == 1
    assert "voided" in feedd.ctl("approve", held, status=EXIT_FAILED).stderr
    assert size(db) >= 99


def test_a_feed_of_other_columns_voids_no_hold(feedd, db):
    feedd.configure_resources(on_product(product={"missing": "delete"}, stock={}))
    feedd.load(priced(100))
    held = feedd.load(priced(30), status=EXIT_HELD)["run"]
    feedd.load("sku,stock\nP00099,5\n", resource="stock")
    feedd.ctl("approve", held)
    assert size(db) == 30


def test_a_correction_is_not_overwritten_by_an_earlier_queued_run(feedd, db):
    feedd.configure_resources(on_product(prices={}))
    queued = feedd.publish(priced(3, price=500), resource="prices")
    correction = feedd.start("feedd-producer", "--table=product", f"--file={feedd.write(priced(3, price=5))}")
    wait_until(lambda: len(feedd.ctl("status", "--json").stdout.split('"queued"')) > 2, "its plan")
    assert feedd.status(queued + 1)["waiting_for"] == queued
    feedd.drain()
    correction.expect()
    assert size(db, "price = 5") == 3


def test_a_renamed_resource_comes_after_its_old_queue(feedd, db):
    runs = []
    for name, price in ("old", 1), ("new", 2):
        feedd.configure_resources(on_product(**{name: constant("margin", str(price))}))
        runs.append(feedd.publish(priced(3, price=price), resource=name))
    assert "import.old" in feedd.ctl("status").stdout
    feedd.drain()
    assert [counts(feedd.status(run)) for run in runs] == [{"inserted": 3}, {"updated": 3}]
    assert size(db, "price = 2") == 3


@pytest.mark.parametrize("first, second, feed", [
    ({}, {}, "sku,stock\nP00000,7\n"),
    (constant("supplier", "a"), constant("supplier", "b"), "sku,price\nB,1\n"),
    ({"missing": "delete", "scope": "sku LIKE 'P%'"}, {"missing": "delete", "scope": "sku LIKE 'B%'"},
     "sku,price\nB,1\n"),
], ids=["columns", "constants", "scopes"])
def test_resources_that_write_apart_do_not_wait(feedd, db, first, second, feed):
    feedd.configure_resources(on_product(first=first, second=second))
    queued = feedd.publish(priced(3), resource="first")
    assert counts(feedd.load(feed, resource="second")) == {"inserted": 1}
    assert feedd.status(queued)["status"] == "queued"


def test_of_two_resources_in_one_invocation_the_last_wins(feedd, db, both_transports):
    feedd.configure_resources(on_product(first={}, last={}))
    feedd.write(priced(20000, price=1), "first.csv")
    feedd.write(priced(2, price=2), "last.csv")
    feedd.run_to_end("--all")
    assert size(db, "price = 2") == 2


def test_rows_that_another_resource_inserts_are_not_removed_without_a_scope(feedd, db):
    feedd.configure_resources(on_product(product={"missing": "delete"}, extra={}))
    assert "extra may insert into table public.product too" in feedd.ctl("check").stderr
    feedd.load(skus("X", 2), resource="extra")
    for arguments in ["--dry-run"], []:
        hold = feedd.load(priced(100), *arguments, status=EXIT_HELD)["hold"]
        assert "extra inserts into this table too" in hold and 'scope = "true"' in hold
    for scope, removed in ("sku LIKE 'P%'", 0), ("true", 2):
        feedd.configure_resources(on_product(product={"missing": "delete", "scope": scope}, extra={}))
        assert "may insert" not in feedd.ctl("check").stderr
        assert feedd.load(priced(100))["removed"] == removed


def test_a_resource_of_another_configuration_counts_but_a_one_off_import_does_not(feedd, db):
    feedd.configure(missing="delete")
    feedd.load(priced(100))
    feedd.producer("--table=public.product", f"--file={feedd.write(skus('X', 2))}")
    assert feedd.load(priced(100))["removed"] == 2
    feedd.configure_resources(on_product(extra={}))
    feedd.load(skus("X", 2), resource="extra")
    feedd.configure(missing="delete")
    assert "extra inserts" in feedd.load(priced(100), status=EXIT_HELD)["hold"]


def test_a_resource_that_has_only_updated_holds_nothing(feedd, db):
    feedd.configure_resources(on_product(product={"missing": "delete"}, stock={}))
    feedd.load(priced(100))
    feedd.load("sku,stock\nP00000,5\n", resource="stock")
    assert feedd.load(priced(99))["removed"] == 1


@pytest.mark.parametrize("way_out", ["approve", "owns"])
def test_rows_with_an_earlier_constant_are_held(feedd, db, way_out):
    db.execute("INSERT INTO product (sku, margin) VALUES ('foreign', 9)")
    for margin, rows, status in ("1.1", 100, 0), ("1.2", 100, 0), ("1.3", 98, EXIT_HELD), ("1.3", 98, EXIT_HELD), \
            ("1.4", 97, EXIT_HELD):
        feedd.configure(missing="delete", **constant("margin", margin))
        preview, run = feedd.load(priced(rows), "--dry-run", status=status), feedd.load(priced(rows), status=status)
        assert (preview["hold"], size(db)) == (run["hold"], 101)
    assert "3 rows" in run["hold"] and "column margin" in run["hold"] and "owns = false" in run["hold"]
    if way_out == "approve":
        feedd.ctl("approve", run["run"])
        assert (size(db), feedd.load(priced(96))["removed"], size(db, "sku = 'foreign'")) == (98, 1, 1)
    else:
        feedd.configure(missing="delete", **constant("margin", "1.5", owns=False))
        assert (feedd.load(priced(97))["removed"], size(db)) == (4, 97)


def test_suppliers_that_take_turns_through_one_resource_keep_their_rows(feedd, db):
    for supplier, feed, removed in ("a", skus("A", 20), 0), ("b", skus("B", 20) + "A19,1\n", 0), \
            ("a", skus("A", 18), 1), ("b", skus("B", 20), 1):
        feedd.configure(missing="delete", **constant("supplier", supplier))
        assert feedd.load(feed)["removed"] == removed
    assert size(db) == 38


@pytest.mark.parametrize("parallel, others", [(1, {}), (5, {}), (1, {"stock": {"after": "product", "mode": "update"}})])
@pytest.mark.parametrize("giver, taker", ["ab", "ba"])
def test_a_row_that_moves_between_instances_is_updated(feedd, db, both_transports, parallel, others, giver, taker):
    db.execute("CREATE TABLE review (product integer REFERENCES product (id) ON DELETE CASCADE)")
    feedd.configure_resources(on_product(product={"source": "${name}.csv", "instances": ({"name": "a"}, {"name": "b"}),
                                                  "missing": "delete", **constant("supplier", "${name}")}, **others))
    feedd.write("sku,stock\nunknown,1\n", "stock.csv")
    moving = "".join(f"M{number},1\n" for number in range(10))
    for holder in giver, taker:
        for name in "ab":
            feedd.write(skus(name, 20) + (moving if name == holder else ""), f"{name}.csv")
        runs = feedd.run_to_end("--all", "--json", f"--parallel={parallel}").json_lines
        db.execute("INSERT INTO review SELECT id FROM product WHERE sku = 'M0'")
    assert [sum(run[count] for run in runs) for count in ("inserted", "updated", "removed")] == [0, 10, 0]
    assert db.value("SELECT count(*) FROM review") == 2


def test_the_limit_of_a_queued_run_is_a_share_of_the_rows_before_it(feedd, db):
    db.execute("INSERT INTO product (sku, active) SELECT 'X' || n, false FROM generate_series(0, 1999) n")
    feedd.configure(missing=MARK)
    runs = feedd.publish(priced(100)), feedd.publish(skus("X", 2000))
    feedd.drain()
    assert "100 of 100 rows" in feedd.status(runs[1])["hold"]
    assert size(db, "active") == 2100


def test_a_queued_run_keeps_the_rows_whose_keys_a_trigger_rewrites(feedd, db):
    db.execute(SHOUTING_KEYS)
    feedd.configure(missing="delete")
    runs = feedd.publish(priced(100)), feedd.publish(priced(100) + "new,1\n")
    feedd.drain()
    assert (feedd.status(runs[1])["removed"], size(db, "sku = 'NEW'")) == (0, 1)


@pytest.mark.parametrize("name, with_sale, without", [
    ("f.json", '[{"sku": "A", "sale": 5}, {"sku": "B"}]', '[{"sku": "A"}, {"sku": "B"}]'),
    ("f.xml", "<l><p><sku>A</sku><sale>5</sale></p><p><sku>B</sku></p></l>",
     "<l><p><sku>A</sku></p><p><sku>B</sku></p></l>"),
])
def test_an_optional_field_that_the_last_file_had_is_now_empty(feedd, db, name, with_sale, without):
    feedd.configure(columns={"sku": "sku", "price": {"from": "sale", "optional": True},
                             "stock": {"from": "stock", "optional": True}})
    feedd.load_file(with_sale, name)
    db.execute("UPDATE product SET stock = 7")
    feedd.run_to_end("--all", "--partial", f"--file={feedd.write(without, name)}")
    feedd.load("sku,sale\nA,5\nB,\n")
    assert size(db, "price = 5") == 1
    assert feedd.run_to_end("--all", "--dry-run", "--json", f"--file={name}").json_lines[0]["updated"] == 1
    assert counts(feedd.load_file(without, name)) == {"updated": 1, "unchanged": 1}
    assert db.table(columns="price, stock") == [(None, 7), (None, 7)]


def test_the_same_goes_for_the_members_of_a_list(feedd, db):
    feedd.configure(each={"list": "offers", "as": "offer"},
                    columns={"sku": "offer/sku", "price": {"from": "offer/sale", "optional": True}})
    feedd.load_file('[{"offers": [{"sku": "A", "sale": 5}]}]', "f.json")
    feedd.load_file('[{"offers": [{"sku": "A"}]}]', "f.json")
    assert db.table(columns="price") == [(None,)]


def test_a_skipped_row_whose_key_a_trigger_rewrites_is_not_removed(feedd, db):
    db.execute(SHOUTING_KEYS)
    feedd.configure(missing="delete", where={"from": "price", "not_values": "0"})
    feedd.load(priced(100) + "new,1\n")
    assert "trigger shout" in feedd.load(priced(100) + "new,0\n", status=EXIT_HELD)["hold"]


@pytest.mark.parametrize("old, new, column", [
    ({"old": {}}, {"new": {}}, "stock"),
    ({"old": {"scope": "sku LIKE 'P%'"}}, {"new": {"scope": "sku like 'P%'"}}, "price"),
    ({"feed": {"instances": ({"name": "a"},)}}, {"feed": {"instances": ({"name": "acme"},)}}, "price"),
], ids=["other columns", "another scope", "another instance"])
def test_a_hold_is_void_after_a_rename_with_edits(feedd, db, old, new, column):
    def load(resources, feed, status=0):
        [(name, settings)] = resources.items()
        feedd.configure_resources(on_product(**{name: {"missing": "delete", **settings}}))
        return feedd.load(feed, resource=name, status=status)["run"]

    load(old, priced(100))
    held = load(old, priced(30), EXIT_HELD)
    load(new, priced(100).replace("price", column))
    assert "voided" in feedd.ctl("approve", held, status=EXIT_FAILED).stderr


@pytest.mark.parametrize("default, header, is_held",
                         [("'a'", "x", True), ("NULL", "supplier", True), ("'b'", "x", False)])
def test_a_constant_tells_rows_apart_only_if_the_other_feeds_differ(feedd, db, default, header, is_held):
    db.execute(f"ALTER TABLE product ALTER supplier SET DEFAULT {default}")
    feedd.configure_resources(on_product(product={"missing": "delete", **constant("supplier", "a")}, extra={}))
    feedd.load(priced(100))
    feedd.load(f"sku,{header}\nX,a\n", resource="extra")
    feedd.load(priced(99), status=EXIT_HELD if is_held else 0)
    assert size(db, "sku = 'X'") == 1


@pytest.mark.parametrize("feed, arguments, status", [
    (priced(60), ["--partial"], 0), (priced(0), [], 0), (priced(99) + "P00099,much\n", [], EXIT_REJECTS),
], ids=["partial", "empty", "rejected"])
def test_a_changed_constant_is_not_forgotten(feedd, db, feed, arguments, status):
    feedd.configure(missing="delete", **constant("margin", "1.1"))
    feedd.load(priced(100))
    feedd.configure(missing="delete", **constant("margin", "1.2"))
    feedd.load(feed, *arguments, status=status)
    assert "owns = false" in feedd.load(priced(99), status=EXIT_HELD)["hold"]
