"""Headers below notes, and headers of two rows, in imports and in `feeddctl init`."""
import re

import pytest

from harness.feedd import counts
from harness.workbook import merged, xlsx


def as_csv(*rows):
    return "".join(",".join(str(cell or "") for cell in row) + "\n" for row in rows).encode()


def as_padded_csv(*rows):
    width = max(map(len, rows))
    return as_csv(*(row + [None] * (width - len(row)) for row in rows))


def drafted_fields(feedd, content):
    block = feedd.ctl("init", feedd.write(content, "feed")).stdout
    return re.findall(r'= "(.*?)";', block[block.index("columns = {"):])


TWO_ROWS = [["sku", "name", "price"], [None, None, "retail", "trade", "bulk"], ["A", "Tea", 80, 60, 42]]
TALL_FORMATS = [as_padded_csv, xlsx, lambda *rows: merged(rows, "A1:A2", "B1:B2", "C1:E1")]


@pytest.mark.parametrize("save", [as_csv, as_padded_csv, xlsx])
@pytest.mark.parametrize("notes, header", [
    ([["Currency:", "SEK"]], ["sku", "name", "price"]),
    ([["Price list"], ["Currency:", "SEK"], ["Valid:", "2027-01-01", "By:", "Ann"]], ["sku", "name", "price"]),
    ([["Currency:", "SEK"]], ["sku", "price"]),
    ([["Currency", "SEK"], ["Supplier", "Acme"]], ["sku", "name", "price", "stock"]),
    ([["Currency:", "SEK"], ["Details", None, "Values"]], ["sku", "name", "price"]),
    ([], ["sku:", "name"]),
])
def test_notes_above_the_header(feedd, db, save, notes, header):
    rows = [[sku, *["x"] * (len(header) - 2), 5] for sku in "AB"]
    assert drafted_fields(feedd, save(*notes, header, *rows)) == header
    feedd.direct = True
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, currency text)")
    assert counts(feedd.load_file(save(*notes, header, *rows), "feed")) == {"inserted": 2}
    assert db.table() == [("A", None), ("B", None)]


@pytest.mark.parametrize("save", TALL_FORMATS)
def test_init_drafts_each_column_below_a_header_of_two_rows(feedd, save):
    assert drafted_fields(feedd, save(*TWO_ROWS)) == ["sku", "name", "price retail", "price trade", "price bulk"]


@pytest.mark.parametrize("save", TALL_FORMATS)
def test_a_name_of_two_rows_may_be_given_whole_or_by_either_half(feedd, db, save):
    feedd.direct = True
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, a int, b int, c int)")
    feedd.configure(columns={"sku": "sku", "a": "price", "b": "price trade", "c": "bulk"})
    assert counts(feedd.load_file(save(*TWO_ROWS), "feed")) == {"inserted": 1}
    assert db.table() == [("A", 80, 60, 42)]


def test_merged_names_show_a_second_row_of_numbers(feedd):
    rows = [["sku", "name", "from"], [None, None, 1, 10], ["A", "Tea", 80, 60]]
    assert drafted_fields(feedd, merged(rows, "A1:A2", "B1:B2", "C1:D1")) == ["sku", "name", "from 1", "from 10"]


@pytest.mark.parametrize("save", [as_padded_csv, xlsx])
def test_a_filled_column_without_a_name_is_taken_by_its_place(feedd, db, save):
    content = save(["sku", "name"], ["A", "Tea", None, 7])
    assert drafted_fields(feedd, content) == ["sku", "name", "#4"]
    feedd.direct = True
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, stock int)")
    feedd.configure(columns={"sku": "sku", "stock": "#4"})
    feedd.load_file(content, "feed")
    assert db.table() == [("A", 7)]
