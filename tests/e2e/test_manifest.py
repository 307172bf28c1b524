"""Every real file beside the checkout arrives with the records and keys that its manifest gives."""
import csv
import json

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts
from test_real_feeds import FEEDS

# What a user would have to add for these files; the messages that ask for it are tested below.
SETTINGS = {
    "xml/yandex_cp1251.xml": {"records": "/yml_catalog/shop/offers/offer"},  # four lists have an @id
    "dialects/latin1.csv": {"encoding": "ISO-8859-1"},
    "dialects/escaping.csv": {"escape": "\\"},
    "shops/shopify_transporter_products.csv": {"ragged": "allow"},
    "shops/shopware_article_complete.csv": {"ragged": "allow"},
}
SEVERAL_MEMBERS = "dialects/2-files.zip"


def manifest():
    if not (FEEDS / "MANIFEST.tsv").exists():
        return []
    with (FEEDS / "MANIFEST.tsv").open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def each_entry(wanted):
    entries = [pytest.param(entry, id=entry["path"]) for entry in manifest() if wanted(entry)]
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"{FEEDS} is absent"))
    return pytest.mark.parametrize("entry", entries or [absent])


def configure(feedd, db, entry, fields, key_size, **settings):
    names = [f"c{index}" for index in range(len(fields))]
    db.execute(f"CREATE TABLE product ({' text, '.join(names)} text, UNIQUE ({', '.join(names[:key_size])}))")
    columns = {name: {"from": field, "default": ""} for name, field in zip(names, fields)}
    feedd.configure(source=FEEDS / entry["path"], columns=columns, **settings)


def configure_key(feedd, db, entry, **settings):
    key = entry["natural_key"].split("+")
    configure(feedd, db, entry, key, len(key), **settings)


def imported(feedd, status=0):
    [summary] = feedd.run_to_end("--all", "--json", status=status).json_lines
    return summary


@each_entry(lambda entry: entry["natural_key"] != "-" and entry["path"] != SEVERAL_MEMBERS)
def test_records_and_keys_are_the_manifests(feedd, db, entry):
    configure_key(feedd, db, entry, **SETTINGS.get(entry["path"], {}))
    summary = imported(feedd)
    assert summary["read"] == int(entry["records"])
    assert counts(summary)["inserted"] == int(entry["distinct_keys"])
    assert db.value("SELECT count(*) FROM product p WHERE p::text ~ '[[:alnum:]]'") == summary["inserted"]


@each_entry(lambda entry: entry["path"].startswith("csv-spectrum/"))
def test_csv_spectrum_equals_its_expected_json(feedd, db, entry):
    expected = json.loads((FEEDS / entry["path"].replace("csvs/", "json/")).with_suffix(".json").read_text())
    configure(feedd, db, entry, list(expected[0]), 1)
    assert counts(imported(feedd)) == {"inserted": int(entry["records"])}
    assert sorted(db.table()) == sorted(tuple(row.values()) for row in expected)


@each_entry(lambda entry: "ragged" in SETTINGS.get(entry["path"], {}))
def test_ragged_rows_are_rejected_by_default(feedd, db, entry):
    configure_key(feedd, db, entry)
    summary = imported(feedd, status=EXIT_FAILED if "shopware" in entry["path"] else EXIT_REJECTS)
    assert "ragged" in summary["reject_groups"][0]["reason"]


@each_entry(lambda entry: entry["path"] == SEVERAL_MEMBERS)
def test_a_zip_with_several_candidates_asks_for_member(feedd, db, entry):
    configure_key(feedd, db, entry)
    assert "member" in imported(feedd, status=EXIT_FAILED)["error"]
