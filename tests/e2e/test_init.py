"""What `feeddctl init` prints imports the feed as it is, and loses nothing."""
import json
from datetime import date, datetime, timezone
from decimal import Decimal

import pytest

from harness.feedd import EXIT_FAILED, EXIT_USAGE, counts
from test_manifest import SETTINGS, SEVERAL_MEMBERS, each_entry
from test_real_feeds import FEEDS


def adopt(feedd, db, path, *arguments):
    """Create the table and import the feed, as the manual says. Return the block and the run's summary."""
    feedd.configure_resources({})
    block = feedd.ctl("init", path, *arguments).stdout
    if sql := feedd.ctl("init", path, "--sql", *arguments).stdout:
        assert sql in block
        db.execute(sql)
    feedd.write(block, "conf.d/new.conf")
    [summary] = feedd.producer("--all", "--direct", "--json").json_lines
    return block, summary


def types(db):
    return dict(db.rows("""SELECT attname, atttypid::regtype::text FROM pg_attribute
                           WHERE attrelid = 'product'::regclass AND attnum > 0"""))


def test_types_lose_nothing(feedd, db):
    path = feedd.write("Pos;SKU;Bar;Zeros;Net Price;Cost;Since;Day;Seen;order;Size;Größe;;a;a\n"
                       "1;17;4006381333931;007;1.234,50;5 €;20.07.2000;03/04/2000;2024-01-31T10:00+01:00;"
                       "yes;F;1;x;p;${q}\n"
                       "2;18;4006381333948;12;1.250;6 €;03.04.2000;04/05/2000;2024-02-01T10:00Z;no;T;2;;r;s\n")
    block, summary = adopt(feedd, db, path)
    assert 'key = ["sku"]' in block and "date_format" in block
    assert counts(summary) == {"inserted": 2}
    assert db.table()[0] == (1, "17", "4006381333931", "007", Decimal("1234.50"), "5 €", date(2000, 7, 20),
                             "03/04/2000", datetime(2024, 1, 31, 9, tzinfo=timezone.utc), True, "F", 1, "x", "p",
                             "${q}")
    assert db.value("SELECT net_price FROM product WHERE sku = '18'") == 1250


def test_json_is_flattened_down_to_its_lists(feedd, db):
    products = [{"id": 1, "size": {"w": 1.125, "h": None}, "tags": ["a"], "offers": [{"shop": "x"}]},
                {"id": 2, "size": {"w": 2, "h": 3}, "tags": [], "late": True}]
    block, _ = adopt(feedd, db, feedd.write(json.dumps({"products": products}), "product.json"))
    assert 'records = "/products"' in block
    assert db.table(columns="id, size_w, size_h, tags, offers, late") == [
        ("1", Decimal("1.125"), None, ["a"], [{"shop": "x"}], None), ("2", 2, 3, [], None, True)]
    assert len(types(db)) == 6


def test_xml_keeps_attributes_and_repeats(feedd, db):
    adopt(feedd, db, feedd.write("""<r><o id="01"><price cur="EUR">4.20</price><pic>a</pic><pic>b</pic>
        <param name="c">red</param><param name="d">big</param><text>a <b>b</b></text></o>
        <o id="02"><pic>c</pic></o></r>""", "product.xml"))
    assert types(db) == {"id": "text", "price": "numeric", "price_cur": "text", "pic": "text[]",
                         "param": "jsonb", "text": "text"}
    assert db.table(columns="id, pic, text") == [("01", ["a", "b"], "a <b>b</b>"), ("02", ["c"], None)]


def test_a_key_of_several_columns_leaves_out_quantities(feedd, db):
    block, summary = adopt(feedd, db, feedd.write("stock,sku,store\n1,A,x\n2,A,\n3,B,x\n"))
    assert 'key = ["sku", "store"]' in block and counts(summary) == {"inserted": 3}


def test_a_table_that_exists_gives_columns_and_key(feedd, db):
    db.execute('CREATE TABLE item (id serial PRIMARY KEY, sku text UNIQUE, "Unit Price" numeric)')
    block, _ = adopt(feedd, db, feedd.write("id,SKU,unit_price,colour\n9,A,1.5,red\n"), "--table=item")
    assert "CREATE TABLE" not in block and 'No column takes "colour"' in block
    assert db.table("item") == [(1, "A", Decimal("1.5"))]


def test_settings_reach_the_reader_and_the_block(feedd, db):
    path = feedd.write("sku,name\nA,Café\n".encode("latin1"))
    assert "encoding" in feedd.ctl("init", path).stderr
    adopt(feedd, db, path, "encoding=latin1")
    assert db.table() == [("A", "Café")]


def test_a_relative_glob_without_headers_works_from_another_folder(feedd, db):
    feedd.write("A,1\n", "product.1.csv")
    feedd.write("B,2\n", "product.2.csv")
    adopt(feedd, db, "product.*.csv", "header=false")
    assert db.table(columns="column_1, column_2") == [("A", 1), ("B", 2)]


def test_a_request_header_is_not_printed(feedd):
    block = feedd.ctl("init", feedd.write("sku\nA\n"), "headers=Authorization: Bearer s3cret").stdout
    assert "s3cret" not in block and 'headers = ["${FEED_HEADER}"]' in block


@pytest.mark.parametrize("arguments, status, words", [
    ([], EXIT_USAGE, "needs a file"), (["absent.csv"], EXIT_FAILED, "absent.csv"),
    (["product.csv", "encodng=x"], EXIT_USAGE, '"encoding"'),
])
def test_mistakes_are_named(feedd, arguments, status, words):
    assert words in feedd.ctl("init", *arguments, status=status).stderr


@each_entry(lambda entry: entry["natural_key"] != "-" and entry["path"] != SEVERAL_MEMBERS)
def test_real_feeds_import_with_what_it_prints(feedd, db, entry):
    settings = (f"{name}={value}" for name, value in SETTINGS.get(entry["path"], {}).items())
    _, summary = adopt(feedd, db, FEEDS / entry["path"], *settings)
    assert counts(summary)["inserted"] >= int(entry["distinct_keys"])
