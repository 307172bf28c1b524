"""Databases whose encoding is not UTF-8."""
import pytest

from harness.feedd import EXIT_REJECTS, counts
from harness.servers import run_sql


@pytest.fixture(autouse=True)
def direct(feedd):
    feedd.direct = True


def recreate(db, encoding, schema):
    db.connection.close()
    run_sql(db.server_url, f"DROP DATABASE {db.name}",
            f"CREATE DATABASE {db.name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
    db.connect()
    db.connection.set_client_encoding("UTF8")
    db.execute(schema)


def test_sql_ascii_pads_and_limits_by_bytes(feedd, db):
    recreate(db, "SQL_ASCII", "CREATE TABLE product (sku char(8) PRIMARY KEY, name varchar(5))")
    feedd.configure(missing="delete")
    feed = "sku,name\nGröße,süß\n" + "".join(f"P{index},x\n" for index in range(30))
    assert counts(feedd.load(feed)) == {"inserted": 31}
    assert counts(feedd.load(feed)) == {"unchanged": 31}
    summary = feedd.load(feed.replace("süß", "Größe"), status=EXIT_REJECTS)
    assert "7 bytes, where the column holds 5" in feedd.rejects(summary["run"])[0]["error"]
    assert db.table()[0] == ("Größe ", "süß")


def test_two_spellings_of_a_key_in_euc_jp_are_one_key(feedd, db):
    recreate(db, "EUC_JP", "CREATE TABLE product (sku text PRIMARY KEY, price int)")
    feedd.configure(missing="delete")
    others = "".join(f"P{index},0\n" for index in range(30))
    feed = f"sku,price\nA\uffe4,1\nA\u00a6,2\n{others}"
    assert counts(feedd.load(feed)) == {"inserted": 31, "superseded": 1}
    assert counts(feedd.load(feed)) == {"unchanged": 31, "superseded": 1}
    for spelling in "\uffe4\u00a6":
        assert counts(feedd.load(f"sku,price\nA{spelling},2\n{others}")) == {"unchanged": 31}
        assert db.table()[0] == ("A\uffe4", 2)


@pytest.mark.parametrize("encoding, key_type", [("LATIN1", "text"), ("LATIN1", "bpchar"), ("EUC_JP", "text")])
def test_a_key_that_the_encoding_lacks_costs_only_its_row(feedd, db, encoding, key_type):
    recreate(db, encoding, f"CREATE TABLE product (sku {key_type} PRIMARY KEY, ean text UNIQUE)")
    feedd.configure(key="sku")
    summary = feedd.load("sku,ean\nA,1\n😀,2\nB,😀\nC,3\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 2, "rejected": 2}


def test_a_key_that_the_encoding_lacks_does_not_fail_removals(feedd, db):
    recreate(db, "EUC_JP", "CREATE TABLE product (sku text PRIMARY KEY)")
    feedd.configure(missing="delete")
    assert counts(feedd.load("sku\nA\n😀\n", status=EXIT_REJECTS)) == {"inserted": 1, "rejected": 1}


@pytest.mark.parametrize("create", [False, True])
def test_a_lookup_value_that_the_encoding_lacks_costs_only_its_row(feedd, db, create):
    recreate(db, "LATIN1", """
        CREATE TABLE brand (id serial PRIMARY KEY, name text UNIQUE); INSERT INTO brand (name) VALUES ('Söhne');
        CREATE TABLE product (sku text PRIMARY KEY, brand_id int REFERENCES brand)""")
    lookup = {"table": "brand", "by": "name", "create": create}
    feedd.configure(columns={"sku": "sku", "brand_id": {"from": "brand", "lookup": lookup}})
    summary = feedd.load("sku,brand\nA,Söhne\nB,€uro\nC,Söhne\n", status=EXIT_REJECTS)
    assert db.table() == [("A", 1), ("C", 1)]
    [reject] = feedd.rejects(summary["run"])
    assert reject["row"]["sku"] == "B" and "LATIN1" in reject["error"]
