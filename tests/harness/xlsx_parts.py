"""The parts of an xlsx file, written by hand."""
import io
import zipfile
from pathlib import Path
from string import ascii_uppercase
from typing import Iterable, Sequence
from xml.sax.saxutils import escape

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SHEET = "xl/worksheets/sheet1.xml"
STRINGS = "xl/sharedStrings.xml"


def links(**targets: str) -> str:
    items = (f'<Relationship Id="{kind}" Type="{LINKS}/{kind}" Target="{path}"/>'
             for kind, path in targets.items())
    return f"<Relationships>{''.join(items)}</Relationships>"


def fixed_parts(properties: str = "") -> dict[str, str]:
    """All parts of a workbook with one sheet, except SHEET and STRINGS. Style 1 is a date."""
    return {
        "xl/styles.xml": f'<styleSheet xmlns="{MAIN}"><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>'
                         '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">{properties}<sheets>'
                           '<sheet name="R&amp;D" sheetId="7" r:id="worksheet"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": links(worksheet="worksheets/sheet1.xml", styles="/xl/styles.xml",
                                            sharedStrings="sharedStrings.xml"),
        "_rels/.rels": links(officeDocument="xl/workbook.xml"),
        "[Content_Types].xml": "<Types/>",
    }


def write_workbook(path: Path, rows: Iterable[Sequence[str]], numeric: set[int]) -> None:
    """Stream any number of rows as spreadsheets save them: shared strings, and numbers in the `numeric` columns."""
    strings: dict[str, int] = {}

    def cell(line: int, place: int, value: str) -> str:
        if line > 1 and place in numeric:
            return f'<c r="{ascii_uppercase[place]}{line}"><v>{value}</v></c>'
        return f'<c r="{ascii_uppercase[place]}{line}" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in fixed_parts().items():
            book.writestr(name, content)
        with io.TextIOWrapper(book.open(SHEET, "w", force_zip64=True), "utf-8") as part:
            part.write(f'<worksheet xmlns="{MAIN}"><sheetData>')
            for line, row in enumerate(rows, 1):
                cells = "".join(cell(line, place, value) for place, value in enumerate(row) if value)
                part.write(f'<row r="{line}">{cells}</row>')
            part.write("</sheetData></worksheet>")
        with io.TextIOWrapper(book.open(STRINGS, "w", force_zip64=True), "utf-8") as part:
            part.write(f'<sst xmlns="{MAIN}">')
            part.writelines(f"<si><t>{escape(text)}</t></si>" for text in strings)
            part.write("</sst>")
