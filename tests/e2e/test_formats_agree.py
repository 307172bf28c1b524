"""The same products give the same table, whatever their format."""
import csv
import io
import json
import random
from datetime import date, datetime, timedelta
from decimal import Decimal
from xml.sax.saxutils import escape

import pytest

from harness.feedd import EXIT_REJECTS, counts, csv_text
from harness.workbook import xlsx

NAMES = ["sku", "name", "ean", "price", "stock", "active", "since", "seen"]
WORDS = ["Größe", "東京", "😀", '24"', "a,b", "a;b", "<b>", "R&D", "it's", "x\ny", "x\ty", "\\n", "]]>", "007"]


@pytest.fixture(autouse=True)
def table(feedd, db):
    feedd.direct = True
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, name text, ean text, price numeric(12, 3),
                  stock integer, active boolean, since date, seen timestamp)""")


def products(count=300):
    draw = random.Random(4)
    for index in range(count):
        values = (" ".join(draw.choices(WORDS, k=3)), f"{draw.randrange(10**12):013}",
                  Decimal(draw.randrange(10**7)).scaleb(-draw.randrange(4)), draw.randrange(-5, 10**6),
                  draw.random() < 0.5, date(1990, 1, 1) + timedelta(draw.randrange(20000)),
                  datetime(2020, 1, 1) + timedelta(seconds=draw.randrange(10**8)))
        yield (f"{index:05}", *(value if draw.random() < 0.9 else None for value in values))


def plain(value):
    return float(value) if isinstance(value, Decimal) else value.isoformat()


def objects(rows):
    return [dict(zip(NAMES, row)) for row in rows]


def as_xml(rows):
    def elements(item):
        return (f"<{name}>{escape(str(value))}</{name}>" for name, value in item.items() if value is not None)

    items = (f"<product>{''.join(elements(item))}</product>\n" for item in objects(rows))
    return f"<products>{''.join(items)}</products>"


WRITERS = {
    "csv": lambda rows: csv_text(NAMES, *rows),
    "json": lambda rows: json.dumps({"products": objects(rows)}, default=plain),
    "jsonl": lambda rows: "".join(json.dumps(item, default=plain) + "\n" for item in objects(rows)),
    "xml": as_xml,
    "xlsx": lambda rows: xlsx(NAMES, *rows),
}


@pytest.mark.parametrize("format", WRITERS)
def test_each_format_gives_the_products_and_csv_then_changes_nothing(feedd, db, format):
    rows = list(products())
    assert counts(feedd.load_file(WRITERS[format](rows), f"feed.{format}")) == {"inserted": len(rows)}
    assert db.table() == rows
    assert counts(feedd.load_file(WRITERS["csv"](rows), "feed.csv")) == {"unchanged": len(rows)}


def rejects_of(feedd, format, rows):
    """Spoil every third stock, and return the exported rejects with their stock mended."""
    spoilt = [row if index % 3 else (*row[:4], "many", *row[5:]) for index, row in enumerate(rows)]
    summary = feedd.load_file(WRITERS[format](spoilt), f"feed.{format}", status=EXIT_REJECTS)
    header, *rejects = csv.reader(io.StringIO(feedd.ctl("rejects", summary["run"]).stdout[1:], newline=""))
    for reject, row in zip(rejects, rows[::3], strict=True):
        reject[header.index("stock")] = row[4]
    return header, *rejects


@pytest.mark.parametrize("format", WRITERS)
def test_corrected_rejects_complete_the_table(feedd, db, format):
    rows = list(products(90))
    corrected = csv_text(*rejects_of(feedd, format, rows))
    assert counts(feedd.load_file(corrected, "rejects.csv")) == {"inserted": 30}
    assert db.table() == rows


def test_rejects_saved_as_a_workbook_are_not_taken_for_a_feed(feedd, db):
    corrected = xlsx(*rejects_of(feedd, "csv", list(products(9))))
    feedd.configure(missing="delete")
    assert counts(feedd.load_file(corrected, "rejects.xlsx")) == {"inserted": 3}
    assert len(db.table()) == 9
