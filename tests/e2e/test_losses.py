"""What removals take with them is measured, shown and held."""
import pytest

from harness.feedd import EXIT_HELD, priced

ORDER_LINES = """CREATE TABLE line (sku text REFERENCES product ON DELETE {action});
                 INSERT INTO line SELECT CASE WHEN n <= 900 THEN 'P00099' ELSE 'P00000' END
                 FROM generate_series(1, 1000) n"""
CASCADE = ORDER_LINES.format(action="CASCADE")
REACHES = {
    "cascade": (CASCADE, "line", 900, 0),
    "set null": (ORDER_LINES.format(action="SET NULL"), "line", 0, 900),
    "circle": ("""CREATE TABLE bundle (sku text PRIMARY KEY REFERENCES product ON DELETE CASCADE);
                  INSERT INTO bundle SELECT sku FROM product;
                  ALTER TABLE product ADD bundle text REFERENCES bundle ON DELETE CASCADE;
                  UPDATE product SET bundle = 'P' || to_char(substr(sku, 2)::int + 1, 'FM00000')
                  WHERE sku < 'P00099'""",
               "product", 99, 0),
    "tree": ("""CREATE TABLE line (id int PRIMARY KEY, sku text REFERENCES product ON DELETE CASCADE,
                                   parent int REFERENCES line ON DELETE CASCADE);
                INSERT INTO line SELECT n, CASE n WHEN 1 THEN 'P00099' END, CASE WHEN n BETWEEN 2 AND 901 THEN n / 2 END
                FROM generate_series(1, 1000) n""", "line", 901, 0),
    "partitions": ("""CREATE TABLE line (n int, sku text REFERENCES product ON DELETE CASCADE) PARTITION BY HASH (n);
                      CREATE TABLE even PARTITION OF line FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                      CREATE TABLE odd PARTITION OF line FOR VALUES WITH (MODULUS 2, REMAINDER 1);
                      INSERT INTO line SELECT generate_series(1, 50), 'P00099'""", "line", 50, 0),
    "set null, to another partition": (
        """CREATE TABLE line (sku text REFERENCES product ON DELETE SET NULL) PARTITION BY LIST (sku);
           CREATE TABLE orphans PARTITION OF line FOR VALUES IN (NULL); CREATE TABLE rest PARTITION OF line DEFAULT;
           INSERT INTO line SELECT 'P00099' FROM generate_series(1, 50)""", "line", 0, 50),
    **{name: (f"""CREATE TABLE line AS SELECT 'P00099' AS sku FROM generate_series(1, 1000);
                  CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN DELETE FROM line WHERE sku = OLD.sku; RETURN NULL; END';
                  CREATE CONSTRAINT TRIGGER tidy AFTER DELETE ON product {when} FOR EACH ROW EXECUTE FUNCTION tidy()""",
              "line", 1000, 0) for name, when in (("trigger", ""), ("deferred trigger", "INITIALLY DEFERRED"))},
}


@pytest.fixture(autouse=True)
def hundred_products(feedd, db, product):
    feedd.direct = True
    feedd.configure(missing="delete")
    feedd.load(priced(100))


def size(db, table="product"):
    return db.value(f"SELECT count(*) FROM {table}")


def loss(table, deleted, cleared=0):
    return {"table": table, "deleted": deleted, "cleared": cleared}


@pytest.mark.parametrize("reach", REACHES)
def test_a_deletion_that_reaches_far_is_held_until_approved(feedd, db, reach):
    sql, table, deleted, cleared = REACHES[reach]
    db.execute(sql)
    before = db.table(table)
    preview, run = feedd.load(priced(99), "--dry-run", status=EXIT_HELD), feedd.load(priced(99), status=EXIT_HELD)
    assert loss(table, deleted, cleared) in run["losses"] and f"of table {table}" in run["hold"]
    assert (preview["losses"], preview["hold"]) == (run["losses"], run["hold"])
    assert (size(db), db.table(table)) == (100, before)
    feedd.ctl("approve", run["run"])
    done = feedd.status(run["run"])
    assert (done["status"], done["removed"], done["losses"]) == ("completed", 1, run["losses"])
    assert size(db, table) == len(before) - deleted - (table == "product")


def test_rows_that_row_level_security_hides_are_counted(feedd, db):
    role, url = db.create_role()
    db.execute(f"""DROP SCHEMA feedd CASCADE; {CASCADE}; ALTER TABLE line ENABLE ROW LEVEL SECURITY;
                   GRANT ALL ON product, line TO {role}""")
    feedd.configure({"database": url}, missing="delete")
    assert (feedd.load(priced(99), status=EXIT_HELD)["losses"], size(db, "line")) == ([loss("line", 900)], 1000)


def test_a_trigger_on_a_mark_is_measured_too(feedd, db):
    db.execute(REACHES["trigger"][0].replace("AFTER DELETE", "AFTER UPDATE") + "; ALTER TABLE product ADD gone date")
    feedd.configure(missing={"column": "gone", "value": "now"})
    assert (feedd.load(priced(99), status=EXIT_HELD)["losses"], size(db, "line")) == ([loss("line", 1000)], 1000)


def test_small_losses_are_reported_and_counters_are_none(feedd, db):
    db.execute("""CREATE TABLE line (sku text REFERENCES product ON DELETE CASCADE);
                  INSERT INTO line SELECT sku FROM product;
                  CREATE TABLE tally AS SELECT 100 AS products;
                  CREATE FUNCTION count_down() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN UPDATE tally SET products = products - 1; RETURN NULL; END';
                  CREATE TRIGGER count_down AFTER DELETE ON product FOR EACH ROW EXECUTE FUNCTION count_down()""")
    preview, run = feedd.load(priced(95), "--dry-run"), feedd.load(priced(95))
    assert preview["losses"] == run["losses"] == [loss("line", 5)]
    assert (size(db), db.table("tally")) == (95, [(95,)])
    assert "also took 5 rows of table line" in feedd.ctl("status", run["run"]).stdout


def test_work_that_was_rolled_back_for_a_protected_row_is_no_loss(feedd, db):
    db.execute(f"""{CASCADE}; INSERT INTO line VALUES ('P00098');
                   CREATE FUNCTION guard() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no'; END$$;
                   CREATE TRIGGER zz_guard AFTER DELETE ON product FOR EACH ROW WHEN (OLD.sku = 'P00099')
                       EXECUTE FUNCTION guard()""")
    run = feedd.load(priced(98))
    assert (run["removed"], run["protected"], run["losses"]) == (1, 1, [loss("line", 1)])


def test_a_hold_names_every_reason(feedd, db):
    db.execute(CASCADE)
    hold = feedd.load(priced(50) + ",1\n", status=EXIT_HELD)["hold"]
    assert "50 of 100 rows" in hold and "key cannot be read" in hold and "900 rows of table line" in hold


def test_an_approval_covers_only_what_was_shown(feedd, db, both_transports):
    db.execute("CREATE TABLE line (sku text REFERENCES product ON DELETE CASCADE)")
    run = feedd.load(priced(50), status=EXIT_HELD)["run"]
    for added in 3, 4:
        db.execute("INSERT INTO line SELECT 'P00099' FROM generate_series(1, %s)", added)
        feedd.ctl("approve", run, status=EXIT_HELD if feedd.direct else 0)
        again = feedd.await_end(run)
        assert (again["status"], again["losses"], size(db)) == ("held", [loss("line", size(db, "line"))], 100)
    assert "7 rows of table line, more than the 3 that were approved" in again["hold"]
    feedd.ctl("approve", run)
    assert (feedd.await_end(run)["removed"], size(db, "line")) == (50, 0)


def test_a_server_that_counts_nothing_holds_what_may_reach_further(feedd, db):
    db.execute(f"ALTER DATABASE {db.name} SET track_counts = off")
    assert feedd.load(priced(99))["removed"] == 1
    db.execute("CREATE TABLE line (sku text REFERENCES product ON DELETE CASCADE)")
    run = feedd.load(priced(98), status=EXIT_HELD)
    assert "track_counts = off" in run["hold"]
    feedd.ctl("approve", run["run"])
    assert size(db) == 98


def test_a_trigger_that_truncates_is_held(feedd, db):
    db.execute(REACHES["trigger"][0].replace("DELETE FROM line WHERE sku = OLD.sku", "TRUNCATE line"))
    assert "of table line" in feedd.load(priced(99), status=EXIT_HELD)["hold"] and size(db, "line") == 1000


def test_an_insert_hides_no_cascade(feedd, db):
    db.execute("""CREATE TABLE line (sku text REFERENCES product ON DELETE CASCADE); INSERT INTO line VALUES ('P00099');
                  CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN INSERT INTO line VALUES (NULL); RETURN NULL; END';
                  CREATE TRIGGER note AFTER DELETE ON product FOR EACH ROW EXECUTE FUNCTION note()""")
    assert feedd.load(priced(99), status=EXIT_HELD)["losses"] == [loss("line", 1)]
