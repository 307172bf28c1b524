"""Cells whose stored form differs from what the sheet shows: merges, masks, formulas and writers' quirks."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts
from harness.workbook import SHEET, book_of, column_of, inline, merged, saved, zipped

HEADER = ["sku", "name", "price"]


@pytest.fixture(autouse=True)
def table(feedd, db):
    feedd.direct = True
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, value text, name text, price int)")


def values(db):
    return [row[1] for row in db.table()]


def products(db):
    return db.rows("SELECT sku, name, price FROM product ORDER BY sku")


def test_a_value_that_is_stored_twice_counts_once(feedd, db):
    cells = {
        '<c t="inlineStr"><v>25</v><is><t>25</t></is></c>': "25",
        '<c t="inlineStr"><is><r><t>1</t></r><r><t>.</t></r></is><v>1.0</v></c>': "1.",
        '<c t="inlineStr"><v>7</v></c>': "7",
        '<c t="n"><v>25</v><is><t>25</t></is></c>': "25",
        '<c t="s"><v>0</v><is><t>x</t></is></c>': "x",
        '<c><is><t>007</t></is></c>': "007",
    }
    feedd.load_file(zipped(column_of(cells, strings="<si><t>x</t></si>")))
    assert values(db) == list(cells.values())


def test_empty_attributes_small_letters_and_no_shared_strings(feedd, db):
    parts = column_of(['<c r="b2" s=""><v>7</v></c>', '<c r="" t=""><v>8</v></c>'])
    del parts["xl/sharedStrings.xml"]
    feedd.load_file(zipped(parts))
    assert values(db) == ["7", "8"]


def test_zero_is_no_result_where_the_writer_left_the_calculation_to_others(feedd, db):
    cells = ["<c><f>A2*2</f><v>0</v></c>", '<c><f t="array" ref="B3:B4">A3:A4</f><v>0</v></c>',
             "<c><v>0</v></c>", "<c><v>0</v></c>", "<c><f>1+1</f><v>2</v></c>"]
    summary = feedd.load_file(zipped(column_of(cells, properties='<calcPr fullCalcOnLoad="1"/>')),
                              status=EXIT_REJECTS)
    assert [reject["line"] for reject in feedd.rejects(summary["run"]) if "recalculate" in reject["error"]] == [
        2, 3, 4]
    assert values(db) == ["0", "2"]
    feedd.load_file(zipped(column_of(cells, properties='<calcPr fullCalcOnLoad="0"/>')))
    assert values(db) == ["0", "0", "0", "0", "2"]


def test_a_code_is_read_through_its_mask(feedd, db):
    cells = {
        (1234, "000-000"): "001-234", (12345678, "000\\-000"): "12345-678", (0, "00-00"): "00-00",
        (1200, '"A"00\\.00\\.00'): "A00.12.00", (301234, "[Blue](000) 0000_€;0"): "(030) 1234",
        (12.5, "000-000"): "12.5", (-12, "000-000"): "-12", (1234567, "#\\ ###\\ ##0"): "1234567",
    }
    book = book_of([["sku", "value"], *([str(i), value] for i, (value, _) in enumerate(cells))])
    for line, (_, code) in enumerate(cells, 2):
        book.active.cell(line, 2).number_format = code
    feedd.load_file(saved(book))
    assert values(db) == list(cells.values())


def test_each_cell_of_a_range_has_the_value_that_is_shown(feedd, db):
    rows = [["Prices", "sku", "name", "price"], HEADER,
            ["A", "Shirt", 10], ["B", None, 9], ["C", "Sock"], ["D", "Cap"],
            ["E", None, None], ["F", "hidden", 1], ["G", "Tall", 3], [None, None, 4], ["H", 5]]
    ranges = ["B11:C11", "A1:D1", "C3:C5", "b3:b4", "B7:C8", "A9:A10", "B9:B10", "C9:C10"]
    summary = feedd.load_file(merged(rows, *ranges))
    assert counts(summary) == {"inserted": 8}
    assert products(db) == [("A", "Shirt", 10), ("B", "Shirt", 10), ("C", "Sock", 10), ("D", "Cap", None),
                            ("E", None, None), ("F", None, None), ("G", "Tall", 3), ("H", "5", 5)]


def test_a_range_shares_its_fault_and_a_merged_total_stays_a_total(feedd, db):
    rows = [HEADER, ["A", "x", "#N/A"], ["B", "y", 1], ["Total", None, 1], ["C"]]
    rejects = feedd.rejects(feedd.load_file(merged(rows, "C2:C3", "A4:B4"), status=EXIT_REJECTS)["run"])
    assert ["formula's error" in reject["error"] for reject in rejects] == [True, True, False]
    assert "like a total" in rejects[2]["error"]


def test_columns_that_are_two_cells_wide_have_one_name(feedd, db):
    feedd.load_file(merged([["sku", "name", None, "price"], ["A", "Saw", None, 1]], "B1:C1", "B2:C2"))
    assert products(db) == [("A", "Saw", 1)]


def test_the_ranges_of_a_sheet_in_utf_16(feedd, db):
    parts = column_of([inline("x"), ""])
    parts[SHEET] = parts[SHEET].replace("</sheetData>", '</sheetData><mergeCell ref="B2:B3"/>').encode("utf-16")
    feedd.load_file(zipped(parts))
    assert values(db) == ["x", "x"]


@pytest.mark.parametrize("ranges, cause", [(["A2:"], 'merged range "A2:"'), (["A2:XFD2"] * 2, "overlap")])
def test_broken_ranges_fail_the_run(feedd, ranges, cause):
    assert cause in feedd.load_file(merged([HEADER, ["A"]], *ranges), status=EXIT_FAILED)["error"]


def test_fill_down_does_not_reach_past_a_merged_range(feedd, db):
    feedd.configure(fill_down="price")
    feedd.load_file(merged([HEADER, ["A", "x", 10], ["B", "x"], ["C", "x", 5], ["D", "x"]], "C2:C3"))
    assert [price for _, _, price in products(db)] == [10, 10, 5, None]
