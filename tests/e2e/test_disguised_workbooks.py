"""Markup that Excel opens as a workbook."""
import pytest

from harness.feedd import EXIT_FAILED, counts

EXCEL_2003 = """<?xml version="1.0"?>
<?mso-application progid="Excel.Sheet"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet><Table>
<Row><Cell><Data>A</Data></Cell><Cell><Data>1</Data></Cell></Row>
<Row><Cell><Data>B</Data></Cell><Cell><Data>2</Data></Cell></Row>
</Table></Worksheet></Workbook>"""
TABLE = "<TABLE border=1><TR><TD>sku</TD><TD>price</TD></TR><TR><TD>A</TD><TD>1</TD></TR></TABLE>"


@pytest.fixture(autouse=True)
def direct(feedd, product):
    feedd.direct = True


@pytest.mark.parametrize("name, content, kind", [
    ("f.xml", EXCEL_2003, "an Excel 2003 XML workbook"),
    ("f.xlsx", EXCEL_2003, "an Excel 2003 XML workbook"),
    ("f.xls", TABLE, "an HTML table named .xls"),
    ("f.XLS", f"<html><style>{' ' * 9000}</style><body>{TABLE}</body></html>", "an HTML table named .xls"),
    ("f", f'<html xmlns:x="urn:schemas-microsoft-com:office:excel">{TABLE}</html>', "an HTML table saved by Excel"),
    ("f.xls", "<html><body>Sign in</body></html>", "an HTML page"),
], ids=range(6))
def test_the_message_says_what_it_is(feedd, name, content, kind):
    assert f"the content is {kind}," in feedd.load_file(content, name, status=EXIT_FAILED)["error"]


def test_with_records_it_is_read_as_xml(feedd, db):
    feedd.configure(records="/Workbook/Worksheet/Table/Row", columns={"sku": "Cell[1]/Data", "price": "Cell[2]/Data"})
    assert counts(feedd.load_file(EXCEL_2003, "f.xml")) == {"inserted": 2}
    assert db.table() == [("A", 1), ("B", 2)]
