"""Rows that leave the feed. The producer's scan lists them, or a consumer compares keys: `route` has both."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_HELD, EXIT_REJECTS, EXIT_USAGE, counts, priced
from harness.supplier import Supplier, answer

DELETE = {"missing": "delete", "max_missing": "100%"}
MARK = {"missing": {"column": "active", "value": "false", "restore": "true"}, "max_missing": "100%"}


@pytest.fixture(autouse=True)
def direct(feedd):
    feedd.direct = True


@pytest.fixture(params=["text", "citext"], ids=["listed", "compared"])
def route(request, db):
    """Makes the type `code`. Equal citext keys may differ in their bytes, so the scan cannot list the missing ones."""
    db.execute(f"CREATE EXTENSION citext; CREATE DOMAIN code AS {request.param}")


@pytest.fixture
def product(db, route):
    db.execute("""CREATE TABLE product (sku code PRIMARY KEY, price integer CHECK (price >= 0),
                                        active boolean NOT NULL DEFAULT true)""")


def stock(db, count):
    """The rows of `priced(count)`."""
    db.execute("INSERT INTO product (sku, price) SELECT 'P' || to_char(n, 'FM00000'), 1 FROM generate_series(0, %s) n",
               count - 1)


def skus(db, where="true"):
    return "".join(sku for sku, in db.rows(f"SELECT sku::text FROM product WHERE {where} ORDER BY 1"))


def size(db, table="product"):
    return db.value(f"SELECT count(*) FROM {table}")


def test_rejected_and_skipped_rows_are_present(feedd, db, product):
    db.execute("INSERT INTO product (sku) SELECT unnest('{A,B,C,D,E,F}'::text[])")
    feedd.configure(where={"from": "kind", "not_values": "draft"}, **DELETE)
    feed = "sku,price,kind\nA,1,\nB,much,\nC,-1,\nD,1,draft\n,1,draft\nE,1,\nE,x,\n"
    preview = feedd.load(feed, "--dry-run", status=EXIT_REJECTS)
    assert (preview["removed"], preview["missing_sample"], skus(db)) == (1, ["sku = F"], "ABCDEF")
    run = feedd.load(feed, status=EXIT_REJECTS)
    assert counts(run) == {"updated": 1, "rejected": 3, "skipped": 2, "superseded": 1}
    assert (run["removed"], skus(db)) == (1, "ABCDE")


def test_only_a_whole_feed_removes(feedd, db, product):
    db.execute("INSERT INTO product (sku) VALUES ('A'), ('B'), ('C')")
    feedd.configure(max_rejects=1, **DELETE)
    for option in "--partial", "--offset=1", "--limit=5":
        assert feedd.load("sku,price\nA,1\nB,1\n", option)["removed"] == 0
    feedd.load("sku,price\nA,2\nB,-1\nD,-1\n", status=EXIT_FAILED)
    rejecting = feedd.load("sku,price\nA,1\nB,1\nC,much\n", status=EXIT_REJECTS)
    corrected = feedd.load(feedd.ctl("rejects", rejecting["run"]).stdout.replace("much", "3"))
    assert (counts(corrected), skus(db)) == ({"updated": 1}, "ABC")


def test_an_error_page_removes_nothing(feedd, db, product):
    page = b"<!DOCTYPE html>\n<html><body><h1>Service unavailable</h1></body></html>\n"
    with Supplier() as supplier:
        feedd.configure(source=supplier.serve(answer(priced(10).encode()), answer(page)), **DELETE)
        feedd.run_to_end("--all")
        feedd.run_to_end("--all", status=EXIT_FAILED)
    assert size(db) == 10


def test_holds(feedd, db, product):
    stock(db, 20)
    feedd.configure(missing="delete")
    new_rows = "".join(f"N{number},1\n" for number in range(30))
    for feed, reason in [("sku,price\n", "the feed is empty"),
                         (priced(19) + ",1\n", "key cannot be read"),
                         (priced(19) + "X,1,2\n", "key cannot be read"),
                         (priced(17, price=2) + new_rows, "3 of 20 rows")]:
        assert reason in feedd.load(feed, "--dry-run", status=EXIT_HELD)["hold"]
        run = feedd.load(feed, status=EXIT_HELD)
        assert (run["status"], run["removed"]) == ("held", 0) and reason in run["hold"]
    assert (run["inserted"], run["updated"], size(db)) == (30, 17, 50)
    assert run["missing_sample"] == ["sku = P00017", "sku = P00018", "sku = P00019"]
    assert feedd.load(priced(15) + new_rows)["removed"] == 5


def test_restored_rows_do_not_raise_the_limit(feedd, db, product):
    stock(db, 40)
    db.execute("UPDATE product SET active = sku >= 'P00037'")
    feedd.configure(missing=MARK["missing"])
    assert "3 of 3 rows" in feedd.load(priced(37), status=EXIT_HELD)["hold"]


def test_held_removals_are_voided_cancelled_or_approved(feedd, db, both_transports):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price integer)")
    stock(db, 4500)
    feedd.configure(missing="delete", max_missing=100)
    voided, cancelled = (feedd.load(priced(2), status=EXIT_HELD)["run"] for _ in range(2))
    feedd.ctl("cancel", cancelled)
    for run, status in (voided, "completed"), (cancelled, "cancelled"):
        feedd.ctl("approve", run, status=EXIT_FAILED)
        assert feedd.status(run)["status"] == status
    held = feedd.load(priced(3), status=EXIT_HELD)["run"]
    feedd.load(priced(1), "--dry-run", status=EXIT_HELD)
    assert size(db) == 4500
    feedd.ctl("approve", held)
    run = feedd.await_end(held)
    assert (counts(run), run["removed"], size(db), size(db, "feedd.keys")) == ({"unchanged": 3}, 4497, 3, 0)


def test_runs_that_queue_up_remove_in_their_order(feedd, db):
    db.execute("""CREATE TABLE product (sku text, day date, price integer, UNIQUE NULLS NOT DISTINCT (sku, day))""")
    feedd.configure(**DELETE)
    runs = [feedd.publish("sku,day\n" + rows) for rows in ("A,\nB,\nC,2024-01-31\n", "A,\nD,\n", "B,\nD,\n")]
    feedd.drain()
    assert ([feedd.status(run)["removed"] for run in runs], skus(db)) == ([0, 2, 1], "BD")


def test_a_marked_row_that_returns_is_restored(feedd, db, product):
    for mode in "upsert", "insert":
        db.execute("TRUNCATE product")
        feedd.configure(mode=mode, **MARK)
        feedd.load("sku,price\nA,1\nB,1\n")
        assert (feedd.load("sku,price\nA,1\n")["removed"], skus(db, "active")) == (1, "A")
        versions = db.row_versions()
        assert (feedd.load("sku,price\nA,1\n")["removed"], db.row_versions()) == (0, versions)
        assert feedd.load(f"sku,price\nA,1\nB,{1 + (mode == 'insert')}\n")["updated"] == 1
        assert db.table() == [("A", 1, True), ("B", 1, True)]


@pytest.mark.parametrize("column, missing, unmarked", [
    ("timestamptz", {"value": "now"}, "gone IS NULL"),
    ("date NOT NULL", {"value": "now", "restore": "9999-12-31"}, "gone = '9999-12-31'"),
    ("text", {"value": "it's gone", "restore": "listed"}, "gone = 'listed'"),
])
def test_marks(feedd, db, column, missing, unmarked):
    db.execute(f"CREATE TABLE product (sku text PRIMARY KEY, gone {column})")
    feedd.configure(missing={"column": "gone", **missing}, max_missing="100%")
    for feed, removed, sent in ("AB", 0, 2), ("A", 1, 0), ("A", 0, 0), ("AB", 0, 1):
        run = feedd.load("sku\n" + "\n".join(feed))
        assert (run["removed"], run["sent"], skus(db, unmarked), skus(db)) == (removed, sent, feed, "AB")


def test_a_feed_that_writes_the_marking_column_decides(feedd, db, product):
    db.execute("INSERT INTO product VALUES ('A', 1, false), ('B', 1, false), ('C', 1, true)")
    feedd.configure(**MARK)
    assert (feedd.load("sku,active\nA,true\nB,false\n")["removed"], skus(db, "active")) == (1, "A")


def test_a_feed_removes_only_what_it_owns(feedd, db, route):
    db.execute("""CREATE TABLE product (shop int, sku code, supplier text, kind text, PRIMARY KEY (shop, sku))
                      PARTITION BY HASH (sku);
                  CREATE TABLE half_0 PARTITION OF product FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                  CREATE TABLE half_1 PARTITION OF product FOR VALUES WITH (MODULUS 2, REMAINDER 1);
                  INSERT INTO product VALUES (7, 'A', 'acme', 'toy'), (7, 'B', 'acme', 'toy'), (8, 'B', 'acme', 'toy'),
                      (7, 'C', 'other', 'toy'), (7, 'D', 'acme', 'tool'), (7, 'E', 'acme', NULL),
                      (7, 'F', 'acme', 'toy'), (7, 'G', 'acme', 'toy')""")
    feedd.configure(columns={"shop": {"value": "7"}, "sku": "sku", "supplier": {"value": "acme"}},
                    scope="kind LIKE 'toy%' OR kind = 'game' -- not tools", missing="delete")
    held = feedd.load("sku\nA\n", status=EXIT_HELD)
    assert "3 of 4 rows" in held["hold"]
    db.execute("UPDATE product SET supplier = 'other' WHERE sku = 'G'")
    feedd.ctl("approve", held["run"])
    run = feedd.status(held["run"])
    assert (run["removed"], run["protected"], skus(db, "shop = 7"), skus(db, "shop = 8")) == (2, 0, "ACDEG", "B")


def test_keys_survive_their_journey_as_text(feedd, db, route):
    db.execute(r"""CREATE TABLE product (sku code, at timestamptz, weight float8, pad char(3), price numeric(5, 2),
                                         UNIQUE NULLS NOT DISTINCT (sku, at, weight, pad, price));
                   INSERT INTO product SELECT sku, at, 0.1::float8 + 0.2, 'x', 1.5
                   FROM unnest(ARRAY['NULL', NULL, '{"a\,']) sku,
                        unnest('{2024-03-04 05:06:07.8Z,NULL}'::timestamptz[]) at""")
    db.execute(f"ALTER DATABASE {db.name} SET DateStyle = 'SQL, DMY';"
               f"ALTER DATABASE {db.name} SET extra_float_digits = 0;"
               f"ALTER DATABASE {db.name} SET TimeZone = 'Asia/Kolkata'")
    feedd.configure(**DELETE)
    rest = ",0.30000000000000004,x,1.5\n"
    run = feedd.load(f"sku,at,weight,pad,price\n,{rest}NULL,2024-03-04T05:06:07.8Z{rest}")
    assert (counts(run), run["removed"]) == ({"unchanged": 2}, 4)
    assert db.table(columns="sku::text, at IS NULL") == [("NULL", False), (None, True)]


@pytest.mark.parametrize("kind, stored, fed", [("citext", "Abc", "aBC"), ("numeric", "1.50", "1.5")])
def test_another_spelling_of_a_key_is_present(feedd, db, kind, stored, fed):
    db.execute(f"""CREATE EXTENSION citext; CREATE TABLE product (sku {kind} PRIMARY KEY);
                   INSERT INTO product VALUES ('{stored}'), ('2')""")
    feedd.configure(**DELETE)
    assert (feedd.load(f"sku\n{fed}\n")["removed"], skus(db)) == (1, stored)


def test_items_of_a_rejected_or_skipped_parent_are_present(feedd, db, route):
    db.execute("""CREATE TABLE product (id serial PRIMARY KEY, shop int, sku code, price int, UNIQUE (shop, sku));
                  CREATE TABLE tag (product int REFERENCES product, name text, PRIMARY KEY (product, name));
                  INSERT INTO product (shop, sku) VALUES (8, 'A'); INSERT INTO tag VALUES (1, 'foreign')""")
    shared = {"source": "product.csv", "where": {"from": "price", "not_values": "0"}, **DELETE}
    feedd.configure_resources({
        "product": {"columns": {"shop": {"value": "7"}, "sku": "sku", "price": "price"}, **shared},
        "tag": {"each": {"split": "tags", "by": "|", "as": "tag"}, **shared, "columns": {
            "name": "tag",
            "product": {"from": "sku", "lookup": {"table": "product", "by": "sku", "match": {"shop": "7"}}}}},
    })
    feedd.write("sku,price,tags\nA,1,a|b\nB,1,c\nC,1,d\nD,1,e\n")
    feedd.run_to_end("--all")
    feedd.write("sku,price,tags\nA,1,a\nB,much,c\nC,0,d\n")
    runs = feedd.run_to_end("--all", "--json", status=EXIT_REJECTS).json_lines
    assert {run["resource"]: run["removed"] for run in runs} == {"product": 1, "tag": 2}
    assert db.table("tag", "name") == [("a",), ("c",), ("d",), ("foreign",)]


def test_a_row_counts_once_however_many_names_its_reference_has(feedd, db, route):
    db.execute("""CREATE TABLE alias (name text PRIMARY KEY, unit text);
                  INSERT INTO alias VALUES ('kg', 'kg'), ('kilo', 'kg'), ('kilogram', 'kg'), ('m', 'm');
                  CREATE TABLE product (sku code PRIMARY KEY, unit text)""")
    lookup = {"table": "alias", "by": "name", "take": "unit"}
    for source, hold in ({"from": "unit"}, "2 of 3 rows"), ({"value": "kilo"}, "1 of 2 rows"):
        db.execute("TRUNCATE product; INSERT INTO product VALUES ('A', 'kg'), ('B', 'kg'), ('C', 'm')")
        feedd.configure(columns={"sku": "sku", "unit": {**source, "lookup": lookup}}, missing="delete")
        run = feedd.load("sku,unit\nA,kilogram\n", status=EXIT_HELD)
        assert run["unchanged"] == 1 and hold in run["hold"]


def test_protected_rows_stay(feedd, db, product):
    db.execute("""INSERT INTO product (sku) SELECT unnest('{A,B,C,D,E,F,G}'::text[]);
                  CREATE TABLE sale (sku code REFERENCES product); INSERT INTO sale VALUES ('B');
                  CREATE TABLE offer (sku code REFERENCES product ON DELETE CASCADE PRIMARY KEY);
                  CREATE TABLE bid (sku code REFERENCES offer DEFERRABLE INITIALLY DEFERRED);
                  INSERT INTO offer VALUES ('C'), ('F'); INSERT INTO bid VALUES ('C');
                  CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql
                      AS $$BEGIN IF OLD.sku = 'D' THEN RAISE 'no'; END IF; RETURN NULL; END$$;
                  CREATE TRIGGER guard BEFORE DELETE ON product FOR EACH ROW WHEN (OLD.sku IN ('D', 'E'))
                      EXECUTE FUNCTION guard()""")
    feedd.configure(**DELETE)
    run = feedd.load("sku\nA\n")
    assert (run["removed"], run["protected"], skus(db)) == (2, 4, "ABCDE")
    assert run["missing_sample"] == [f"sku = {sku}" for sku in "BCDE"]


@pytest.mark.parametrize("action", ["NO ACTION", "CASCADE"])
def test_a_tree_goes_leaves_first_and_keeps_the_ancestors_of_what_stays(feedd, db, route, action):
    db.execute(f"""CREATE TABLE product (sku code PRIMARY KEY, parent code REFERENCES product ON DELETE {action});
                   CREATE INDEX ON product (parent);
                   INSERT INTO product VALUES ('A', NULL), ('B', 'A'), ('C', 'B'), ('D', 'A'), ('S', 'S');
                   INSERT INTO product SELECT 'N' || n, CASE n WHEN 1 THEN 'D' ELSE 'N' || n / 2 END
                   FROM generate_series(1, 2100) n""")
    feedd.configure(**DELETE)
    run = feedd.load("sku\nC\n")
    assert (run["removed"], run["protected"], skus(db)) == (2102, 2, "ABC")


@pytest.mark.parametrize("target, referenced", [("product", "product"), ("part", "product"), ("product", "part")])
def test_a_wide_cascade_is_held(feedd, db, target, referenced):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, price integer) PARTITION BY LIST (sku);
                  CREATE TABLE part PARTITION OF product DEFAULT""")
    stock(db, 20)
    db.execute(f"""CREATE TABLE offer (id serial PRIMARY KEY, sku text REFERENCES {referenced} ON DELETE CASCADE);
                   CREATE TABLE review (offer int REFERENCES offer ON DELETE CASCADE);
                   INSERT INTO offer (sku) SELECT sku FROM product ORDER BY 1;
                   INSERT INTO review SELECT least(n, 19) FROM generate_series(1, 30) n""")
    feedd.configure(table=target, missing="delete")
    assert feedd.load(priced(19))["removed"] == 1
    held = feedd.load(priced(18), status=EXIT_HELD)
    assert "12 rows of table review" in held["hold"] and size(db, "review") == 30
    feedd.ctl("approve", held["run"])
    assert size(db, "review") == 18


def test_a_cascade_that_comes_back_to_the_table_is_held(feedd, db, product):
    stock(db, 20)
    db.execute("""CREATE TABLE family (sku code PRIMARY KEY REFERENCES product ON DELETE CASCADE);
                  INSERT INTO family SELECT sku FROM product;
                  ALTER TABLE product ADD family code DEFAULT 'P00019' REFERENCES family ON DELETE CASCADE""")
    feedd.configure(missing="delete")
    assert "20 rows of table product" in feedd.load(priced(19), status=EXIT_HELD)["hold"]


def test_the_documented_privileges_suffice_and_check_names_each(feedd, db, product):
    role, url = db.create_role()
    stock(db, 20)
    db.execute(f"""CREATE TABLE image (sku code REFERENCES product ON DELETE CASCADE);
                   CREATE SCHEMA sales; CREATE TABLE sales.line (sku code REFERENCES product);
                   INSERT INTO sales.line VALUES ('P00019');
                   GRANT SELECT ON sales.line TO {role}; GRANT SELECT, INSERT, UPDATE ON product TO {role}""")
    feedd.configure({"database": url}, missing="delete")
    for grant in "GRANT DELETE ON public.product", "GRANT SELECT ON image":
        assert grant in feedd.ctl("check", status=EXIT_USAGE).stderr
        db.execute(f"{grant} TO {role}")
    feedd.write(priced(18))
    feedd.ctl("check")
    run = feedd.load(priced(18))
    assert (run["removed"], run["protected"]) == (1, 1)


def test_faults_in_the_settings(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, active boolean); INSERT INTO product VALUES ('A')")
    for settings, message in [
        ({"missing": "delete", "scope": "suplier = 1"}, "suplier"),
        ({"missing": "delete", "scope": "true); DELETE FROM product; SELECT (true"}, "scope"),
        ({"missing": {"column": "active", "value": "false"}}, "needs restore"),
        ({"missing": {"column": "active", "value": "gone", "restore": "true"}}, "does not fit"),
        ({"missing": {"column": "active", "value": "now", "restore": "true"}}, "does not fit"),
        ({"missing": {"column": "sku", "value": "x", "restore": "y"}}, "part of the key"),
    ]:
        feedd.configure(**settings)
        feedd.write("sku\nB\n")
        assert message in feedd.run_to_end("--all", status=EXIT_USAGE).stderr
    assert skus(db) == "A"


def test_a_dry_run_of_several_files_names_file_and_line(feedd, db, product):
    db.execute("INSERT INTO product (sku) VALUES ('C')")
    feedd.configure(source="part_*.csv", **DELETE)
    feedd.write("sku\nA\n", "part_1.csv")
    feedd.write("sku\nB\n", "part_2.csv")
    [run] = feedd.run_to_end("--all", "--dry-run", "--json").json_lines
    assert [(sample.get("file"), sample["line"]) for sample in run["samples"]] == [(None, 2), (2, 2)]
    assert (run["removed"], run["missing_sample"], skus(db)) == (1, ["sku = C"], "C")
