"""each: a row per nested item, part of a cell, ancestor or member of a column family."""
import csv
import json
import os
import random
import subprocess

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, counts, csv_text
from test_corrections import exported, saved
from test_real_feeds import FEEDS

VARIANTS = {"split": "configurable_variations", "by": "|", "as": "variant", "parts": ",", "pairs": "="}
OPTIONS = {"split": "variant", "by": ",", "as": "option", "parts": "=", "names": ["name", "value"]}
TAGS = {"split": "tags", "by": ","}
ITEMS = {"list": "items", "as": "item"}


@pytest.fixture
def explode(feedd, db):
    """Set up a table with a column for each field, of which the first `key` are its key."""
    def configure(each, *fields, key=2, types=None, **settings):
        names = [f"c{place}" for place in range(len(fields))]
        columns = ", ".join(f"{name} {(types or {}).get(place, 'text')}" for place, name in enumerate(names))
        db.execute(f"CREATE TABLE product ({columns}, PRIMARY KEY ({', '.join(names[:key])}))")
        feedd.direct = True
        feedd.configure(each=each, columns=dict(zip(names, fields)), **settings)
    return configure


def stored(db):
    return set(map(tuple, db.table()))


def test_a_split_keeps_positions_and_goes_through_the_broker(feedd, db, explode):
    explode(TAGS, "sku", "tags/#position", "tags", fill_down=["sku"], where={"from": "tags", "not_values": "x"})
    feedd.direct = False
    feedd.ctl("check")
    summary = feedd.load('sku,tags\nA,\n,"red, ,x, blue,"\nB,green\n')
    assert counts(summary) == {"inserted": 3, "skipped": 1}
    assert stored(db) == {("A", "1", "red"), ("A", "4", "blue"), ("B", "1", "green")}


def test_parallel_lists_never_shift(feedd, db, explode):
    explode({"split": ["images", "labels"], "by": "|", "as": ["image", "label"]}, "sku", "image", "label")
    summary = feedd.load("sku,images,labels\nA,a|b,|back\nB,c|d,side\nC,e,\nD,f,g,h\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 3, "rejected": 2}
    assert stored(db) == {("A", "a", None), ("A", "b", "back"), ("C", "e", None)}
    assert "equally long" in str(feedd.rejects(summary["run"])[0])


def test_corrected_rejects_are_rows_already(feedd, db, explode):
    explode({"split": "bundled", "by": ",", "as": "part", "parts": "/", "names": ["sku", "count"]},
            "sku", "part/sku", "part/count", types={2: "int"})
    [row] = exported(feedd, feedd.load('sku,bundled\nA,"x/1, y/2/3"\n', status=EXIT_REJECTS))
    assert row["part/count"] == "'2/3"  # without the apostrophe, a spreadsheet would read a date
    assert counts(feedd.load(saved([{**row, "part/count": 2}]))) == {"inserted": 1}
    assert stored(db) == {("A", "x", 1), ("A", "y", 2)}


def test_doubtful_pairs_are_rejected(feedd, db, explode):
    explode(VARIANTS, "variant/sku", "variant/size", key=1)
    feed = csv_text(["id", "configurable_variations"], [1, "sku=a,size=1,5|sku=b,size=S,size=M|size=x=y,sku=c"])
    assert counts(feedd.load(feed, status=EXIT_REJECTS)) == {"inserted": 1, "rejected": 2}
    assert stored(db) == {("c", "x=y")}


def test_ancestors(feedd, db, explode):
    explode((TAGS, {"ancestors": "tags", "by": ">", "as": "node"}), "node", "node/#name", "node/#parent", key=1)
    summary = feedd.load('sku,tags\nA,"Men > Tops > Tees, Men > Shoes >"\n')
    assert counts(summary) == {"inserted": 4, "superseded": 1}
    assert stored(db) == {("Men", "Men", None), ("Men > Tops", "Tops", "Men"), ("Men > Shoes", "Shoes", "Men"),
                          ("Men > Tops > Tees", "Tees", "Men > Tops")}


@pytest.mark.parametrize("by, cell, members", [
    (",", r"1\,2 m, 1\,5 m", ["1,2 m", "1,5 m"]),
    (", ", r"1\,2 m, a\, b", ["1,2 m", "a, b"]),
    (" > ", r"a \> b > c\ > d", ["a > b", "c\\", "d"]),
    (",", "\\,a,C:\\new,b\\", [",a", r"C:\new", "b\\"]),
    ("\\", r"a\\b", ["a", "b"]),
])
def test_an_escaped_separator_is_text(feedd, db, explode, by, cell, members):
    explode({"split": "tags", "by": by}, "sku", "tags")
    feedd.load(f'sku,tags\nA,"{cell}"\n')
    assert stored(db) == {("A", member) for member in members}


def test_each_step_takes_only_its_own_escapes(feedd, db, explode):
    explode((VARIANTS, OPTIONS), "option/name", "option/value", "variant/size")
    feedd.load('sku,configurable_variations\nA,"size=1\\,5\\|2\\=x|size=S"\n')
    assert stored(db) == {("size", "1,5|2=x", "1,5|2=x"), ("size", "S", "S")}


def test_an_escaped_separator_makes_no_ancestor(feedd, db, explode):
    explode({"ancestors": "category", "by": "/", "as": "n"}, "n", "n/#name", "n/#parent", key=1)
    feedd.load("sku,category\nA,Tools/Nuts\\/Bolts/M8\n")
    assert stored(db) == {("Tools", "Tools", None), (r"Tools/Nuts\/Bolts", "Nuts/Bolts", "Tools"),
                          (r"Tools/Nuts\/Bolts/M8", "M8", r"Tools/Nuts\/Bolts")}


def test_a_bad_json_cell_costs_only_its_record(feedd, db, explode):
    explode(ITEMS, "sku", "item/#position", "item/n")
    bad = ['[{"n": 1}', "[1] [2]", '"open', "tru", "]", '[{"n": 1, "n": 2}]', '[{"n": "\\u0000"}]', '1},{"a":2']
    rows = [row for index, cell in enumerate(bad) for row in ([f"bad{index}", cell], [index, '[null,{"n":7}]'])]
    summary = feedd.load(csv_text(["sku", "items"], *rows), status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": len(bad), "rejected": len(bad)}
    assert stored(db) == {(str(index), "2", "7") for index in range(len(bad))}


def test_a_key_in_another_case_is_not_taken_for_absent(feedd, db, explode):
    explode(ITEMS, "sku", "item/#position", "item/n")
    feedd.load(csv_text(["sku", "items"], ["A", '[{"n": 1}, {"N": 2}, {"m": 3}]']), status=EXIT_REJECTS)
    assert stored(db) == {("A", "1", "1"), ("A", "3", None)}


def test_a_members_field_has_one_shape_even_in_csv(feedd, explode):
    explode(ITEMS, "sku", "item/n", "item/n", types={2: "jsonb"})
    feedd.write(csv_text(["sku", "items"], ["A", '[{"n": "x"}]']))
    assert "both as one value and as a list" in feedd.run_to_end("--all", status=EXIT_USAGE).stderr


def test_xml_items_read_like_records(feedd, db, explode):
    explode({"list": "items/item", "as": "item"}, "@id", "item/#position", "item/price", "item/price/@unit",
            "item/param[@name=size]", "item/tags", types={5: "text[]"})
    feedd.load_file("""<shop><p id="A"><items><item/><item><price unit="EUR">5</price><param name="x">1</param>
        <param name="size">S</param><tags><tag>a</tag><tag>b</tag></tags></item></items></p>
        <p id="B"><items><item><price unit="USD"/><tags><tag>c</tag></tags></item></items></p></shop>""", "p.xml")
    assert sorted(db.table()) == [("A", "2", "5", "EUR", "S", ["a", "b"]), ("B", "1", None, "USD", None, ["c"])]


def test_nested_json_agrees_with_python(feedd, db, explode):
    rng = random.Random(5)
    words = ["", None, 'a"b', "ü\\", "[1]", "x,y"]
    feed = [{"sku": str(sku), "items": [{"price": rng.randrange(9999) / 8, "tags": rng.choices(words, k=size)}
                                        for size in rng.choices(range(4), k=rng.randrange(4))]}
            for sku in range(200)]
    explode((ITEMS, {"list": "item/tags", "as": "tag"}), "sku", "item/#position", "tag/#position", "tag",
            "item/price", key=3, types={1: "int", 2: "int", 4: "float8"}, decimal=",")
    feedd.load_file(json.dumps(feed), "p.json")
    assert stored(db) == {(product["sku"], i, j, tag, item["price"]) for product in feed
                          for i, item in enumerate(product["items"], 1)
                          for j, tag in enumerate(item["tags"], 1) if tag}


def test_a_locale_that_comes_late_is_found(feedd, db, explode):
    explode({"family": "name/*", "as": "locale"}, "sku", "locale", "name/*")
    feed = [{"sku": "A", "name": {"en": "Hat"}, "text": "x" * 600_000}, {"sku": "B", "name": {"de": "Hut"}}]
    feedd.load_file(json.dumps(feed), "p.json")
    assert stored(db) == {("A", "en", "Hat"), ("B", "de", "Hut")}


@pytest.mark.parametrize("each, field, message", [
    (TAGS, "tags", 'no field "tags" for each'),
    ({"family": ["name.*", "title.*"], "as": "locale"}, "locale", 'no field like "title.*"'),
    (ITEMS, "item/url", 'no member in the feed has the field "item/url"'),
    ((ITEMS, {"list": "item/tags"}), "item/n", 'no member in the feed has the field "item/tags"'),
    (({"split": "many", "by": "|", "as": "a"}, {"split": "many", "by": "|", "as": "b"}), "b", "100000 members"),
])
def test_what_fails_the_run(feedd, db, explode, each, field, message):
    explode(each, "sku", field)
    feed = csv_text(["sku", "name.de", "items", "many"], ["A", "Hut", '[{"n": 1}]', "x|" * 400])
    assert message in feedd.load(feed, status=EXIT_FAILED)["error"]
    assert db.table() == []


def test_an_optional_field_that_no_member_has_leaves_its_column_alone(feedd, db, explode):
    explode(ITEMS, "sku", "item/n", {"from": "item/note", "optional": True})
    feedd.load(csv_text(["sku", "items"], ["A", '[{"n": 1, "note": "kept"}]']))
    feedd.load(csv_text(["sku", "items"], ["A", '[{"n": 1}, {"n": 2}]']))
    assert stored(db) == {("A", "1", "kept"), ("A", "2", None)}


@pytest.mark.parametrize("way", ["source", "command", "standard input"])
def test_a_pipe_is_read_once_though_an_optional_field_is_absent(feedd, db, explode, way):
    os.mkfifo(feedd.folder / "pipe")
    settings = {"source": None, "command": ["cat", "pipe"]} if way == "command" else {"source": "pipe"}
    explode(ITEMS, "sku", "item/n", {"from": "item/note", "optional": True}, **settings)
    db.execute("INSERT INTO product VALUES ('A', '1', 'kept')")
    feedd.write(csv_text(["sku", "items"], ["A", '[{"n": 1}, {"n": 2}]']))
    is_named = way != "standard input"
    writing = ["timeout", "20", "cp", "product.csv", "pipe"] if is_named else ["cat", "product.csv"]
    with subprocess.Popen(writing, cwd=feedd.folder, stdout=subprocess.PIPE) as writer:
        feedd.producer("--resource=product", "--direct", *([] if is_named else ["--file=-"]), stdin=writer.stdout)
    assert stored(db) == {("A", "1", "kept"), ("A", "2", None)}


def test_a_limit_counts_rows_and_takes_no_rare_field_for_absent(feedd, db, explode):
    explode(ITEMS, "sku", "item/n", "item/note")
    feed = csv_text(["sku", "items"], ["A", '[{"n": 1}, {"n": 2}, {"n": 3}]'], ["B", '{"n": 1, "note": "x"}'])
    feedd.load(feed, "--offset=1", "--limit=1")
    assert stored(db) == {("A", "2", None)}


@pytest.mark.parametrize("each, message", [
    ("tags", "exactly one of"),
    ({"split": "tags"}, "need by"),
    ({**TAGS, "pairs": "="}, "parts goes with"),
    ({"family": "name.*"}, "one * for each name"),
    ({"list": ["a", "b"], "as": "c"}, "a name of its own"),
    (TAGS, "needs columns"),
])
def test_wrong_steps_are_refused(feedd, each, message):
    feedd.configure(each=each)
    assert message in feedd.ctl("check", status=EXIT_USAGE).stderr


def options(row):
    for variant in filter(None, row["configurable_variations"].split("|")):
        pairs = dict(pair.split("=") for pair in variant.split(","))
        yield from ((pairs["sku"], name, value) for name, value in pairs.items())


def attributes(row):
    for name, key in row.items():
        slot = name.removeprefix("attribute_key_")
        if slot != name and "." in slot and (key or row[f"value_{slot}"]):
            yield row["abstract_sku"], *slot.split("."), key or None, row[f"value_{slot}"] or None


def volume_prices(row):
    for price in json.loads(row["price_data.volume_prices"] or "[]"):
        yield row["store"], row["currency"], str(price["quantity"]), str(price["gross_price"])


def reviews(product):
    for position, review in enumerate(product["reviews"], 1):
        yield product["sku"], str(position), review["comment"], str(review["rating"])


@pytest.mark.parametrize("name, each, fields, rows_of", [
    ("shops/magento_configurable_products.csv", (VARIANTS, OPTIONS),
     ["variant/sku", "option/name", "option/value"], options),
    ("spryker/product_abstract.csv", {"family": ["attribute_key_*.*", "value_*.*"], "as": ["n", "locale"]},
     ["abstract_sku", "n", "locale", "attribute_key_*.*", "value_*.*"], attributes),
    ("spryker/product_price.csv", {"list": "price_data.volume_prices", "as": "price"},
     ["store", "currency", "price/quantity", "price/gross_price"], volume_prices),
    ("json/dummyjson_products.json", {"list": "reviews"},
     ["sku", "reviews/#position", "reviews/comment", "reviews/rating"], reviews),
])
def test_real_feeds(feedd, db, explode, name, each, fields, rows_of):
    path = FEEDS / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    with path.open(encoding="utf-8-sig", newline="") as file:
        records = json.load(file) if path.suffix == ".json" else csv.DictReader(file)
        expected = {row for record in records for row in rows_of(record)}
    explode(each, *fields, key=3 if rows_of is attributes else len(fields), source=path)
    feedd.run_to_end("--all")
    assert expected and stored(db) == expected
