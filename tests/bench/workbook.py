"""Write rows as xlsx the way spreadsheets do: text as shared strings, numbers as numbers."""
import io
import zipfile
from string import ascii_uppercase
from typing import IO, Iterable, Sequence
from xml.sax.saxutils import escape

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def relationships(targets: dict[str, str]) -> str:
    return '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">' + "".join(
        f'<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{target}"/>' for kind, target in targets.items()
    ) + "</Relationships>"


def write_workbook(out: IO[bytes], rows: Iterable[Sequence[str]], numeric: set[int]) -> None:
    strings: dict[str, int] = {}

    def cell(line: int, place: int, value: str) -> str:
        if line > 1 and place in numeric:
            return f'<c r="{ascii_uppercase[place]}{line}"><v>{value}</v></c>'
        return f'<c r="{ascii_uppercase[place]}{line}" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'

    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("[Content_Types].xml",
                      '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>')
        book.writestr("_rels/.rels", relationships({"officeDocument": "xl/workbook.xml"}))
        book.writestr("xl/workbook.xml", f'<workbook xmlns="{MAIN}" xmlns:r="{OFFICE}"><sheets>'
                      '<sheet name="Products" sheetId="1" r:id="worksheet"/></sheets></workbook>')
        book.writestr("xl/_rels/workbook.xml.rels",
                      relationships({"worksheet": "worksheets/sheet1.xml", "sharedStrings": "sharedStrings.xml"}))
        with io.TextIOWrapper(book.open("xl/worksheets/sheet1.xml", "w", force_zip64=True), "utf-8") as part:
            part.write(f'<worksheet xmlns="{MAIN}"><sheetData>')
            for line, row in enumerate(rows, 1):
                cells = "".join(cell(line, place, value) for place, value in enumerate(row) if value)
                part.write(f'<row r="{line}">{cells}</row>')
            part.write("</sheetData></worksheet>")
        with io.TextIOWrapper(book.open("xl/sharedStrings.xml", "w", force_zip64=True), "utf-8") as part:
            part.write(f'<sst xmlns="{MAIN}">')
            part.writelines(f"<si><t>{escape(text)}</t></si>" for text in strings)
            part.write("</sst>")
