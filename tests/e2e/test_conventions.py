"""A column's decimal mark and date order come from the whole file, however late the evidence."""
import pytest

from harness.feedd import EXIT_REJECTS, counts

ROWS = 30000  # several of the producer's batches


@pytest.fixture(autouse=True)
def table(db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, weight numeric, since date)")


def feed(first, usual, last):
    rows = [first, *[usual] * ROWS, last]
    return "sku;weight;since\n" + "".join(f"{index:06};{row}\n" for index, row in enumerate(rows))


def readings(db):
    return db.rows("SELECT DISTINCT weight::text, since::text FROM product ORDER BY 1")


def test_the_last_row_settles_all_before_it(feedd, db):
    text = feed("1.234;03/04/2000", "1.234;03/04/2000", "0,5;20/07/2000")
    feedd.load(text)
    assert readings(db) == [("0.5", "2000-07-20"), ("1234", "2000-04-03")]
    assert feedd.load(text)["sent"] == 0


@pytest.mark.parametrize("last, setting", [("0,5;20/07/2000", "decimal"), ("0.5;07/20/2000", "date_format")])
def test_late_evidence_to_the_contrary_leaves_every_ambiguous_value_rejected(feedd, db, last, setting):
    summary = feedd.load(feed("0.5;20/07/2000", "1.234;03/04/2000", last), status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 2, "rejected": ROWS}
    assert summary["sent"] == 2
    assert setting in summary["reject_groups"][0]["reason"]


@pytest.mark.parametrize("text, weight", [("sku,weight\nA,1.250\n", "1.250"), ("sku;weight\nA;1.250\n", None),
                                          ('sku,weight\nA,"1,250"\n', None)])
def test_only_commas_between_fields_speak_for_a_decimal_point(feedd, db, text, weight):
    feedd.load(f"{text}B{text[3]}7\n", status=0 if weight else EXIT_REJECTS)
    assert db.rows("SELECT weight::text FROM product WHERE sku = 'A'") == ([(weight,)] if weight else [])


@pytest.mark.parametrize("weight, stock, stored", [("1.234,5", "1.200", 1200), ("1,234.5", "1,200", 1200),
                                                   ("4,20", "1.000", None), ("1,234.5", "1.000", None)])
def test_an_integer_borrows_only_a_thousands_separator_that_the_file_uses(feedd, db, weight, stock, stored):
    db.execute("ALTER TABLE product ADD stock integer")
    feedd.load(f"sku;weight;stock\nA;1;{stock}\nB;{weight};7\n", status=0 if stored else EXIT_REJECTS)
    assert db.rows("SELECT stock FROM product WHERE sku = 'A'") == ([(stored,)] if stored else [])


def test_a_stored_number_does_not_settle_the_text_beside_it(feedd, db):
    feedd.direct = True
    feed = '[{"sku": "A", "weight": 1.5}, {"sku": "B", "weight": "1,230"}]'
    feedd.configure(format="json")
    assert "decimal" in feedd.load(feed, status=3)["reject_groups"][0]["reason"]
    feedd.configure(format="json", decimal=",")
    feedd.load(feed)
    assert db.table(columns="weight::text") == [("1.230",), ("1.5",)]
