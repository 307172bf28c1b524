"""Corrected rejects that were saved as a workbook."""
import csv
import io
from pathlib import Path

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts
from harness.workbook import book_of, saved, xlsx

WORKBOOKS = Path(__file__).parent / "workbooks"
FEED = """sku;price;since;stock
A;4,20;20/07/2000;1
007;1.234;03/04/2000;many
12E3;1,250;2001-02-03;few
Ä;12,50;2001-02-03;4;surplus
"""


@pytest.fixture
def rejects(feedd, db):
    feedd.direct = True
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price numeric, since date, stock int)")
    text = feedd.ctl("rejects", feedd.load(FEED, status=EXIT_REJECTS)["run"]).stdout
    return list(csv.reader(io.StringIO(text[1:], newline="")))


@pytest.mark.parametrize("language", ["en", "de"])
def test_as_libreoffice_saved_them(feedd, db, rejects, language):
    feedd.configure(missing="delete", format="csv", skip_lines=2, sheet="Prices", header=["a", "b"])
    summary = feedd.load_file((WORKBOOKS / f"rejects-{language}.xlsx").read_bytes(), status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 2, "rejected": 1}
    assert "broken and is unchanged" in feedd.rejects(summary["run"])[0]["error"]
    assert db.rows("SELECT sku, price::float, since::text, stock FROM product ORDER BY stock") == [
        ("A", 4.2, "2000-07-20", 1), ("007", 1234, "2000-04-03", 2), ("12E3", 1.25, "2001-02-03", 3)]


def test_what_a_spreadsheet_may_misread_is_kept_as_text(rejects):
    assert [row[3:6] for row in rejects[1:]] == [
        ["'007", "'1.234", "'03/04/2000"], ["'12E3", "'1,250", "2001-02-03"], ["Ä", "12,50", "2001-02-03"]]


def test_a_typed_number_is_not_read_by_the_runs_decimal_mark(feedd, db, rejects):
    feedd.load_file(xlsx(rejects[0], [*rejects[1][:4], 1.234, None, 2]))
    assert db.rows("SELECT price::text FROM product WHERE sku = '007'") == [("1.234",)]


def test_rejects_in_a_later_sheet_do_not_pass_as_the_whole_feed(feedd, rejects):
    content = saved(book_of([["Notes"]], Rejects=rejects))
    assert "make it the first" in feedd.load_file(content, status=EXIT_FAILED)["error"]
