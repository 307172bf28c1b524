"""Tables and servers that use PostgreSQL's rarer features."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, counts, priced

DELETE_ANY = {"missing": "delete", "max_missing": "100%"}


@pytest.fixture(autouse=True)
def direct(feedd):
    feedd.direct = True


@pytest.fixture
def version_18(db):
    if db.connection.server_version < 180000:
        pytest.skip("needs PostgreSQL 18; see make test-newest")


def add_trigger(db, when, body, name="act", table="product"):
    db.execute(f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} END $$;
                   CREATE TRIGGER {name} {when} ON {table} FOR EACH ROW EXECUTE FUNCTION {name}()""")


def dry_run(feedd, feed, status=0):
    summary = feedd.load(feed, "--dry-run", status=status)
    return summary["inserted"], summary["rejected"]


# Inheritance

INTO_HEIR = "INSERT INTO heir VALUES (NEW.*);"
HEIR = "CREATE TABLE heir (PRIMARY KEY (sku)) INHERITS (product)"


@pytest.mark.parametrize("before, after", [
    (f"{INTO_HEIR} RETURN NULL;", None),
    ("EXECUTE format('INSERT INTO %I SELECT $1.*', 'he' || 'ir') USING NEW; RETURN NULL;", None),
    (f"{INTO_HEIR} RETURN NEW;", "DELETE FROM ONLY product WHERE sku = NEW.sku; RETURN NULL;"),
])
def test_parent_that_routes_its_inserts_is_refused(feedd, db, product, before, after):
    db.execute(HEIR)
    add_trigger(db, "BEFORE INSERT", before)
    if after:
        add_trigger(db, "AFTER INSERT", after, name="tidy")
    feedd.write(priced(2))
    for program in feedd.ctl("check", status=EXIT_USAGE), feedd.run_to_end("--all", status=EXIT_USAGE):
        assert "trigger act sends the new rows of table public.product to tables that inherit" in program.stderr
    assert db.table() == []
    feedd.configure(table="heir")
    assert counts(feedd.load(priced(2))) == {"inserted": 2}


def test_parent_that_creates_its_heirs_is_refused_before_the_first(feedd, db, product):
    add_trigger(db, "BEFORE INSERT", f"CREATE TABLE IF NOT EXISTS heir () INHERITS (product); {INTO_HEIR} RETURN NULL;")
    assert "inherit from it" in feedd.ctl("check", status=EXIT_USAGE).stderr


@pytest.mark.parametrize("when, body", [
    ("AFTER INSERT", f"{INTO_HEIR} RETURN NULL;"),
    ("BEFORE INSERT", "IF NEW.price > 9 THEN RETURN NULL; END IF; RETURN NEW;"),
])
def test_parent_that_keeps_its_rows_is_imported(feedd, db, product, when, body):
    db.execute(HEIR)
    add_trigger(db, when, body)
    assert counts(feedd.load(priced(2))) == {"inserted": 2}
    assert counts(feedd.load(priced(2, price=2))) == {"updated": 2}


# Collations

def test_check_is_tested_in_the_columns_collation(feedd, db):
    db.execute("""CREATE COLLATION natural_order (provider = icu, locale = 'en-u-kn');
                  CREATE TABLE product (sku text PRIMARY KEY, size text COLLATE natural_order CHECK (size < '10'))""")
    feed = "sku,size\nA,9\nB,11\nC,2\nD,011\n"
    assert dry_run(feedd, feed, EXIT_REJECTS) == (2, 2)
    assert counts(feedd.load(feed, status=EXIT_REJECTS)) == {"inserted": 2, "rejected": 2}
    assert db.table() == [("A", "9"), ("C", "2")]


def test_foreign_key_is_tested_in_its_parents_collation(feedd, db):
    db.execute("""CREATE TABLE brand (name text COLLATE "C" PRIMARY KEY); INSERT INTO brand VALUES ('x');
                  CREATE TABLE product (sku text PRIMARY KEY, brand text COLLATE "POSIX" REFERENCES brand)""")
    assert dry_run(feedd, "sku,brand\nA,x\nB,y\n", EXIT_REJECTS) == (1, 1)


# PostgreSQL 18

def test_constraints_that_are_not_enforced_reject_and_protect_nothing(feedd, db, version_18):
    db.execute("""CREATE TABLE brand (name text PRIMARY KEY);
                  CREATE TABLE product (sku text PRIMARY KEY, price int CHECK (price > 0) NOT ENFORCED,
                                        brand text REFERENCES brand NOT ENFORCED);
                  CREATE TABLE bid (sku text REFERENCES product NOT ENFORCED); INSERT INTO bid VALUES ('A')""")
    feedd.configure(**DELETE_ANY)
    feed = "sku,price,brand\nB,1,x\nA,-1,\n"
    assert dry_run(feedd, feed) == (2, 0)
    assert counts(feedd.load(feed)) == {"inserted": 2}
    feedd.load("sku,price,brand\nB,1,x\n")
    assert db.table(columns="sku") == [("B",)]


def test_period_of_a_foreign_key_only_has_to_be_covered(feedd, db, version_18):
    db.execute("""CREATE TABLE contract (id int4range, valid int4range, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
                  INSERT INTO contract VALUES ('[1,2)', '[0,10)'), ('[1,2)', '[10,20)');
                  CREATE TABLE product (sku text PRIMARY KEY, id int4range, valid int4range,
                                        FOREIGN KEY (id, PERIOD valid) REFERENCES contract (id, PERIOD valid))""")
    feed = 'sku;id;valid\nA;[1,2);[2,3)\nB;[1,2);[5,15)\nC;[1,2);[15,25)\nD;[2,3);[2,3)\n'
    assert dry_run(feedd, feed, EXIT_REJECTS) == (2, 2)
    assert counts(feedd.load(feed, status=EXIT_REJECTS)) == {"inserted": 2, "rejected": 2}
    assert db.table(columns="sku") == [("A",), ("B",)]


def test_row_whose_period_is_referred_to_is_protected(feedd, db, version_18):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, id int4range, valid int4range,
                                        UNIQUE (id, valid WITHOUT OVERLAPS));
                  INSERT INTO product VALUES ('A', '[1,2)', '[0,10)'), ('B', '[1,2)', '[10,20)');
                  CREATE TABLE bid (id int4range, valid int4range,
                                    FOREIGN KEY (id, PERIOD valid) REFERENCES product (id, PERIOD valid));
                  INSERT INTO bid VALUES ('[1,2)', '[2,3)')""")
    feedd.configure(**DELETE_ANY)
    assert feedd.load("sku\nC\n")["protected"] == 1
    assert db.table(columns="sku") == [("A",), ("C",)]


# Deferred constraints

AUDIT = """CREATE TABLE audit (sku text REFERENCES product INITIALLY DEFERRED,
                               price int REFERENCES allowed INITIALLY DEFERRED)"""


@pytest.mark.parametrize("chunk_size", [3, 100])
def test_trigger_may_rely_on_a_deferred_key_and_a_bad_row_costs_only_itself(feedd, db, product, chunk_size):
    db.execute(f"CREATE TABLE allowed (price int PRIMARY KEY); INSERT INTO allowed VALUES (1); {AUDIT}")
    add_trigger(db, "BEFORE INSERT", "INSERT INTO audit VALUES (NEW.sku, NEW.price); RETURN NEW;")
    feedd.configure(chunk_size=chunk_size)
    summary = feedd.load("sku,price\nA,1\nB,2\nC,1\nD,-1\nE,1\nF,1\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 4, "rejected": 2}
    assert db.table("audit") == db.table() == [(sku, 1) for sku in "ACEF"]


def test_constraint_that_is_only_deferrable_stays_immediate(feedd, db, product):
    db.execute("""CREATE TABLE bid (sku text REFERENCES product INITIALLY DEFERRED);
                  CREATE TABLE seen (price int UNIQUE DEFERRABLE)""")
    add_trigger(db, "AFTER INSERT", """INSERT INTO seen VALUES (NEW.price); RETURN NULL;
                                       EXCEPTION WHEN unique_violation THEN RETURN NULL;""")
    summary = feedd.load("sku,price\nA,1\nB,-1\nC,1\nD,1\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 3, "rejected": 1}


def test_deferrable_constraint_may_be_dropped_between_chunks(feedd, db, product):
    db.execute("""CREATE TABLE bid (sku text REFERENCES product INITIALLY DEFERRED);
                  CREATE TABLE seen (price int UNIQUE DEFERRABLE)""")
    add_trigger(db, "AFTER INSERT", "RETURN NULL;")
    feedd.direct = False
    feedd.configure(chunk_size=1)
    run = feedd.publish(priced(2))
    first, second = feedd.broker.take_all()
    feedd.start_consumers(1)
    feedd.broker.publish(first)
    db.await_rows(1)
    db.execute("DROP TABLE seen")
    feedd.broker.publish(second)
    assert counts(feedd.await_end(run)) == {"inserted": 2}
    assert "does not exist" not in feedd.consumers[0].stderr


def test_created_parent_that_breaks_a_deferred_key_costs_only_its_row(feedd, db):
    db.execute("""CREATE TABLE allowed (name text PRIMARY KEY); INSERT INTO allowed VALUES ('x');
                  CREATE TABLE brand (id serial PRIMARY KEY, name text UNIQUE REFERENCES allowed INITIALLY DEFERRED);
                  CREATE TABLE product (sku text PRIMARY KEY, brand_id int REFERENCES brand)""")
    feedd.configure(columns={"sku": "sku", "brand_id": {
        "from": "brand", "lookup": {"table": "brand", "by": "name", "create": True}}})
    assert counts(feedd.load("sku,brand\nA,x\nB,y\n", status=EXIT_REJECTS)) == {"inserted": 1, "rejected": 1}


def test_trigger_of_a_removal_may_rely_on_a_deferred_key(feedd, db, product):
    db.execute("""INSERT INTO product VALUES ('gone', 1), ('needed', 2);
                  CREATE TABLE grave (sku text PRIMARY KEY);
                  CREATE TABLE note (sku text REFERENCES grave INITIALLY DEFERRED)""")
    add_trigger(db, "AFTER DELETE", """INSERT INTO note VALUES (OLD.sku);
                                       INSERT INTO grave SELECT OLD.sku WHERE OLD.price = 1; RETURN NULL;""")
    feedd.configure(**DELETE_ANY)
    assert feedd.load("sku,price\nA,1\n")["protected"] == 1
    assert (db.table("note"), db.table(columns="sku")) == ([("gone",)], [("A",), ("needed",)])


# Ids

@pytest.mark.parametrize("table, kind, last", [
    ("product", "integer", 2**31 - 1), ("product", "smallint", 2**15 - 1), ("log", "integer", 2**31 - 1)])
def test_exhausted_id_is_no_rows_fault(feedd, db, product, table, kind, last):
    db.execute(f"""CREATE TABLE log (sku text, run bigint, changed_at timestamptz, change text);
                   CREATE SEQUENCE ids START {last}; ALTER TABLE {table} ADD id {kind} DEFAULT nextval('ids')""")
    feedd.configure(key=["sku"], history={"table": "log"})
    summary = feedd.load(priced(3), status=EXIT_FAILED)
    assert summary["rejected"] == 0
    assert f"column id of table {table} ({kind}) has run out of ids" in summary["error"]


def test_rows_own_overflow_is_not_blamed_on_another_tables_id(feedd, db, product):
    db.execute("""CREATE SEQUENCE ids START 3000000000; SELECT nextval('ids');
                  CREATE TABLE other (id int DEFAULT nextval('ids'));
                  ALTER TABLE product ADD cents int GENERATED ALWAYS AS (price::bigint * 100) STORED""")
    assert counts(feedd.load("sku,price\nA,1\nB,2000000000\n", status=EXIT_REJECTS)) == {"inserted": 1, "rejected": 1}


# Backslashes

def test_standard_conforming_strings_may_be_off(feedd, db):
    db.execute(f"""ALTER DATABASE {db.name} SET standard_conforming_strings = off;
                   CREATE TABLE product (id serial PRIMARY KEY, sku text, name text NOT NULL,
                                         path text CHECK (path <> E'a\\\\b'))""")
    add_trigger(db, "BEFORE INSERT", "NEW.name := NEW.sku; RETURN NEW;")
    feedd.configure(key=["id"], history={"table": "log"}, **DELETE_ANY)
    summary = feedd.load("id,sku,path\n7,A\\,c\\d\n8,B,a\\b\n9,C,\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 2, "rejected": 1}
    feedd.load("id,sku,path\n7,A\\,e\\\n")
    assert db.table() == [(7, "A\\", "A\\", "e\\")]
    assert db.value("SELECT nextval('product_id_seq')") == 10
    for command in "check", "status", "prune":
        feedd.ctl(command)


# History

@pytest.mark.parametrize("name", ['"shop.v2".product', "shop.v2.product"])
def test_history_goes_beside_a_table_whose_schema_has_a_dot(feedd, db, name):
    db.execute('CREATE SCHEMA "shop.v2"; CREATE TABLE "shop.v2".product (sku text PRIMARY KEY, price int)')
    feedd.configure(table=name, history={"table": "log"})
    feedd.load(priced(1))
    feedd.load(priced(1, price=2))
    assert db.table('"shop.v2".log', "change, new_price") == [("insert", 1), ("update", 2)]


def share_history(feedd, db, stock_columns, **history):
    db.execute(f"CREATE TABLE stock ({stock_columns})")
    feedd.configure_resources({name: {"history": {"table": "log", **history}} for name in ("product", "stock")})


def test_resources_with_different_columns_share_a_history_table(feedd, db, product):
    share_history(feedd, db, "ean bigint PRIMARY KEY, amount int")
    feedd.ctl("check")
    feedd.write("sku,price\nA,1\n")
    feedd.write("ean,amount\n40,2\n", "stock.csv")
    feedd.run_to_end("--all")
    feedd.ctl("check")
    assert db.table("log", "sku, new_price, ean, new_amount") == [("A", 1, None, None), (None, None, 40, 2)]


def test_check_foresees_two_types_for_one_column_of_history(feedd, db, product):
    share_history(feedd, db, "sku text PRIMARY KEY, price text", columns=["price"])
    assert "old_price of table public.log would be text for this resource and integer for another" in \
        feedd.ctl("check", status=EXIT_USAGE).stderr


@pytest.mark.parametrize("narrow", ["integer", "numeric(9,2)"])
def test_shared_history_rounds_no_value(feedd, db, narrow):
    db.execute(f"CREATE TABLE product (sku text PRIMARY KEY, price {narrow})")
    share_history(feedd, db, "sku text PRIMARY KEY, price numeric(9,4)")
    feedd.load(priced(1))
    feedd.write(priced(1, price="0.0625"), "stock.csv")
    refused = feedd.run_to_end("--resource=stock", status=EXIT_USAGE)
    assert "cannot keep all values of type numeric(9,4)" in refused.stderr
    db.execute("ALTER TABLE log ALTER old_price TYPE numeric, ALTER new_price TYPE numeric")
    assert counts(feedd.load(priced(1, price="0.0625"), resource="stock")) == {"inserted": 1}


def test_table_that_is_no_history_table_gets_no_columns(feedd, db, product):
    db.execute("CREATE TABLE log (line text)")
    feedd.configure(history={"table": "log"})
    feedd.write(priced(1))
    assert '"run"' in feedd.run_to_end("--all", status=EXIT_USAGE).stderr
    assert len(db.execute("TABLE log").description) == 1
