"""A bad row costs only itself, and can be found and corrected."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts, csv_text, priced

pytestmark = pytest.mark.usefixtures("both_transports")

# The producer sees the first fault while it reads; only PostgreSQL sees the second.
either_judge = pytest.mark.parametrize("bad", ["call us", "-1"], ids=["type", "check"])


def load_with_one_reject(feedd, feed):
    summary = feedd.load(feed, status=EXIT_REJECTS)
    assert counts(summary)["rejected"] == 1
    [reject] = feedd.rejects(summary["run"])
    return reject


def test_middle_row_breaks_a_check(feedd, db, product):
    reject = load_with_one_reject(feedd, "sku,price\nA,1\nB,-1\nC,3\n")
    assert (reject["line"], reject["row"]) == (3, {"sku": "B", "price": "-1"})
    assert "product_price_check" in reject["error"]
    assert db.table() == [("A", 1), ("C", 3)]


def test_reject_shows_the_feeds_own_names_and_values(feedd, db, product):
    feedd.configure(columns={"sku": "Article", "price": "Net price"})
    reject = load_with_one_reject(feedd, 'Article,Colour,Net price\nA,red,1\nB,blue,"ask, ""please"""\n')
    assert (reject["line"], reject["column"]) == (3, "price")
    assert reject["row"] == {"Article": "B", "Net price": 'ask, "please"'}
    assert "ask" in reject["error"]


@pytest.mark.parametrize("column, good, bad", [
    ("varchar(13)", "1234567890123", "12345678901234"),
    ("varchar(3)", "äöü", "äöüß"),
    ("char(2)", "DE", "DEU"),
    ("varchar(3)[]", "{abc}", "{abcd}"),
    ("bit(4)", "1010", "10101"),
    ("varbit(4)", "10", "10101"),
    ("smallint", "32767", "32768"),
    ("integer", "1", "1.5"),
    ("bigint", "-9223372036854775808", "9223372036854775808"),
    ("numeric(4,2)", "99.99", "100.00"),
    ("boolean", "true", "maybe"),
    ("date", "2024-02-29", "2023-02-29"),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc99"),
    ("jsonb", "{}", "{"),
    ("inet", "192.0.2.1", "192.0.2.256"),
    ("size", "small", "huge"),
    ("short", "abc", "abcd"),
    ("positive", "1", "0"),
    ("text NOT NULL", "x", ""),
    ("text", "x", "a\0b"),
])
def test_value_that_does_not_fit_is_rejected_not_cut(feedd, db, column, good, bad):
    db.execute(f"""CREATE TYPE size AS ENUM ('small'); CREATE DOMAIN short AS varchar(3);
                   CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
                   CREATE TABLE product (sku text PRIMARY KEY, value {column})""")
    reject = load_with_one_reject(feedd, csv_text(["sku", "value"], ["A", good], ["B", bad]))
    assert reject["line"] == 3
    assert db.table(columns="sku, value::text IS NOT NULL") == [("A", True)]

    db.execute("INSERT INTO product SELECT 'B', value FROM product")
    versions = db.row_versions()
    load_with_one_reject(feedd, csv_text(["sku", "value"], ["A", good], ["B", bad]))
    assert [version[:3] for version in db.row_versions()] == [version[:3] for version in versions]


def test_invalid_utf8_rejects_its_row(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, name text)")
    reject = load_with_one_reject(feedd, b"sku,name\nA,fine\nB,Tom\x92s\n")
    assert reject["line"] == 3 and "encoding" in reject["error"]
    assert db.table() == [("A", "fine")]


@pytest.mark.parametrize("row", [",2", "B", "B,2,3"], ids=["empty key", "too few fields", "too many fields"])
def test_malformed_row_is_rejected(feedd, db, product, row):
    assert load_with_one_reject(feedd, f"sku,price\nA,1\n{row}\nC,3\n")["line"] == 3
    assert db.table() == [("A", 1), ("C", 3)]


def test_foreign_key_rejects_its_row_even_when_deferred(feedd, db):
    db.execute("""CREATE TABLE brand (name text PRIMARY KEY); INSERT INTO brand VALUES ('known');
                  CREATE TABLE product (sku text PRIMARY KEY,
                                        brand text REFERENCES brand DEFERRABLE INITIALLY DEFERRED)""")
    assert load_with_one_reject(feedd, "sku,brand\nA,known\nB,unknown\nC,known\n")["line"] == 3
    assert db.table(columns="sku") == [("A",), ("C",)]


@either_judge
def test_line_numbers_count_quoted_line_breaks(feedd, db, product, bad):
    feedd.configure(chunk_size=1)
    assert load_with_one_reject(feedd, f'sku,price\n"two\nlines",1\nB,{bad}\n')["line"] == 4
    assert db.table() == [("two\nlines", 1)]


@either_judge
def test_rejected_last_row_leaves_what_the_table_had(feedd, db, product, bad):
    db.execute("INSERT INTO product VALUES ('A', 1)")
    summary = feedd.load(f"sku,price\nA,2\nB,1\nA,{bad}\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 1, "superseded": 1, "rejected": 1}
    assert db.table() == [("A", 1), ("B", 1)]


@either_judge
def test_bad_row_overruled_by_a_later_one_is_superseded(feedd, db, product, bad):
    summary = feedd.load(f"sku,price\nA,{bad}\nA,2\n")
    assert counts(summary) == {"inserted": 1, "superseded": 1}
    assert feedd.rejects(summary["run"]) == []


def test_many_bad_rows_in_one_chunk(feedd, db, product):
    rows = [[f"P{index:04}", -1 if index % 3 == 0 else index] for index in range(600)]
    summary = feedd.load(csv_text(["sku", "price"], *rows), status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 400, "rejected": 200}
    assert [reject["line"] for reject in feedd.rejects(summary["run"])] == list(range(2, 602, 3))
    assert db.table() == [(sku, price) for sku, price in rows if price >= 0]


@either_judge
def test_run_fails_when_every_row_is_rejected(feedd, product, bad):
    summary = feedd.load(priced(2, bad), status=EXIT_FAILED)
    assert (summary["status"], summary["rejected"]) == ("failed", 2)
    assert len(feedd.rejects(summary["run"])) == 2


@either_judge
@pytest.mark.parametrize("limit, status", [(2, EXIT_REJECTS), (1, EXIT_FAILED), (0, EXIT_FAILED),
                                           ("20%", EXIT_REJECTS), ("19%", EXIT_FAILED)])
def test_max_rejects(feedd, product, bad, limit, status):
    feedd.configure(max_rejects=limit)
    summary = feedd.load(priced(8) + f"X,{bad}\nY,{bad}\n", status=status)
    assert ("max_rejects" in (summary["error"] or "")) == (status == EXIT_FAILED)


def test_too_many_rejects_seen_while_reading_stop_every_write(feedd, db, product):
    feedd.configure(max_rejects=1, chunk_size=10)
    feedd.load(priced(100) + "X,bad\nY,bad\n", status=EXIT_FAILED)
    assert db.table() == []
