"""@include in the configuration."""
import pytest

from harness.feedd import EXIT_USAGE


@pytest.fixture(autouse=True)
def product(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, ean text)")
    feedd.direct = True


def configure(feedd, path, ean):
    feedd.write(f'# The columns.\ncolumns = {{ sku = "sku"; ean = {{ value = {ean}; }}; }};', "parts/columns.conf")
    feedd.config.write_text(f'''database = "{feedd.database.url}"; /*
        @include "commented out" */
        resources = {{ product = {{ source = "product.csv";
          @include "{path}"
          table = "product"; }}; }};''')


@pytest.mark.parametrize("folder", ["", "{}/"], ids=["relative", "absolute"])
def test_an_included_file_counts(feedd, db, folder):
    configure(feedd, folder.format(feedd.folder) + "parts/columns.conf", '"4006381333931"')
    feedd.load("sku\nA\n")
    assert db.table() == [("A", "4006381333931")]


@pytest.mark.parametrize("path, message", [
    ("parts/columns.conf", "columns.conf:2: value must be in quotes"),
    ("parts", "feedd.conf:4: cannot read"),
    ("absent.conf", "feedd.conf:4: cannot read"),
    ("feedd.conf", "does a file include itself?"),
])
def test_a_fault_is_named_with_its_place(feedd, path, message):
    configure(feedd, path, 4006381333931)
    assert message in feedd.ctl("check", status=EXIT_USAGE).stderr
