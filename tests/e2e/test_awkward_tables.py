"""Tables whose names, policies, triggers or types could lead an import astray in silence."""
from harness.feedd import EXIT_REJECTS, EXIT_USAGE, counts, csv_text


def test_the_ledger_is_never_taken_for_a_table_of_the_same_name(feedd, db):
    db.execute(f"ALTER DATABASE {db.name} SET search_path = feedd, public")
    db.execute("CREATE TABLE public.run (id bigint PRIMARY KEY, status text)")
    feedd.configure(table="run")
    assert counts(feedd.load("id,status\n1,hello\n")) == {"inserted": 1}
    assert db.table("public.run") == [(1, "hello")]
    feedd.producer("--table=feedd.run", "--file=product.csv", status=EXIT_USAGE)


def test_an_update_that_a_policy_hides_is_rejected(feedd, db, product):
    role, url = db.create_role()
    db.execute(f"""
        INSERT INTO product VALUES ('A', 1), ('B', 1), ('C', 1);
        GRANT SELECT, INSERT, UPDATE ON product TO {role};
        ALTER TABLE product ENABLE ROW LEVEL SECURITY;
        CREATE POLICY sees ON product FOR SELECT USING (true);
        CREATE POLICY writes ON product FOR UPDATE USING (sku <> 'A')""")
    feedd.configure(top={"database": url})
    summary = feedd.load("sku,price\nA,2\nB,2\nC,1\n", status=EXIT_REJECTS)
    assert counts(summary) == {"rejected": 1, "updated": 1, "unchanged": 1}


def test_an_update_that_a_trigger_drops_is_skipped(feedd, db, product):
    db.execute("""
        INSERT INTO product VALUES ('A', 1), ('B', 1);
        CREATE FUNCTION drop_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER drop_it BEFORE UPDATE ON product FOR EACH ROW EXECUTE FUNCTION drop_it()""")
    assert counts(feedd.load("sku,price\nA,2\nB,1\n")) == {"skipped": 1, "unchanged": 1}


def test_a_statement_timeout_does_not_stop_a_slow_chunk(feedd, db, product):
    db.execute(f"""
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_sleep(3); RETURN NEW; END';
        CREATE TRIGGER dawdle BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION dawdle();
        ALTER DATABASE {db.name} SET statement_timeout = '2s'""")
    assert counts(feedd.load("sku,price\nA,1\n")) == {"inserted": 1}


def test_dates_and_zones_in_ranges_are_not_guessed(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, offer tstzrange)")
    feedd.configure(timezone="UTC+2")
    summary = feedd.load('sku,offer\nA,"[2024-01-31 12:00,)"\nB,"[01/02/03,)"\n', status=EXIT_REJECTS)
    assert db.table(columns="sku, lower(offer)::text") == [("A", "2024-01-31 10:00:00+00")]
    assert "year" in feedd.rejects(summary["run"])[0]["error"]


def test_check_finds_a_sequence_that_the_role_may_not_use(feedd, db):
    role, url = db.create_role()
    db.execute(f"CREATE TABLE product (id serial, sku text UNIQUE); GRANT ALL ON product TO {role}")
    feedd.configure(top={"database": url})
    assert "GRANT USAGE ON SEQUENCE product_id_seq" in feedd.ctl("check", status=EXIT_USAGE).stderr


def test_a_dry_run_copes_with_a_thousand_columns_and_asks_domains(feedd, db):
    names = [f"c{index}" for index in range(1000)]
    db.execute(f"""CREATE DOMAIN positive AS int CHECK (value > 0);
        CREATE TABLE product (sku positive PRIMARY KEY, {" smallint, ".join(names)} smallint)""")
    feed = csv_text(["sku", *names], [1] * 1001, [-1] * 1001)
    assert counts(feedd.load(feed, "--dry-run", status=EXIT_REJECTS)) == {"inserted": 1, "rejected": 1}
