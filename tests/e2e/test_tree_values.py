"""Values of JSON and XML feeds: null, line ends, NaN, conditions and the document's head."""
import json

import pytest

from harness.feedd import EXIT_REJECTS
from harness.trees import load, reasons, refusal


def test_nil_is_null(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price int, data jsonb, tag text[], more jsonb)")
    load(feedd, """<list xmlns:i="http://www.w3.org/2001/XMLSchema-instance">
        <p><sku>A</sku><price i:nil="true">0</price><data i:nil="1"/><tag i:nil="true"/></p>
        <p><sku>B</sku><price i:nil="false">2</price><tag>x</tag><tag i:nil="true"/>
           <more><a i:nil="true"/></more></p></list>""", "feed.xml")
    assert db.table() == [("A", None, None, None, None), ("B", 2, None, ["x", None], {"a": None})]


def test_line_ends_in_cdata(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, body text)")
    body = "ab\r\ncd\r" * 20_000 + "e"
    load(feedd, f"<list><item><sku>A</sku><body><![CDATA[{body}]]>&#13;f</body></item></list>", "feed.xml")
    assert db.table() == [("A", "ab\ncd\n" * 20_000 + "e\rf")]


@pytest.mark.parametrize("name, form, joint", [("feed.json", "[{}]", ",\n"), ("feed.jsonl", "{}", "\n")])
def test_nan_costs_only_its_row(feedd, db, product, name, form, joint):
    records = [{"sku": word, "price": float(word)} for word in ["NaN", "Infinity", "-Infinity"]]
    skus = [f'{number}": NaN, -Infinity\\' for number in range(10_000)]
    records += [{"sku": sku, "price": 1, "a": [float("-inf"), float("nan")] * 3} for sku in skus]
    summary = load(feedd, form.format(joint.join(map(json.dumps, records))), name, status=EXIT_REJECTS)
    assert {line: reason.split(",")[0] for line, reason in reasons(feedd, summary).items()} == {
        1: '"price" has NaN', 2: '"price" has Infinity', 3: '"price" has Infinity'}
    assert dict(db.table()) == dict.fromkeys(skus, 1)


def test_several_conditions_in_a_step(feedd, db):
    columns = {"a": "v[@n=Size][@u=cm]", "b": "v[@n='Size' and @u='in']", "c": "v[@n=Size][2]",
               "d": "v[@n=Salt and [x][y]]"}
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, a int, b int, c int, d int)")
    feedd.configure(columns={"sku": "@id", **columns})
    load(feedd, """<r><item id="A"><v n="Salt and [x][y]" u="cm">1</v><v n="Size" u="in">2</v>
                   <v n="Size" u="cm">3</v></item></r>""", "feed.xml")
    assert db.table() == [("A", 3, 2, 3, 1)]


def test_a_value_from_outside_the_records(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, currency text)")
    feedd.configure(columns={"sku": "sku", "currency": "/shop/head/unit[kind=money]/code"})
    head = "<head><unit><kind>size</kind><code>cm</code></unit><unit><kind>money</kind><code>EUR</code></unit></head>"
    items = "<item><sku>A</sku></item><item><sku>B</sku></item>"
    load(feedd, f"<shop>{head}{items}</shop>", "feed.xml")
    assert db.table() == [("A", "EUR"), ("B", "EUR")]
    load(feedd, json.dumps({"shop": {"items": [{"sku": sku, "text": "x" * 3_000_000} for sku in "AB"],
                                     "head": {"unit": [{"kind": "money", "code": "SEK"}]}}}), "feed.json")
    assert db.table() == [("A", "SEK"), ("B", "SEK")]
    assert "has 2 values" in refusal(feedd, f"<shop>{head}{head}{items}</shop>", "feed.xml")
    assert "no field" in refusal(feedd, f"<shop>{items}</shop>", "feed.xml")
