"""The service's page, as a person uses it in Chromium."""
from contextlib import ExitStack

import pytest
from selenium.webdriver.common.keys import Keys

from harness.browser import Browser
from harness.client import TOKEN
from harness.feedd import csv_text, priced
from harness.service import Service
from harness.waiting import wait_until

# One worker runs all of these, so that Chromium starts once.
pytestmark = pytest.mark.xdist_group("page")

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium):
    yield chromium
    chromium.driver.delete_all_cookies()
    chromium.driver.get("about:blank")
    assert chromium.complaints() == []


@pytest.fixture
def serve(feedd):
    """Starts the service, and sees that it stops cleanly."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Service(feedd, *arguments))


def sign_in(page, service, address=""):
    page.driver.get(f"{service.url}/{address}")
    page.find("#token")
    page.type(TOKEN + Keys.ENTER)


def shown_counts(page, selector="main"):
    cells = page.find(selector).find_elements("css selector", ".counts div:not(.zero) dd")
    return {cell.get_attribute("data-count"): cell.text for cell in cells}


def import_previewed(page, name="product"):
    """Return once the new run's view is shown."""
    before = page.driver.current_url
    page.press(f"Import into {name}")
    wait_until(lambda: page.driver.current_url != before and page.text("h1") == f"Run {run_shown(page)}", "the run")


def run_shown(page):
    return page.driver.current_url.rpartition("/")[2]


def assert_markup_is_text(page, selector):
    page.await_text(MARKUP, selector)
    assert page.driver.find_elements("css selector", "main img, main b") == []


def test_signing_in_and_out(product, serve, page):
    service = serve("--direct")
    page.driver.get(f"{service.url}/#/resources/product")
    page.find("#token")
    page.type("wrong" + Keys.ENTER)
    page.await_text("That is not this service's token.")
    page.type(TOKEN + Keys.ENTER)
    page.await_text("No runs yet")
    assert page.driver.current_url == f"{service.url}/#/resources/product"
    assert page.driver.execute_script("return document.cookie + localStorage.length + sessionStorage.length") == "00"

    page.driver.get(f"{service.url}/#/runs/99")
    page.await_text("No such run")
    page.press("Sign out")
    page.find("#token")
    page.driver.refresh()
    page.await_text("API token")


def test_a_file_from_preview_to_corrected_rejects(feedd, db, serve, page):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, name text, price integer)")
    db.execute("INSERT INTO product VALUES ('A', 'Pan', 1)")
    feedd.configure(chunk_size=10)
    rows = [["A", MARKUP, 1], ["B", "Pot", MARKUP], *([f"P{index}", "Lid", 2] for index in range(39))]
    sign_in(page, serve())
    page.await_text("No consumer is running for product")
    page.press("product")

    page.choose_file(feedd.write(csv_text(["sku", "name", "price"], *rows), "monday.csv"))
    page.await_text("Preview of monday.csv")
    assert shown_counts(page) == {"read": "41", "inserted": "39", "updated": "1", "rejected": "1"}
    assert page.text("del") == "Pan"
    assert_markup_is_text(page, "del + ins")
    assert db.table() == [("A", "Pan", 1)]

    import_previewed(page)
    page.await_text("No consumer is running for product")
    page.await_text("1 of 41", ".bar")
    feedd.consumer("--limit=20")
    page.await_text("21 of 41", ".bar")
    assert page.find("progress").get_property("position") == pytest.approx(21 / 41)
    feedd.start_consumers(1)
    page.await_text("completed", ".title")
    assert_markup_is_text(page, "table")

    page.press("Download as CSV")
    page.drop_file("corrected.csv", page.downloaded().read_text(encoding="utf-8").replace(MARKUP, "7"))
    import_previewed(page)
    page.await_text("completed", ".title")
    assert shown_counts(page) == {"read": "1", "inserted": "1"}
    assert (db.table()[:2], len(db.table())) == ([("A", MARKUP, 1), ("B", "Pot", 7)], 41)

    page.press("product")
    page.await_text("39 inserted", "table")
    assert len(page.driver.find_elements("css selector", ".chart rect.inserted")) == 2


def test_approving_removals(feedd, db, product, serve, page):
    db.execute("INSERT INTO product SELECT %s || n, 1 FROM generate_series(1, 12) n", MARKUP)
    feedd.configure(missing="delete")
    feedd.start_consumers(1)
    sign_in(page, serve(), "#/resources/product")
    page.drop_file("short.csv", priced(3))
    page.await_text("Removals would wait for approval")
    import_previewed(page)
    page.await_text("Removing 12 rows needs your approval")
    assert_markup_is_text(page, ".sample")
    assert "and 2 more" in page.text(".sample")
    assert len(db.table()) == 15

    feedd.stop_consumers()
    page.press("Approve the removals")
    page.confirm()
    page.await_text("0 of 12", ".bar:has([aria-label=Removals])")
    feedd.drain()
    page.await_text("completed", ".title")
    assert (shown_counts(page)["removed"], len(db.table())) == ("12", 3)


def test_retrying_and_cancelling(feedd, db, product, serve, page):
    failed = feedd.publish(priced(3))
    db.execute("ALTER TABLE product RENAME TO elsewhere")
    feedd.drain()
    db.execute("ALTER TABLE elsewhere RENAME TO product")
    sign_in(page, serve(), f"#/runs/{failed}")
    page.press("Retry 1 chunk")
    page.await_text("Cancel the run")
    feedd.drain()
    page.await_text("completed", ".title")

    unwanted = feedd.publish(priced(5))
    page.press("Runs")
    page.press(f"Run {unwanted}")
    page.press("Cancel the run")
    page.confirm()
    page.await_text("cancelled", ".title")
    feedd.drain()
    assert len(db.table()) == 3


def test_an_instance_must_be_chosen_and_unfit_files_are_refused(feedd, db, serve, page):
    db.execute("CREATE TABLE product (shop text, sku text, PRIMARY KEY (shop, sku))")
    feedd.configure(top={"max_upload": "1kB"}, instances=({"name": "acme"}, {"name": "bolt"}),
                    columns={"shop": {"value": "${name}"}, "sku": "sku"})
    feedd.write("sku\nA\n")
    sign_in(page, serve("--direct"), "#/resources/product")
    page.await_text("Choose an instance")
    page.press("bolt")
    for text, cause in ("", "feed.csv is empty"), (priced(500), "the limit is 1 kB"), ("a\n1\n", "cannot be imported"):
        page.drop_file("feed.csv", text)
        page.await_text(cause)
    assert "Import into" not in page.text()
    page.press("Choose another file")
    page.press("Preview the configured source")
    import_previewed(page, "product / bolt")
    page.await_text("completed", ".title")
    assert db.table() == [("bolt", "A")]
