"""JSON and JSON Lines feeds."""
import json
import random
import subprocess
from decimal import Decimal

import pytest

from harness.feedd import EXIT_REJECTS, counts
from harness.trees import correct, load, reasons, refusal

A, B = '{"sku": "A", "price": 1}', '{"sku": "B", "price": 2}'
PAST_THE_SURVEY = 20_000


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_records_are_found(feedd, db, product):
    for feed in [f"[{A}, {B}]",
                 f'\ufeff\r\n[{A},\r\n{B}]\r\n',
                 f"[{A}, {B}]".encode("utf-16"),
                 f'{{"brands": [{{"id": 1}}, {{"id": 2}}], "data": {{"list": [{A}, {B}]}}, "next": null}}',
                 f"{A}\r\n\r\n{B}"]:
        db.execute("TRUNCATE product")
        load(feedd, feed, "feed.json")
        assert db.table() == [("A", 1), ("B", 2)], feed


def test_json_lines_saved_otherwise(feedd, db, product):
    for feed in [f"{A}\r{B}\r", f"[{A},\n{B}]"]:
        db.execute("TRUNCATE product")
        load(feedd, feed, "feed.jsonl")
        assert db.table() == [("A", 1), ("B", 2)], feed


def test_doubt_about_the_records_asks_for_the_setting(feedd, db, product):
    rivals = f'{{"new": [{A}], "old": [{B}]}}'
    for feed in [rivals, f'{{"A": {A}, "B": {B}, "page": 1}}', f'{{"samples": [{A}], "products": []}}']:
        assert "set `records`" in refusal(feedd, feed, "feed.json")
    feedd.configure(records="/old")
    load(feedd, rivals, "feed.json")
    assert db.table() == [("B", 2)]
    assert '"/new"' in refusal(feedd, f'{{"new": [{A}]}}', "feed.json")


def test_an_empty_list_is_a_feed(feedd, product):
    for feed in ["[]", '{"total": 0, "errors": [], "products": []}']:
        assert counts(load(feedd, feed, "feed.json")) == {}


def test_paths_lists_and_subtrees(feedd, db):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, net numeric, tags text[], urls text[],
                                        cover text, colour text, prices jsonb)""")
    feedd.configure(columns={"sku": "sku", "net": "prices/net", "tags": "tags", "urls": "images/url",
                             "cover": "images[1]/url", "colour": "traits[name=Colour]/value",
                             "prices": "prices"})
    prices, tags = {"net": 4.5, "tiers": [{"from": 10}, None], "note": 'a "b"\n'}, ["x,y", '"', None]
    traits = [{"name": "Size", "value": "L"}, {"name": "Colour", "value": "red"}]
    load(feedd, json.dumps([
        {"sku": "A", "prices": prices, "tags": tags, "images": [{"url": "1"}, {"url": "2"}],
         "traits": traits},
        {"sku": "B", "prices": None, "tags": [], "images": [{"url": "3"}]},
    ]), "feed.json")
    assert db.table() == [("A", Decimal("4.5"), tags, ["1", "2"], "1", "red", prices),
                          ("B", None, [], ["3"], "3", None, None)]


def random_value(draw, depth):
    text = "".join(draw.choices('ab "\\/\n\té😀', k=draw.randrange(9)))
    if not depth or draw.random() < 0.3:
        return draw.choice([text, draw.randrange(-10**20, 10**20), True, False, None])
    members = [random_value(draw, depth - 1) for _ in range(draw.randrange(4))]
    return draw.choice([members, dict(zip(draw.sample(["a", "b", "", "a/b", '"'], 3), members))])


@pytest.mark.parametrize("name, write", [("feed.json", json.dumps), ("feed.jsonl", lines)])
def test_any_subtree_equals_its_jsonb(feedd, db, name, write):
    db.execute("CREATE TABLE product (sku int PRIMARY KEY, data jsonb)")
    draw = random.Random(1)
    records = [{"sku": sku, "data": [random_value(draw, 3)]} for sku in range(5000)]
    load(feedd, write(records), name)
    assert db.table() == [(record["sku"], record["data"]) for record in records]


def test_numbers_keep_every_digit(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price numeric, least bigint, data jsonb)")
    feedd.configure(decimal=",")
    long = "12345678901234567890123.1234567890123456789010"
    load(feedd, f"""[{{"sku": 9007199254740993, "price": {long}, "least": {-2**63}, "data": [{long}]}},
                     {{"sku": 1.50, "price": 1.234, "least": 1e3}}]""", "feed.json")
    assert db.table(columns="sku, price::text, least, data::text") == [
        ("1.50", "1.234", 1000, None), ("9007199254740993", long, -2**63, f"[{long}]")]


def test_a_bad_record_costs_only_itself(feedd, db, product):
    bad = {r'{"sku": "a\u0000b"}': "NUL", r'{"sku": "\ud83d\u0041"}': "surrogate",
           '{"sku": "\udc92"}': "encoding", '{"sku": "C", "price": 1, "price": 2}': "twice",
           '{"sku": "D", "Price": 1}': 'has "Price" but no "price"', "7": "not an object"}
    feed = "[" + ",\n".join([*bad, A, r'{"sku": "\\u0000", "unused": "\u0000"}']) + "]"
    summary = load(feedd, feed.encode(errors="surrogateescape"), "feed.json", status=EXIT_REJECTS)
    found = reasons(feedd, summary)
    assert [cause in found[line] for line, cause in enumerate(bad.values(), 1)] == [True] * len(bad), found
    assert dict(db.table()) == {"A": 1, r"\u0000": None}


def test_a_broken_file_changes_nothing(feedd, product):
    load(feedd, '[{"sku": "A", "price": 9}]', "feed.json")
    for feed, cause in [(f"[{A}, {B}", "cut short"), (f'[{A}, {{"sku": "B", "price": 2', "cut short"),
                        (f"[{A},\n{B} {B}]", "line 2: the JSON is malformed"), (f"[{A}]<br>", "malformed"),
                        ("<!DOCTYPE html><html>502</html>", "HTML"), ("", "empty"),
                        ('{"error": "Unauthorized", "details": []}', "error, details")]:
        assert cause in refusal(feedd, feed, "feed.json"), feed
    for feed, cause in [(f'{A}\n{{"sku": "B', "cut short"), ("<html>502</html>", "HTML"), ("\n", "empty")]:
        assert cause in refusal(feedd, feed, "feed.jsonl"), feed


def test_a_bad_line_is_one_reject(feedd, db, product):
    bad = ['{"sku": "C", "price": ', '{"sku": "D', "oops", f"{A} {A}", f"[{A}]", '{"sku": "E",}']
    good = [f'{{"sku": "{number}"}}' for number in range(len(bad))]
    feed = "\n".join(line for pair in zip(good, bad) for line in pair)
    summary = load(feedd, feed, "feed.jsonl", status=EXIT_REJECTS)
    assert summary["read"] == 2 * len(bad)
    assert db.table() == [(str(number), None) for number in range(len(bad))]
    assert {2, 4, 6, 10, 12} <= reasons(feedd, summary).keys()


@pytest.mark.parametrize("columns", [None, {"sku": "sku", "price": "price"}])
def test_a_field_that_first_occurs_late_is_imported_from_a_pipe(feedd, db, product, columns):
    feedd.configure(columns=columns)
    feed = lines([*({"sku": f"P{number}"} for number in range(PAST_THE_SURVEY)), {"sku": "Z", "price": 5}])
    with subprocess.Popen(["cat", feedd.write(feed)], stdout=subprocess.PIPE) as pipe:
        [summary] = feedd.producer("--all", "--direct", "--json", "--file=-", stdin=pipe.stdout).json_lines
    assert counts(summary) == {"inserted": PAST_THE_SURVEY + 1}
    assert db.rows("SELECT * FROM product WHERE price IS NOT NULL") == [("Z", 5)]


def test_records_are_found_behind_a_long_head(feedd, db, product):
    records = [{"sku": f"P{number}", "price": 1, "text": "x" * 1000} for number in range(5000)]
    feed = json.dumps({"sku": "catalogue", "logo": "x" * 600_000, "products": records})
    assert counts(load(feedd, feed, "feed.json")) == {"inserted": len(records)}


def test_a_field_that_occurs_nowhere_fails_the_run(feedd, product):
    for path in ["prices/gross", "prices[2]/net"]:
        feedd.configure(columns={"sku": "sku", "price": path})
        assert f'no field "{path}"' in refusal(feedd, '[{"sku": "A", "prices": [{"net": 1}]}]', "feed.json")


def test_input_past_the_limits_is_refused(feedd, product):
    for value, cause in [("[" * 1_000_000, "deeper than 64"), ('"' + "x" * 9_000_000, "larger than 4 MB"),
                         (json.dumps(dict.fromkeys(range(20_000))), "16384 different paths")]:
        for name, start in [("feed.json", f"[{A},"), ("feed.jsonl", f"{A}\n")]:
            assert cause in refusal(feedd, f'{start}{{"sku": "B", "more": {value}}}', name)


def test_rejects_come_back_with_their_lists_and_subtrees(feedd, db):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, stock int, net numeric, tags text[],
                                        sizes numeric[], data jsonb, note jsonb)""")
    feedd.configure(columns={"net": "price/net",
                             **{name: name for name in ["sku", "stock", "tags", "sizes", "data", "note"]}})
    tags, data = ["=a", 'b,"c"\n.', None], {"a": [1, {"b": None}], "c": "é"}
    summary = load(feedd, json.dumps([{"sku": "A"}, {
        "sku": "007", "stock": "many", "price": {"net": -1.234}, "tags": tags, "sizes": [1.234, 2],
        "data": data, "note": "12"}]), "feed.json", status=EXIT_REJECTS)
    assert correct(feedd, summary, {"stock": 2}) == {"inserted": 1}
    assert db.table()[0] == ("007", 2, Decimal("-1.234"), tags, [Decimal("1.234"), 2], data, "12")


@pytest.mark.parametrize("feed", ['["A", "B"]', '[["sku", "price"], ["A", 1]]'])
def test_records_without_names_are_refused_as_such(feedd, product, feed):
    assert "no named fields" in refusal(feedd, feed, "feed.json")
