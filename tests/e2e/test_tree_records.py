"""Records of JSON and XML feeds that lie in several places, or within each other."""
import json
import re

import pytest

from harness.feedd import EXIT_REJECTS, counts
from harness.trees import load, reasons, refusal

pytestmark = pytest.mark.usefixtures("product")
BOTH_WAYS = pytest.mark.parametrize("columns", [None, {"sku": "sku", "price": "price"}])


def element(name, sku, price=None, more=""):
    return f"<{name}><sku>{sku}</sku>{f'<price>{price}</price>' if price else ''}{more}</{name}>"


def warnings(feedd, feed, name):
    return feedd.producer("--all", "--direct", f"--file={feedd.write(feed, name)}").stderr


def shop(tools, garden):
    return f"<shop><tools>{tools}</tools><garden>{garden}</garden></shop>"


PRICED = "".join(element("Artikel", number, 1) for number in range(20))
UNPRICED = "".join(element("Artikel", number) for number in range(20))
LIST = [{"sku": str(number), "price": 1} for number in range(20)]
LAST = {"sku": "C", "price": 2}


@BOTH_WAYS
def test_records_elsewhere_fail_the_run_with_the_setting_that_takes_all(feedd, db, columns):
    last = element("Artikel", "C", 2)
    for name, feed in [
            ("feed.xml", shop(PRICED, last)),
            ("feed.xml", shop(PRICED, element("Artikel", "C"))),
            ("feed.xml", shop(UNPRICED, last).replace("Artikel", "item")),
            ("feed.xml", shop(PRICED, element("Buch", "C", 2))),
            ("feed.xml", "<r>" + PRICED.replace("</Artikel>", f"<parts>{last}</parts></Artikel>", 1) + "</r>"),
            ("feed.json", json.dumps({"tools": LIST, "garden": LAST})),
            ("feed.json", json.dumps({"a": {"list": [{"sku": n} for n in range(20)]}, "b": {"list": [LAST]}})),
            ("feed.json", json.dumps([{**LIST[0], "children": [LAST]}, *LIST[1:]]))]:
        db.execute("TRUNCATE product")
        feedd.configure(columns=columns)
        error = refusal(feedd, feed, name)
        feedd.configure(columns=columns, records=re.search(r'to "([^"]*)" for all', error)[1])
        assert counts(load(feedd, feed, name)) == {"inserted": 21}, feed


def test_a_chosen_path_tells_of_other_parents(feedd, db):
    feedd.configure(records="/shop/tools/Artikel")
    assert "/shop/garden/Artikel" in warnings(feedd, shop(PRICED, element("Artikel", "C", 2)), "feed.xml")
    assert len(db.table()) == 20


@pytest.mark.parametrize("records", ["/shop/*/item", "//item", "/shop//ITEM", "/shop/tools/item | //garden/*"])
def test_several_parents(feedd, db, records):
    feedd.configure(records=records)
    both = {"shop": {"tools": {"item": [{"sku": "A"}, {"sku": "B"}]}, "garden": {"item": LAST}}}
    for name, feed in [("feed.xml", shop(element("item", "A") + element("item", "B"), element("item", "C", 2))),
                       ("feed.json", json.dumps(both))]:
        db.execute("TRUNCATE product")
        load(feedd, feed, name)
        assert db.table() == [("A", None), ("B", None), ("C", 2)]
    assert "nothing at" in refusal(feedd, "<error><code>1</code><detail/></error>", "feed.xml")


def test_an_empty_parent_is_an_empty_list(feedd):
    for records, name, feed in [("/shop/*/item", "feed.xml", "<shop><tools/></shop>"),
                                ("/products/*", "feed.json", '{"products": {}}')]:
        feedd.configure(records=records)
        assert counts(load(feedd, feed, name)) == {}


@BOTH_WAYS
@pytest.mark.parametrize("records", [None, "//c"])
def test_records_within_records(feedd, db, columns, records):
    feedd.configure(columns=columns, records=records)
    inner = element("c", "A1", 2, element("c", "A2"))
    load(feedd, f"<r><c><sku>A</sku>{inner}<price>1</price></c>{element('c', 'B')}</r>", "feed.xml")
    assert db.table() == [("A", 1), ("A1", 2), ("A2", None), ("B", None)]


def test_a_bad_inner_record_costs_only_itself(feedd, db):
    feedd.configure(records="/|//children")
    feed = ('{"sku": "A", "children": [{"sku": "B", "price": NaN}, {"sku": "C", "price": 3}], "price": 1}\n'
            '{"sku": "D", "children": null}\n')
    summary = load(feedd, feed, "feed.jsonl", status=EXIT_REJECTS)
    assert db.table() == [("A", 1), ("C", 3), ("D", None)]
    assert "NaN" in reasons(feedd, summary)[1]


def test_a_subtree_shows_the_records_within_it(feedd, db):
    db.execute("ALTER TABLE product ADD parts jsonb")
    feedd.configure(records="//c")
    load(feedd, "<c><sku>A</sku><parts><c><parts><c><sku>C</sku></c></parts><sku>B</sku></c></parts></c>",
         "feed.xml")
    leaf = {"c": {"sku": "C"}}
    assert db.table(columns="sku, parts") == [("A", {"c": {"parts": leaf, "sku": "B"}}), ("B", leaf), ("C", None)]


@pytest.mark.parametrize("count", [2, 20_000])
def test_members_named_by_their_ids(feedd, db, count):
    members = {f"P{number}": {"sku": f"S{number}", "price": number} for number in range(count)}
    assert counts(load(feedd, json.dumps(members), "feed.json")) == {"inserted": count}
    feedd.configure(columns={"sku": "#key", "price": "price"})
    assert counts(load(feedd, json.dumps({"n": count, "all": members}), "feed.json")) == {"inserted": count}
    assert db.rows("SELECT sku FROM product WHERE price = 1 ORDER BY sku") == [("P1",), ("S1",)]


@pytest.mark.parametrize("name", ["feed.json", "feed.jsonl"])
def test_objects_one_after_another(feedd, db, name):
    feed = "\n".join(json.dumps(record, indent=1) for record in [LIST[0], LAST])
    load(feedd, feed, name)
    assert db.table() == [("0", 1), ("C", 2)]
    for broken, cause in [(feed[:-1], "cut short"), (feed + '"Warn', "cut short"), (feed + " 5\n", "malformed")]:
        assert cause in refusal(feedd, broken, name)


def test_a_second_document_is_not_overlooked(feedd):
    assert "second JSON document" in refusal(feedd, json.dumps({"items": LIST}, indent=1) + '{"error": 1}',
                                             "feed.json")
