"""The CSV of rejects, through a spreadsheet and back."""
import csv
import io

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts


def exported(feedd, summary):
    text = feedd.ctl("rejects", summary["run"]).stdout
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def saved(rows, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0].keys(), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(encoding)


def test_no_cell_is_a_formula_and_every_value_comes_back(feedd, db, product):
    skus = ["=1+1", "+49 30", "-A", "@home", "'quoted", "007", "4006381333931", 'B,"x"\ny', "\t=cmd"]
    feed = "sku,price\nok,1\n" + "".join('"' + sku.replace('"', '""') + '",-3\n' for sku in skus)
    summary = feedd.load(feed, status=EXIT_REJECTS)
    rows = exported(feedd, summary)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@\t0"))]

    summary = feedd.load(saved([{**row, "price": 7} for row in rows]))
    assert (counts(summary), summary["unmatched_fields"]) == ({"inserted": len(skus)}, [])
    assert dict(db.table()) == {"ok": 1, **dict.fromkeys(skus, 7)}


@pytest.mark.parametrize("delimiter, encoding", [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")])
def test_corrections_are_read_by_their_runs_conventions(feedd, db, delimiter, encoding):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price numeric, since date, stock int)")
    feedd.configure(encoding="windows-1252", delimiter="|")
    feed = "sku|price|since|stock\nA|4,20|20/07/2000|1\nÄ|1.234|03/04/2000|many\n"
    rows = exported(feedd, feedd.load(feed.encode("windows-1252"), status=EXIT_REJECTS))
    feedd.load(saved([{**rows[0], "stock": 2}], delimiter, encoding))
    assert db.rows("SELECT sku, price::text, since::text FROM product WHERE stock = 2") == [
        ("Ä", "1234", "2000-04-03")]


def test_corrections_for_another_table_are_refused(feedd, db, product):
    db.execute("CREATE TABLE other (LIKE product INCLUDING ALL)")
    rows = exported(feedd, feedd.load("sku,price\nA,1\nB,x\n", status=EXIT_REJECTS))
    feedd.configure(table="other")
    assert "rejects of run 1" in feedd.load(saved([{**rows[0], "price": 2}]), status=EXIT_FAILED)["error"]
    assert db.table("other") == []
