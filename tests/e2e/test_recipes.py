"""The manual's recipes work as they are printed."""
import re
import threading
from datetime import date, datetime, timezone
from decimal import Decimal
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

RECIPES = (Path(__file__).resolve().parents[2] / "docs" / "recipes.md").read_text()


@pytest.fixture(autouse=True)
def cookbook(feedd, db):
    db.execute("".join(re.findall(r"```sql\n(.*?)```", RECIPES, re.S)))
    feedd.configure_resources({})
    blocks = re.findall(r"```\n(\w+ = \{.*?)```", RECIPES, re.S)
    feedd.config.write_text(feedd.config.read_text().replace("resources = {", "resources = {" + "".join(blocks)))


def test_google_merchant_xml(feedd, db):
    feedd.write("""<rss xmlns:g="http://base.google.com/ns/1.0"><channel><title>Shop</title>
        <item><g:id>01</g:id><title>Lamp</title><g:price>15.00 USD</g:price><g:availability>in stock</g:availability>
        <g:additional_image_link>a.jpg</g:additional_image_link></item></channel></rss>""", "feeds/merchant.xml")
    feedd.producer("--resource=offer", "--direct")
    assert db.table("offer") == [("01", "Lamp", 15, "USD", True, ["a.jpg"])]


def test_a_european_csv(feedd, db):
    feedd.write("Preisliste\r\n\r\nArtikel-Nr.;Preis (€);Gültig ab\r\n007;1.250;03.04.2027\r\n".encode("cp1252"),
                "feeds/Preisliste April.csv")
    feedd.producer("--resource=price", "--direct")
    assert db.table("price") == [("007", Decimal(1250), datetime(2027, 4, 2, 22, tzinfo=timezone.utc))]


def test_a_nightly_url_with_removals(feedd, db):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=feedd.folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for rows, status in ((5, 0), (4, 0), (1, 4)):
            feedd.write("sku,name\n" + "".join(f"{index},x\n" for index in range(rows)), "acme.csv")
            feedd.producer("--resource=article", "--direct", status=status,
                           env={"ACME_URL": f"http://127.0.0.1:{server.server_port}/acme.csv"})
        server.shutdown()
    assert db.rows("SELECT sku FROM article WHERE NOT active") == [("4",)]


@pytest.mark.parametrize("name", ["stock.xls", "stock.ods"])
def test_an_xls_or_ods_workbook(feedd, db, name):
    feedd.write((Path(__file__).parent / "workbooks" / name).read_bytes(), f"feeds/{name}")
    feedd.config.write_text(feedd.config.read_text().replace("stock.xls", name))
    feedd.producer("--resource=stock", "--direct")
    assert sorted(db.table("stock")) == [("00501", Decimal("19.99"), date(2027, 4, 3)), ("B", Decimal("19.99"), None),
                                         ("Ä", Decimal("39.98"), date(2028, 2, 29))]
