"""From the feed's fields to the table's columns."""
import pytest

from harness.feedd import counts


def test_fields_match_columns_ignoring_case_spaces_and_punctuation(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, unit_price integer, name_en_us text)")
    feedd.load("SKU,Unit Price,name.en-US\nA,1,Anvil\n")
    assert db.table() == [("A", 1, "Anvil")]


def test_unmatched_field_is_reported(feedd, db, product):
    feedd.write("sku,price,colour\nA,1,red\n")
    producer = feedd.run_to_end("--resource=product", "--json")
    assert "colour" in producer.stderr + producer.stdout
    assert db.table() == [("A", 1)]


def test_rename_constant_and_default(feedd, db):
    db.execute("CREATE TABLE product (sku text, shop int, currency text, note text, PRIMARY KEY (sku, shop))")
    feedd.configure(columns={
        "sku": "Article",
        "shop": {"value": "7"},
        "currency": {"from": "Money", "default": "EUR"},
    })
    feed = "Article,Money,note\nA,CHF,unmapped\nB,,unmapped\n"
    feedd.load(feed)
    assert db.table() == [("A", 7, "CHF", None), ("B", 7, "EUR", None)]
    assert counts(feedd.load(feed)) == {"unchanged": 2}


def test_one_field_fills_two_columns(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, number integer)")
    feedd.configure(columns={"sku": "id", "number": "id"})
    feedd.load("id\n007\n")
    assert db.table() == [("007", 7)]


@pytest.mark.parametrize("setting, price", [({"default": "5"}, 5), ({"optional": True}, None)])
def test_field_may_be_absent_with_a_default_or_when_optional(feedd, db, product, setting, price):
    feedd.configure(columns={"sku": "sku", "price": {"from": "price", **setting}})
    feedd.load("sku,other\nA,x\n")
    assert db.table() == [("A", price)]


def test_empty_value_becomes_null_or_the_default_of_a_not_null_column(feedd, db):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, note text DEFAULT 'unused',
                                        stock integer NOT NULL DEFAULT 2 + 3);
                  INSERT INTO product VALUES ('old', 'note', 1)""")
    feed = "sku,note,stock\nold,,\nnew,,\n"
    assert counts(feedd.load(feed)) == {"inserted": 1, "updated": 1}
    assert db.table() == [("new", None, 5), ("old", None, 5)]
    assert counts(feedd.load(feed)) == {"unchanged": 2}


def test_column_outside_the_feed_gets_its_default_once(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price integer, state text DEFAULT 'new')")
    feedd.load("sku,price\nA,1\n")
    db.execute("UPDATE product SET state = 'checked'")
    feedd.load("sku,price\nA,2\nB,2\n")
    assert db.table() == [("A", 2, "checked"), ("B", 2, "new")]


def test_empty_key_part_takes_its_default(feedd, db):
    db.execute("CREATE TABLE product (sku text, locale text, PRIMARY KEY (sku, locale))")
    feedd.configure(columns={"sku": "sku", "locale": {"from": "locale", "default": "en"}})
    assert counts(feedd.load("sku,locale\nA,\nA,en\n")) == {"inserted": 1, "superseded": 1}
    assert db.table() == [("A", "en")]


@pytest.mark.parametrize("feed", ["\ufeffsku,price\nA,1\n", '\ufeff"sku",price\r\nA,1\r\n', "price,sku\n1,A"],
                         ids=["byte-order mark", "mark, quotes and CRLF", "no final line break"])
def test_ways_to_write_a_csv(feedd, db, product, feed):
    feedd.load(feed)
    assert db.table() == [("A", 1)]
