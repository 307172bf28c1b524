"""Workbooks: through openpyxl, or part by part for what only other programs write."""
import io
import zipfile

import openpyxl

from .xlsx_parts import MAIN, SHEET, STRINGS, fixed_parts


def book_of(rows, **more_sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, sheet_rows in {"First": rows, **more_sheets}.items():
        sheet = book.create_sheet(title)
        for row in sheet_rows:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def xlsx(*rows):
    return saved(book_of(rows))


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def inline(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def parts_of(rows, strings="", properties=""):
    """A sheet with the header "sku", "value" and then the XML of `rows`. Style 1 is a date."""
    header = f"<row>{inline('sku')}{inline('value')}</row>"
    return {
        SHEET: f'<worksheet xmlns="{MAIN}"><sheetData>{header}{rows}</sheetData></worksheet>',
        STRINGS: f'<sst xmlns="{MAIN}">{strings}</sst>',
        **fixed_parts(properties),
    }


def column_of(cells, **rest):
    """Parts with one row for each cell's XML, under the keys 000, 001 and so on."""
    return parts_of("".join(f"<row>{inline(f'{i:03}')}{cell}</row>" for i, cell in enumerate(cells)), **rest)


def merged(rows, *ranges):
    """A workbook that keeps the values under its merged ranges, which openpyxl would clear."""
    with zipfile.ZipFile(io.BytesIO(xlsx(*rows))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    cells = "".join(f'<mergeCell ref="{each}"/>' for each in ranges)
    parts[SHEET] = parts[SHEET].replace("</sheetData>", f"</sheetData><mergeCells>{cells}</mergeCells>")
    return zipped(parts)
