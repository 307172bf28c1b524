"""JSON records that are the members of an object, named by their ids."""
import json

import pytest

from harness.feedd import EXIT_REJECTS
from harness.trees import load, reasons

pytestmark = pytest.mark.usefixtures("product")


@pytest.mark.parametrize("escape, cause", [(r"\u0000", "NUL"), (r"\ud800", "surrogate")])
@pytest.mark.parametrize("record", ['{"price": 2}', '[{"price": 2}]'])
def test_an_id_that_is_no_text_rejects_its_record(feedd, db, escape, cause, record):
    feed = f'{{"A": {{"price": 1}},\n"B{escape}": {record},\n"C": {{"price": 3}}}}'
    feedd.configure(records="/*", columns={"sku": "#key", "price": "price"})
    summary = load(feedd, feed, "feed.json", status=EXIT_REJECTS)
    assert db.table() == [("A", 1), ("C", 3)]
    assert cause in reasons(feedd, summary)[2]


def test_an_id_that_is_not_imported_may_be_anything(feedd, db):
    feedd.configure(records="/*", columns={"sku": "sku", "price": "price"})
    load(feedd, r'{"\u0000": {"sku": "A", "price": 1}}', "feed.json")
    assert db.table() == [("A", 1)]


@pytest.mark.parametrize("second, unmatched", [("B", []), ("other", ["#key"])])
def test_ids_go_unmatched_only_if_no_field_repeats_them(feedd, second, unmatched):
    feed = json.dumps({"A": {"price": 1, "sku": "A"}, second: {"price": 2, "sku": "B"}})
    assert load(feedd, feed, "feed.json")["unmatched_fields"] == unmatched
