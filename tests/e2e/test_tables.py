"""Keys, names, partitions, triggers and privileges of the target table."""
import pytest

from harness.feedd import EXIT_REJECTS, counts

pytestmark = pytest.mark.usefixtures("both_transports")


def test_composite_key(feedd, db):
    db.execute("CREATE TABLE product (shop text, sku text, price integer, PRIMARY KEY (shop, sku))")
    feedd.configure(key=["sku", "shop"])
    assert counts(feedd.load("shop,sku,price\na,bc,1\nab,c,2\n")) == {"inserted": 2}
    assert counts(feedd.load("shop,sku,price\na,bc,1\nab,c,3\n")) == {"updated": 1, "unchanged": 1}
    assert db.table() == [("a", "bc", 1), ("ab", "c", 3)]


def test_empty_key_part_is_a_key_under_nulls_not_distinct(feedd, db):
    db.execute("CREATE TABLE product (sku text, size text, price int, UNIQUE NULLS NOT DISTINCT (sku, size))")
    assert counts(feedd.load("sku,size,price\nA,,1\nA,XL,2\n")) == {"inserted": 2}
    assert counts(feedd.load("sku,size,price\nA,,3\nA,XL,2\n")) == {"updated": 1, "unchanged": 1}
    assert db.table(columns="price, size") == [(2, "XL"), (3, None)]


def test_quoted_and_schema_qualified_names(feedd, db):
    table = '"My Shop"."Price.""List"""'
    db.execute(f'''CREATE SCHEMA "My Shop";
                   CREATE TABLE {table} ("order" text PRIMARY KEY, "Unit ""Price"" %" integer)''')
    feedd.configure(table=table, key=["order"],
                    columns={"order": "sku", "unit_price": {"column": 'Unit "Price" %', "from": "price"}})
    assert counts(feedd.load("sku,price\nA,1\n")) == {"inserted": 1}
    assert counts(feedd.load("sku,price\nA,2\n")) == {"updated": 1}
    assert db.table(table) == [("A", 2)]


def test_columns_named_like_feedds_own_bookkeeping(feedd, db):
    db.execute('CREATE TABLE product (line text UNIQUE, run text, chunk text, "row" text, t text, s text)')
    feedd.load("line,run,chunk,row,t,s\na,b,c,d,e,f\n")
    assert counts(feedd.load("line,run,chunk,row,t,s\na,1,2,3,4,5\n")) == {"updated": 1}
    assert db.table() == [tuple("a12345")]


def test_dropped_and_generated_columns(feedd, db):
    db.execute("""CREATE TABLE product (id integer GENERATED ALWAYS AS IDENTITY, gone text, sku text UNIQUE,
                                        price integer, gross integer GENERATED ALWAYS AS (price * 2) STORED);
                  ALTER TABLE product DROP gone""")
    feedd.load("id,sku,price,gross\n77,A,1,99\n")
    feedd.load("id,sku,price,gross\n78,A,2,99\n")
    assert db.table() == [(1, "A", 2, 4)]


def test_identity_column_is_written_when_it_is_the_key(feedd, db):
    db.execute("CREATE TABLE product (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, price integer)")
    feedd.configure(key=["id"])
    feedd.load("id,price\n77,1\n")
    assert counts(feedd.load("id,price\n77,2\n78,3\n")) == {"updated": 1, "inserted": 1}
    assert db.table() == [(77, 2), (78, 3)]


def test_partitioned_table(feedd, db):
    db.execute("""
        CREATE TABLE product (shop text, sku text, price int, PRIMARY KEY (shop, sku))
            PARTITION BY LIST (shop);
        CREATE TABLE north PARTITION OF product FOR VALUES IN ('north');
        CREATE TABLE south PARTITION OF product FOR VALUES IN ('south')""")
    assert counts(feedd.load("shop,sku,price\nnorth,A,1\nsouth,A,2\n")) == {"inserted": 2}
    summary = feedd.load("shop,sku,price\nnorth,A,1\nsouth,A,3\nwest,A,4\n", status=EXIT_REJECTS)
    assert counts(summary) == {"unchanged": 1, "updated": 1, "rejected": 1}
    assert (db.table("north"), db.table("south")) == ([("north", "A", 1)], [("south", "A", 3)])


def add_trigger(db, timing, body):
    db.execute(f"""CREATE FUNCTION react() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} END $$;
                   CREATE TRIGGER react {timing} INSERT OR UPDATE ON product
                       FOR EACH ROW EXECUTE FUNCTION react()""")


@pytest.mark.parametrize("timing", ["BEFORE", "AFTER"])
def test_trigger_fires_once_for_each_real_change(feedd, db, product, timing):
    db.execute("CREATE TABLE audit (event text)")
    add_trigger(db, timing, "INSERT INTO audit VALUES (TG_OP || ' ' || NEW.sku); RETURN NEW;")
    feedd.load("sku,price\nA,1\nB,1\n")
    feedd.load("sku,price\nA,1\nB,2\nC,1\nD,-1\n", status=EXIT_REJECTS)
    assert db.table("audit") == [("INSERT A",), ("INSERT B",), ("INSERT C",), ("UPDATE B",)]


def test_trigger_that_raises_rejects_its_row(feedd, db, product):
    add_trigger(db, "BEFORE", "IF NEW.price > 100 THEN RAISE 'too dear'; END IF; RETURN NEW;")
    summary = feedd.load("sku,price\nA,1\nB,101\nC,3\n", status=EXIT_REJECTS)
    [reject] = feedd.rejects(summary["run"])
    assert reject["line"] == 3 and "too dear" in reject["error"]
    assert db.table() == [("A", 1), ("C", 3)]


def test_row_swallowed_by_a_trigger_is_still_accounted_for(feedd, db, product):
    add_trigger(db, "BEFORE", "IF NEW.sku = 'B' THEN RETURN NULL; END IF; RETURN NEW;")
    assert counts(feedd.load("sku,price\nA,1\nB,2\n"))["inserted"] == 1
    assert db.table() == [("A", 1)]


def test_row_level_security(feedd, db, product):
    role, url = db.create_role()
    db.execute(f"""GRANT SELECT, INSERT, UPDATE ON product TO {role};
                   ALTER TABLE product ENABLE ROW LEVEL SECURITY;
                   CREATE POLICY own ON product USING (sku LIKE 'own%')""")
    feedd.configure(top={"database": url})
    assert counts(feedd.load("sku,price\nown1,1\nown2,2\n")) == {"inserted": 2}
    summary = feedd.load("sku,price\nown1,1\nown2,3\nforeign,4\n", status=EXIT_REJECTS)
    assert counts(summary) == {"unchanged": 1, "updated": 1, "rejected": 1}
    assert db.table() == [("own1", 1), ("own2", 3)]


def test_role_that_may_only_select_insert_and_update(feedd, db, product):
    role, url = db.create_role()
    db.execute(f"GRANT SELECT, INSERT, UPDATE ON product TO {role}")
    feedd.configure(top={"database": url})
    feedd.load("sku,price\nA,1\n")
    assert counts(feedd.load("sku,price\nA,2\nB,3\n")) == {"updated": 1, "inserted": 1}
    assert db.table() == [("A", 2), ("B", 3)]
