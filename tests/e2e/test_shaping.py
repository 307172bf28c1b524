"""map, extract, split, where, fill_down and empty = "keep"."""
import random

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, counts, csv_text


def one_column(feedd, db, column_type, **settings):
    db.execute(f"CREATE TABLE product (sku int PRIMARY KEY, value {column_type})")
    feedd.configure(columns={"sku": "sku", "value": {"from": "value", **settings}})


def feed_of(*values):
    return csv_text(["sku", "value"], *enumerate(values))


def stored(db):
    return [value for _, value in db.table(columns="sku, value::text")]


def test_map_ignores_case_unless_it_matters(feedd, db):
    one_column(feedd, db, "text", map=(["In Stock", "yes"], ["m", "metre"], ["M", "medium"], ["n/a", ""]))
    feedd.load(feed_of("IN STOCK", "m", "M", "N/A", "other"))
    assert stored(db) == ["yes", "metre", "medium", None, "other"]


def test_a_mapped_number_is_not_read_by_the_suppliers_decimal_mark(feedd, db):
    one_column(feedd, db, "numeric", map=(["few", "1.500"],))
    feedd.load(feed_of("few", "4,20", "1.500"))
    assert stored(db) == ["1.500", "4.20", "1500"]


def test_extract_takes_the_group_and_rejects_what_does_not_match(feedd, db):
    one_column(feedd, db, "numeric", extract="^([0-9.,]+) *kg")
    summary = feedd.load(feed_of("4,5 kg", "1.234 kg", "", "heavy"), status=EXIT_REJECTS)
    assert stored(db) == ["4.5", "1234", None]
    [reject] = feedd.rejects(summary["run"])
    assert reject["row"]["value"] == "heavy" and "extract" in reject["error"]


@pytest.mark.parametrize("column_type, text, expected", [
    ("text[]", 'a| b c ||"d",e|NULL|\\', r'{a,"b c","\"d\",e","NULL","\\"}'),
    ("text[]", '["a|b", null, "\\u0001"]', "{a,b,NULL,\x01}"),
    ("jsonb", 'a|"b"', r'["a", "\"b\""]'),
    ("int[]", "1| 2 000 |-3", "{1,2000,-3}"),
    ("numeric[]", "4,20|1.234|0,00005|-10000|0", "{4.20,1234,0.00005,-10000,0}"),
    ("numeric(6,1)[]", "4,25|7", "{4.3,7.0}"),
    ("float8[]", "0,1|1e20", "{0.1,1e+20}"),
    ("bool[]", "ja|no", "{t,f}"),
    ("date[]", "03/04/2000|20/07/1999", "{2000-04-03,1999-07-20}"),
    ("timestamptz[]", "1999-12-31 23:30:00.5+02:00", '{"1999-12-31 21:30:00.5+00"}'),
    ("time[]", "9:30 PM|10:00", "{21:30:00,10:00:00}"),
    ("inet[]", "10.0.0.1|::1", "{10.0.0.1,::1}"),
])
def test_split_converts_each_item_and_an_unchanged_list_is_not_sent(feedd, db, column_type, text, expected):
    one_column(feedd, db, column_type, split="|")
    feedd.load(feed_of(text))
    assert stored(db) == [expected]
    assert feedd.load(feed_of(text))["sent"] == 0


def test_an_array_without_split_takes_json_or_its_own_spelling(feedd, db):
    one_column(feedd, db, "numeric[]")
    summary = feedd.load(feed_of("[1.234, 5]", "{1,2}", "1|2", '["x"]'), status=EXIT_REJECTS)
    assert stored(db) == ["{1.234,5}", "{1,2}"]
    first, second = feedd.rejects(summary["run"])
    assert "split" in first["error"] and "not a number" in second["error"]


@pytest.mark.parametrize("settings, word", [({"split": "|"}, "array"), ({"extract": "("}, "parenthesis"),
                                            ({"map": ["a", "b"]}, "pairs")])
def test_a_setting_that_cannot_work_is_named(feedd, db, settings, word):
    one_column(feedd, db, "text", **settings)
    feedd.write(feed_of("a"))
    assert word in feedd.producer("--resource=product", status=EXIT_USAGE).stderr


def test_where_skips_records_before_they_can_overrule_others(feedd, db, product):
    feedd.configure(where=({"from": "type", "values": ["simple", "virtual"]},
                           {"from": "sku", "present": True}, {"from": "price", "not_values": ["0"]}))
    summary = feedd.load("sku,price,Type\nA,1,Simple\nA,2,bundle\n,3,simple\nB,0,simple\nC,x,bundle\n"
                         "D,4,virtual\n")
    assert (counts(summary), summary["unmatched_fields"]) == ({"inserted": 2, "skipped": 4}, [])
    assert db.table() == [("A", 1), ("D", 4)]
    assert "where" in feedd.load("sku,price\nA,5\n", status=EXIT_FAILED)["error"]


def test_fill_down_never_passes_a_value_to_the_next_product(feedd, db):
    db.execute("CREATE TABLE product (sku int PRIMARY KEY, handle text, vendor text)")
    feedd.configure(fill_down=["handle", "vendor"])
    feed = "sku,handle,vendor\n1,hat,Acme\n2,hat,\n3,,\n4,cap,\n5,cap,\n6,bag,Broken,\"row\"\n7,bag,\n"
    assert counts(feedd.load(feed, "--offset=1", status=EXIT_REJECTS)) == {"inserted": 4, "rejected": 2}
    assert db.table() == [(2, "hat", "Acme"), (3, "hat", "Acme"), (4, "cap", None), (5, "cap", None)]


@pytest.mark.parametrize("key_type", ["text", "citext"])
def test_keep_equals_applying_the_rows_one_by_one(feedd, db, key_type):
    db.execute(f"""CREATE EXTENSION citext;
        CREATE TABLE product (sku {key_type} PRIMARY KEY, a int, b int DEFAULT 7, c text)""")
    feedd.configure(empty="keep", chunk_size=7)
    dice, model = random.Random(4), {}
    for _ in range(3):
        rows = [[f"{dice.choice('kK' if key_type == 'citext' else 'k')}{dice.randrange(40):02}",
                 *(dice.choice(["", "", dice.randrange(100)]) for _ in range(3))] for _ in range(100)]
        for sku, *values in rows:
            old = model.get(sku.lower(), [None, 7, None])
            model[sku.lower()] = [kept if value == "" else value for kept, value in zip(old, values)]
        counts(feedd.load(csv_text(["sku", "a", "b", "c"], *rows)))
        assert {sku: values for sku, *values in db.table(columns="lower(sku), a, b, c::int")} == model
    assert set(counts(feedd.load(csv_text(["sku", "a", "b", "c"], *rows)))) == {"unchanged", "superseded"}


def test_a_number_in_a_json_list_may_be_mapped_to_a_word(feedd, db):
    one_column(feedd, db, "jsonb", split="|", map=(["1", "red"],))
    feedd.load(feed_of("[1, 2]"))
    assert stored(db) == ['["red", 2]']
