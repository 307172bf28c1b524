"""conf/catalog loads Spryker's sample shop, and the demo's two days, as a reading in Python has them."""
import csv
import json
import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from harness.feedd import EXIT_REJECTS, counts

ROOT = Path(__file__).resolve().parents[2]
CATALOG = ROOT / "conf" / "catalog"
# These files are other people's, so they are kept beside the checkout and not in it.
SPRYKER = ROOT.parent / "shared" / "feeds" / "spryker"
LOCALES = ("de_DE", "en_US")
NATURAL_KEYS = {"category": "category_key", "product_abstract": "sku", "product_concrete": "sku", "locale": "name",
                "attribute": "name", "tax_set": "name", "warehouse": "name"}


def records(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [{field: cell or None for field, cell in row.items()} for row in csv.DictReader(file)]


def parsed(parse, cell):
    return None if cell is None else parse(cell)


def texts(rows, key, *fields):
    return [(row[key], locale, *(row[f"{field}.{locale}"] for field in fields)) for row in rows for locale in LOCALES]


def attributes(rows, key, localised):
    pattern = r"attribute_key_\d+\.(\w+)" if localised else r"attribute_key_\d+"
    return [(row[key], name, *match.groups(), row[field.replace("attribute_key", "value")])
            for row in rows for field, name in row.items() if name and (match := re.fullmatch(pattern, field))]


def category_tables(rows):
    return {
        "category": [(row["category_key"], row["parent_category_key"], row["is_active"] == "1",
                      row["is_in_menu"] == "1", parsed(int, row["node_order"])) for row in rows],
        "category_text": texts(rows, "category_key", "name", "meta_title", "meta_description"),
    }


def abstract_tables(rows):
    return {
        "product_abstract": [(row["abstract_sku"], row["tax_set_name"], row["color_code"],
                              *(parsed(datetime.fromisoformat, row[end]) for end in ("new_from", "new_to")))
                             for row in rows],
        "abstract_category": [(row["abstract_sku"], key) for row in rows for key in row["category_key"].split(",")],
        "abstract_text": texts(rows, "abstract_sku", "name", "url", "description", "meta_title", "meta_description"),
        "abstract_attribute": attributes(rows, "abstract_sku", localised=False),
        "abstract_local_attribute": attributes(rows, "abstract_sku", localised=True),
    }


def concrete_tables(rows):
    return {
        "product_concrete": [(row["concrete_sku"], row["abstract_sku"], row["is_active"] != "0") for row in rows],
        "concrete_text": texts(rows, "concrete_sku", "name", "description"),
        "concrete_attribute": attributes(rows, "concrete_sku", localised=False),
        "concrete_local_attribute": attributes(rows, "concrete_sku", localised=True),
        "bundle_part": [(row["concrete_sku"], part, int(quantity))
                        for row in rows for part, quantity in re.findall(r"([\w-]+)/(\d+)", row["bundled"] or "")],
    }


def expected_tables(folder):
    """With natural keys in place of ids."""
    return {
        **category_tables(records(folder / "category.csv")),
        **abstract_tables(records(folder / "product_abstract.csv")),
        **concrete_tables(records(folder / "product_concrete.csv")),
        "image": [(row["product_image_key"], row["abstract_sku"], row["concrete_sku"], row["locale"],
                   row["external_url_large"], row["external_url_small"], int(row["sort_order"]))
                  for row in records(folder / "product_image.csv")],
        "price": [(row["abstract_sku"], row["concrete_sku"], row["price_type"], row["store"], row["currency"],
                   int(row["value_net"]), int(row["value_gross"]), parsed(json.loads, row["price_data.volume_prices"]))
                  for row in records(folder / "product_price.csv") if row["value_gross"].isdigit()],
        "stock": [(row["concrete_sku"], row["name"], Decimal(row["quantity"]), row["is_never_out_of_stock"] == "1")
                  for row in records(folder / "product_stock.csv")],
    }


def stored_rows(db, table):
    """The unmarked rows. Only a real foreign key turns an id back into its natural key."""
    columns = dict(db.rows("""SELECT attname, confrelid::regclass::text FROM pg_attribute
                              LEFT JOIN pg_constraint ON (conrelid, conkey[1], contype) = (attrelid, attnum, 'f')
                              WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum""", table))
    values = [f"(SELECT {NATURAL_KEYS[parent]} FROM {parent} WHERE id = t.{column})" if parent else column
              for column, parent in columns.items() if column not in ("id", "discontinued_at")]
    unmarked = "discontinued_at IS NULL" if "discontinued_at" in columns else "true"
    return db.rows(f"SELECT {', '.join(values)} FROM {table} t WHERE {unmarked}")


def bag(rows):
    return Counter(json.dumps(row, default=str, sort_keys=True) for row in rows)


@pytest.fixture
def load(feedd, db, broker):
    """Imports a folder, checks every table, and returns the summaries by resource."""
    db.execute((CATALOG / "schema.sql").read_text())
    feedd.config.write_text(f'database = "{db.url}"; broker = "{broker.url}";\n{(CATALOG / "feedd.conf").read_text()}')

    def load(folder, status=0):
        expected = expected_tables(folder)
        for table in expected:
            broker.delete_after_test(f"import.{table}")
        feedd.start_consumers()
        summaries = feedd.producer("--group=catalog", "--wait", "--json", env={"FEEDS": str(folder)},
                                   status=status).json_lines
        assert sorted(summary["resource"] for summary in summaries) == sorted(expected)
        for table, rows in expected.items():
            assert rows and bag(stored_rows(db, table)) == bag(rows), table
        return {summary["resource"]: summary for summary in summaries}
    return load


def row_versions(db):
    tables = db.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {table: db.row_versions(table) for table, in tables}


@pytest.mark.skipif(not SPRYKER.exists(), reason=f"{SPRYKER} is absent")
def test_the_sample_shop_arrives_and_a_second_run_writes_nothing(load, db):
    first = load(SPRYKER)
    assert counts(first["product_abstract"]) == {"inserted": 228}
    assert db.rows("SELECT change, count(*) FROM price_history GROUP BY 1") == [("insert", 776)]

    before = row_versions(db)
    second = load(SPRYKER)
    assert {name: summary["sent"] for name, summary in second.items()} == dict.fromkeys(first, 0)
    assert row_versions(db) == before


def test_the_demos_two_days(load, feedd, db):
    monday = load(CATALOG / "monday", status=EXIT_REJECTS)
    assert {name: summary["rejected"] for name, summary in monday.items() if summary["rejected"]} == {"price": 1}

    tuesday = load(CATALOG / "tuesday")
    assert counts(tuesday["price"]) == {"inserted": 2, "updated": 1, "unchanged": 12}
    for name, summary in tuesday.items():
        assert summary["sent"] == summary["inserted"] + summary["updated"], name
    assert db.rows("SELECT sku FROM product_abstract WHERE discontinued_at IS NOT NULL") == [("TORCH",)]
    assert db.rows("""SELECT sku, change, old_gross, new_gross FROM price_history
                      JOIN product_abstract ON id = abstract_id WHERE run = %s ORDER BY sku""",
                   tuesday["price"]["run"]) == [("BED", "insert", None, 11900), ("KNIFE", "update", 5400, 4900),
                                                ("RAKE", "insert", None, 1290), ("TORCH", "delete", 2195, None)]
