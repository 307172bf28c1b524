"""A trigger stores the feed's `abc` as `ABC`, which must not be taken for a row that has left the feed."""
import pytest

from harness.feedd import EXIT_HELD, EXIT_REJECTS, counts

UPPER = "NEW.sku := upper(NEW.sku); RETURN NEW;"
UPSERT = """UPDATE product SET price = NEW.price WHERE sku = upper(NEW.sku);
            IF FOUND THEN RETURN NULL; END IF; RETURN NEW;"""
TABLE = "CREATE TABLE product (ean int UNIQUE, sku text UNIQUE, price int CHECK (price >= 0))"
PARTITIONED = """CREATE TABLE product (ean int, sku text UNIQUE, price int) PARTITION BY HASH (sku);
                 CREATE TABLE part PARTITION OF product FOR VALUES WITH (MODULUS 1, REMAINDER 0)"""
OTHERS = "".join(f"P{index},,1\n" for index in range(30))


def prepare(feedd, db, body, table=TABLE, **settings):
    feedd.direct = True
    db.execute(f"""{table}; INSERT INTO product (sku, price) SELECT 'P' || n, 1 FROM generate_series(0, 29) n;
        INSERT INTO product VALUES (7, 'ABC', 1);
        CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body} END$$;
        CREATE TRIGGER tidy_up BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION tidy()""")
    feedd.configure(**{"key": "sku", "missing": "delete", **settings})


def load(feedd, rows, status=0):
    return feedd.load(f"sku,ean,price\n{rows}\n{OTHERS}", status=status)


@pytest.mark.parametrize("body, row, settings", [
    pytest.param(UPPER, "abc,,2", {}, id="copy"),
    pytest.param(UPPER, "abc,,2", {"history": {"table": "log"}}, id="sql"),
    pytest.param(UPPER, "abc,7,2", {}, id="another index fails first"),
    pytest.param(UPPER, "abc,,-2", {}, id="a check fails first"),
    pytest.param(UPPER, "abc,,x", {}, id="never sent"),
    pytest.param(UPPER, "abc,,2", {"table": PARTITIONED}, id="partitions"),
    pytest.param(UPPER, "abc,,2", {"mode": "insert"}, id="mode insert"),
    pytest.param(UPPER, "abc,,2", {"mode": "update"}, id="mode update"),
    pytest.param("-- tidy\n SELECT upper(NEW.sku) INTO NEW.sku; RETURN NEW;", "abc,7,2", {}, id="select into"),
    pytest.param("NEW = json_populate_record(NEW, '{\"sku\": \"ABC\"}'); RETURN NEW;", "abc,7,2", {}, id="whole row"),
    pytest.param(UPSERT, "abc,,2", {}, id="upsert by copy"),
    pytest.param(UPSERT, "abc,,2", {"history": {"table": "log"}}, id="upsert by sql"),
])
def test_the_stored_row_stays_and_the_reject_names_the_trigger(feedd, db, body, row, settings):
    prepare(feedd, db, body, **settings)
    summary = load(feedd, row, EXIT_HELD)
    assert db.rows("SELECT sku, price FROM product WHERE sku ILIKE 'abc'") == [("ABC", 1)]
    [reject] = feedd.rejects(summary["run"])
    assert "trigger tidy_up" in reject["error"]


@pytest.mark.parametrize("settings", [{}, {"history": {"table": "log"}}], ids=["copy", "sql"])
def test_a_row_that_is_inserted_one_night_outlives_the_next(feedd, db, settings):
    prepare(feedd, db, UPPER, **settings)
    assert counts(load(feedd, "ABC,7,1\nnew,,1")) == {"inserted": 1, "unchanged": 31}
    load(feedd, "ABC,7,1\nnew,,1", EXIT_HELD)
    assert db.value("SELECT count(*) FROM product WHERE sku = 'NEW'") == 1


def test_new_rows_land_beside_one_that_the_trigger_drops(feedd, db):
    prepare(feedd, db, UPSERT)
    summary = load(feedd, "NEW1,,1\nabc,,2\nNEW2,,1", EXIT_HELD)
    assert (summary["inserted"], summary["rejected"], db.value("SELECT count(*) FROM product")) == (2, 1, 33)


def test_without_removals_a_trigger_may_upsert(feedd, db):
    prepare(feedd, db, UPSERT, missing=None)
    assert counts(load(feedd, "abc,,2")) == {"skipped": 1, "unchanged": 30}
    assert db.value("SELECT price FROM product WHERE sku = 'ABC'") == 2


def test_a_trigger_that_only_reads_the_key_holds_nothing(feedd, db):
    prepare(feedd, db, """IF NEW.sku = 'test' THEN RETURN NULL; END IF;
                          NEW.ean := length(NEW.sku); RETURN coalesce(NEW, OLD);""")
    assert counts(load(feedd, "test,,1\nbad,,x", EXIT_REJECTS)) == {"skipped": 1, "rejected": 1, "unchanged": 30}
    assert db.value("SELECT count(*) FROM product") == 30
