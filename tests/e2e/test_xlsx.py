"""Workbooks, as libraries and spreadsheets write them."""
import gzip
import random
import re
import subprocess
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts
from harness.sourcing import assert_imports
from harness.supplier import Supplier, answer
from harness.workbook import SHEET, book_of, column_of, inline, parts_of, saved, xlsx, zipped

HEADER = ["sku", "value"]


@pytest.fixture(autouse=True)
def table(feedd, db):
    feedd.direct = True
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, value text)")


def values(db):
    return [value for _, value in db.table()]


def formatted(cells):
    """A workbook of (value, number format) pairs."""
    book = book_of([HEADER, *([f"{i:03}", value] for i, (value, _) in enumerate(cells))])
    for line, (_, code) in enumerate(cells, 2):
        book.active.cell(line, 2).number_format = code
    return book


# Cells

def test_cells_as_excel_and_libreoffice_write_them(feedd, db):
    strings = ('<si><t xml:space="preserve"> a &amp; b </t></si><si><t/></si>'
               '<si><r><t xml:space="preserve">very </t></r>\n<r><rPr><b/></rPr><t>bold</t></r></si>'
               '<si><t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh><phoneticPr fontId="1"/></si>'
               '<si><t>a_x000D_\nb _x005F_x000D_ _xD83D__xDE00_ _x12_</t></si>')
    cells = {
        '<c t="s"><v>0</v></c>': "a & b",
        '<c t="s"><v>1</v></c>': None,
        '<c t="s"><v>2</v></c>': "very bold",
        '<c t="s" s="1"><v>3</v></c>': "東京",
        '<c t="s"><v>4</v></c>': "a\r\nb _x000D_ 😀 _x12_",
        inline("<![CDATA[<b>]]>"): "<b>",
        '<c><v>19.989999999999998</v></c>': "19.99",
        '<c><v>7.0000000000000007E-2</v></c>': "0.07",
        '<c s="0" t="n"><v>1E-007</v></c>': "0.0000001",
        '<c><v>4.006381333931E+12</v></c>': "4006381333931",
        '<c><v>9007199254740993</v></c>': "9007199254740993",
        '<c><v>6.02E+23</v></c>': "602" + "0" * 21,
        '<c><v>-0.99999999999999989</v></c>': "-1",
        '<c><v>12.0</v></c>': "12",
        '<c t="b"><v>1</v></c>': "true",
        '<c t="b"><f aca="false">FALSE()</f><v>0</v></c>': "false",
        '<c><f t="shared" si="0"/><v>3</v></c>': "3",
        '<c t="str"><f>A1&amp;"x"</f><v>skux</v></c>': "skux",
        '<c t="str"><f>""</f><v></v></c>': None,
        '<c t="d" s="1"><v>2024-02-29</v></c>': "2024-02-29",
        '<c s="1"><v>59</v></c>': "1900-02-28",
        '<c s="1"><v>61</v></c>': "1900-03-01",
        '<c s="1"/>': None,
        '<c r="XFD9"><v>1</v></c>': None,
    }
    feedd.load_file(zipped(column_of(cells, strings=strings, properties='<workbookPr date1904="false"/>')))
    assert values(db) == list(cells.values())


def test_elements_may_have_a_prefix(feedd, db):
    parts = column_of(['<c s="1"><v>0</v></c>'], properties='<workbookPr date1904="true"/>')
    feedd.load_file(zipped({name: re.sub(r"<(/?)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")
                            if "xmlns=" in xml else xml for name, xml in parts.items()}))
    assert values(db) == ["1904-01-01"]


def test_number_formats(feedd, db):
    cells = {
        (501, "00000"): "00501", (5011234, "00000-0000"): "00501-1234",
        (612345678, '0#" "########'): "06 12345678",
        (1234.567, '#,##0.00\\ "USD";[Red]\\-#,##0.00'): "1234.567", (0.19, "0%"): "0.19",
        (5, '0 "days"'): "5", (6, "[Red]General"): "6", (7, "[$DM-407] 0.0"): "7", (8, "00.0E+00"): "08",
        (45351, "[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy"): "2024-02-29", (45351, "DD.MM.YY;@"): "2024-02-29",
        (45351.5, "mmm-yy"): "2024-02-29T12:00:00", (0.75, "h:mm AM/PM"): "18:00:00",
        (1.5, "[h]:mm"): "36:00:00", (1.25 / 86400, "mm:ss.00"): "00:00:01.250",
    }
    feedd.load_file(saved(formatted(cells)))
    assert values(db) == list(cells.values())


@pytest.mark.parametrize("epoch, iso", [(CALENDAR_WINDOWS_1900, False), (CALENDAR_MAC_1904, False),
                                        (CALENDAR_WINDOWS_1900, True)])
def test_typed_values_come_back_as_typed(feedd, db, epoch, iso):
    db.execute("""DROP TABLE product; CREATE TABLE product (sku int PRIMARY KEY, amount numeric, day date,
                  midnight date, at timestamp, clock time, span interval, flag boolean)""")
    draw = random.Random(1)
    rows = []
    for sku in range(300):
        at = datetime(1905, 1, 1) + timedelta(seconds=draw.randrange(6 * 10**9))
        amount = Decimal(draw.randrange(-10**15, 10**15)).scaleb(-draw.randrange(20))
        rows.append((sku, amount, at.date(), at.date(), at, at.time(), timedelta(minutes=sku * 17), sku > 9))
    names = ["sku", "amount", "day", "midnight", "at", "clock", "span", "flag"]
    book = book_of([names, *([sku, float(amount), day, datetime.combine(day, time()), *rest]
                             for sku, amount, day, _, *rest in rows)])
    book.epoch, book.iso_dates = epoch, iso
    feedd.load_file(saved(book))
    assert db.table() == rows


def test_a_number_cell_is_not_read_by_the_texts_decimal_mark(feedd, db):
    db.execute("ALTER TABLE product ALTER value TYPE numeric USING NULL")
    feedd.configure(decimal=",")
    feedd.load_file(xlsx(HEADER, ["A", 1.234], ["B", "1.234"], ["C", "2,5"]))
    assert values(db) == [Decimal("1.234"), 1234, Decimal("2.5")]


def test_a_faulty_cell_rejects_its_row_only_if_it_is_imported(feedd, db):
    faults = {
        '<c t="e"><f>1/0</f><v>#DIV/0!</v></c>': "formula's error",
        "<c><f>1+1</f><v/></c>": "without its result",
        '<c s="1"><v>60</v></c>': "is no date",
        '<c s="1"><v>-1</v></c>': "is no date",
        "<c><v>3.4012345678901203E+17</v></c>": "lost the digits",
    }
    parts = column_of([*faults, inline("fine") + '<c t="e"><v>#N/A</v></c>'])
    parts[SHEET] = parts[SHEET].replace(inline("value"), inline("value") + inline("unused"))
    rejects = feedd.rejects(feedd.load_file(zipped(parts), status=EXIT_REJECTS)["run"])
    assert [reject["line"] for reject in rejects] == [2, 3, 4, 5, 6]
    for reject, cause in zip(rejects, faults.values()):
        assert cause in reject["error"]
    assert values(db) == ["fine"]


def test_shared_strings_beyond_the_cache_in_any_order(feedd, db):
    draw = random.Random(2)
    texts = [draw.randbytes(draw.randrange(1, 9000)).hex() for _ in range(700)]
    order = draw.choices(range(len(texts)), k=900)
    feedd.load_file(zipped(column_of((f'<c t="s"><v>{index}</v></c>' for index in order),
                                     strings="".join(f"<si><t>{text}</t></si>" for text in texts))))
    assert values(db) == [texts[index] for index in order]


# Sheets and headers

def test_titles_gaps_and_omitted_cells(feedd, db):
    summary = feedd.load_file(xlsx(
        ["Price list"], [None, "valid from", date(2024, 1, 1)], [],
        [None, " SKU ", None, "Value"], [None, "A", "aside", 1], [], [" "], [None, "B"]))
    assert (counts(summary), db.table()) == ({"inserted": 2}, [("A", "1"), ("B", None)])


@pytest.mark.parametrize("settings, top", [
    ({"skip_lines": 3}, [HEADER, ["example", 0], [], HEADER]),
    ({"skip_lines": 1, "header": True}, [["Title"], [], HEADER]),
    ({"header": HEADER}, []),
    ({"skip_lines": 2, "header": False, "columns": {"sku": "#1", "value": "#2"}}, [[], ["a", "b"]]),
])
def test_header_and_skip_lines(feedd, db, settings, top):
    feedd.configure(**settings)
    feedd.load_file(xlsx(*top, ["A"], ["B", 2]))
    assert db.table() == [("A", None), ("B", "2")]


@pytest.mark.parametrize("settings, cause", [({"header": True}, "sku"), ({"skip_lines": 3}, "`skip_lines`")])
def test_settings_that_miss_the_header_fail_the_run(feedd, settings, cause):
    feedd.configure(**settings)
    assert cause in feedd.load_file(xlsx(["Price list"], HEADER, ["A", 1]), status=EXIT_FAILED)["error"]


def test_totals_repeated_headers_and_surplus_cells_are_no_records(feedd, db):
    feedd.configure(header=HEADER)
    summary = feedd.load_file(xlsx(["A", 1], HEADER, ["B", "x", 2], ["Total", "=SUM(B1:B3)"]),
                              status=EXIT_REJECTS)
    surplus, total = (reject["error"] for reject in feedd.rejects(summary["run"]))
    assert "more cells" in surplus and "like a total" in total
    assert db.table() == [("A", "1")]


def test_the_visible_sheet_with_the_names_is_the_feed(feedd, db):
    book = book_of([["Notes"], ["sku", "is our number"]],
                   Old=[HEADER, ["old", 0]], Empty=[], New=[HEADER, ["A", 1]])
    book["Old"].sheet_state = "hidden"
    feedd.load_file(saved(book))
    assert db.table() == [("A", "1")]


@pytest.mark.parametrize("sheet", ["second", "2"])
def test_rival_sheets_need_the_setting(feedd, db, sheet):
    content = saved(book_of([HEADER, ["A", 1]], Second=[HEADER, ["B", 2]]))
    assert 'set `sheet` to one of "First", "Second"' in feedd.load_file(content, status=EXIT_FAILED)["error"]
    feedd.configure(sheet=sheet)
    feedd.load_file(content)
    assert db.table() == [("B", "2")]
    error = feedd.load_file(zipped(parts_of("")), status=EXIT_FAILED)["error"]
    assert f'no sheet "{sheet}"' in error and '"R&D"' in error


# Sources

@pytest.mark.parametrize("name", ["download", "export.php", "FEED.XLSM"])
def test_the_name_does_not_matter(feedd, db, name):
    feedd.load_file(zipped(column_of([inline("x")])), name)
    assert values(db) == ["x"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda book: zipped({"prices.xlsx": book})],
                         ids=["plain", "gzip", "zip"])
def test_from_a_url(feedd, db, monkeypatch, pack):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Supplier() as supplier:
        feedd.configure(source=supplier.serve(answer(pack(xlsx(HEADER, ["A", "x"])))))
        assert_imports(feedd, rows=[("A", "x")])


def test_from_a_glob(feedd, db):
    for sku in "AB":
        feedd.write(xlsx(HEADER, [sku, "x"]), f"{sku}.xlsx")
    feedd.configure(source="*.xlsx")
    assert_imports(feedd, rows=[("A", "x"), ("B", "x")])


def test_from_a_pipe(feedd, db):
    parts = {"xl/media/image1.png": random.Random(3).randbytes(5 << 20), **column_of([inline("x")])}
    with subprocess.Popen(["cat", feedd.write(zipped(parts))], stdout=subprocess.PIPE) as cat:
        feedd.producer("--resource=product", "--direct", "--file=-", stdin=cat.stdout)
    assert values(db) == ["x"]


# Broken workbooks

GOOD = column_of([inline("new")] * 999)


def with_sheet(old, new):
    return zipped({**GOOD, SHEET: GOOD[SHEET].replace(old, new)})


def ending_in(rows, **parts):
    return zipped({**GOOD, **parts, SHEET: GOOD[SHEET].replace("</sheetData>", f"{rows}</sheetData>")})


def repeating(text, count):
    return zipped(column_of(['<c t="s"><v>0</v></c>'] * count, strings=f"<si><t>{text}</t></si>"))


BROKEN = {
    "cut": (lambda: zipped(GOOD)[:-30], "cut short"),
    "checksum": (lambda: zipped(GOOD, zipfile.ZIP_STORED).replace(b">998<", b">abc<"), "CRC"),
    "cut sheet": (lambda: with_sheet("</sheetData></worksheet>", ""), "corrupt"),
    "empty part": (lambda: zipped({**GOOD, "xl/styles.xml": ""}), "xl/styles.xml"),
    "no sheet": (lambda: zipped({name: xml for name, xml in GOOD.items() if name != SHEET}), "lacks"),
    "entity": (lambda: ending_in(f"<row>{inline('&nbsp;')}</row>"), "nbsp"),
    "doctype": (lambda: with_sheet("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet'), "DOCTYPE"),
    "string": (lambda: ending_in('<row><c t="s"><v>0</v></c></row>'), "shared string"),
    "style": (lambda: ending_in('<row><c s="2"><v>1</v></c></row>'), "style"),
    "number": (lambda: ending_in("<row><c><v>1E+999999</v></c></row>"), "number"),
    "row order": (lambda: ending_in('<row r="5"/>'), "follows row 1000"),
    "cell order": (lambda: ending_in('<row><c r="B1"/><c r="A1"/></row>'), "out of order"),
    "columns": (lambda: ending_in('<row><c r="XFE1"/></row>'), "beyond column XFD"),
    "nesting": (lambda: ending_in("<a>" * 100), "nested"),
    "long tag": (lambda: ending_in(f'<row a="{"x" * (2 << 20)}"/>'), "tag of more than 1 MiB"),
    "long cell": (lambda: repeating("x" * (5 << 20), 1), "more than 4 MiB"),
    "large part": (lambda: zipped({**GOOD, "xl/styles.xml": " " * (65 << 20)}), "more than 64 MiB"),
    "expansion": (lambda: repeating("x" * (1 << 20), 999), "500 times its size"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_or_excessive_workbook_changes_nothing(feedd, db, case):
    make, cause = BROKEN[case]
    db.execute("INSERT INTO product VALUES ('000', 'old')")
    assert cause in feedd.load_file(make(), status=EXIT_FAILED)["error"]
    assert db.table() == [("000", "old")]
