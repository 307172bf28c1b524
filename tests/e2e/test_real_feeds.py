"""Catalogues of real shops arrive through the broker as Python's csv module reads them."""
import csv
import re
from pathlib import Path

import pytest

from harness.feedd import counts

# These files are other people's, so they are kept beside the checkout and not in it.
FEEDS = Path(__file__).resolve().parents[3] / "shared" / "feeds"


def unpadded(row):
    return tuple((cell or "").strip(" \t") or None for cell in row)


@pytest.mark.parametrize("name, key, size", [
    ("spryker/product_abstract.csv", "abstract_sku", 228),
    ("shops/magento_configurable_products.csv", "sku", 1994),
])
def test_every_cell_arrives(feedd, db, name, key, size):
    path = FEEDS / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    columns = ", ".join(re.sub(r"\W", "_", field) + " text" for field in header)
    db.execute(f"CREATE TABLE product ({columns}, PRIMARY KEY ({key}))")
    feedd.configure(source=path, chunk_size=100)

    for outcome in ("inserted", "unchanged"):
        [summary] = feedd.run_to_end("--all", "--json").json_lines
        assert counts(summary) == {outcome: size}
    position = header.index(key)
    stored = {row[position]: row for row in map(unpadded, db.table())}
    assert stored == {row[position]: row for row in map(unpadded, rows)}
