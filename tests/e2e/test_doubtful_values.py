"""Values that would land with another meaning than the supplier's: prices, currencies, keys and booleans."""
import pytest

from harness.feedd import EXIT_HELD, EXIT_REJECTS, EXIT_USAGE, counts
from test_corrections import exported, saved
from test_messages import publish

TRIMMING = r"(?s)^[\s\p{Z}\p{Cf}]*(.*[^\s\p{Z}\p{Cf}])"


@pytest.fixture(autouse=True)
def table(db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price numeric(10,2), weight numeric, unit text, "
               "active boolean, tags text[])")


def stored(db, column="price"):
    return dict(db.rows(f"SELECT sku, {column}::text FROM product"))


def reason(summary):
    return summary["reject_groups"][0]["reason"]


@pytest.mark.parametrize("form, feed", [
    ("csv", "sku,price\nA,1.299 €\nB,899 €\n"),
    ("csv", "sku,price\nA,1.299\nB,899\n"),
    ("csv", "sku,weight,price\nA,1.299 €,\nB,,899\n"),
    ("csv", "sku;price;weight\nA;1.299;0.5\nB;899;1\n"),
    ("csv", "sku;price;weight\nA;1,299;0,5\nB;899;1\n"),
    ("xml", "<r><i><sku>A</sku><price>1.299 €</price></i><i><sku>B</sku><price>899 €</price></i></r>"),
    ("json", '[{"sku": "A", "price": "1.299 €"}, {"sku": "B", "price": 899.0}]')])
def test_a_borrowed_mark_makes_no_fraction_of_a_price(feedd, db, form, feed):
    feedd.direct = True
    feedd.configure(format=form)
    assert "`decimal`" in reason(feedd.load(feed, status=EXIT_REJECTS))
    assert stored(db) == {"B": "899.00"}


def test_a_mark_of_the_column_itself_is_enough(feedd, db):
    feedd.load("sku,price\nA,1.299 €\nB,1.35 €\n")
    assert stored(db) == {"A": "1.30", "B": "1.35"}


def test_corrected_rejects_only_borrow_what_their_run_borrowed(feedd, db):
    feed = "sku,price,weight\nA,1.299 €,1.250\nB,2.450 €,1\nC,3.100 €,1\nD,899 €,1.500\n"
    rows = exported(feedd, feedd.load(feed, status=EXIT_REJECTS))
    rows[0]["price"] = "1299.00 €"
    assert counts(feedd.load(saved(rows, ";"), status=EXIT_REJECTS)) == {"inserted": 1, "rejected": 2}
    rows[1]["price"] = "2.450,00 €"
    feedd.load(saved(rows[1:2], ";"))
    feedd.configure(columns={"sku": "sku", "price": {"decimal": ","}})
    feedd.load(saved(rows[2:]))
    assert stored(db) == {"A": "1299.00", "B": "2450.00", "C": "3100.00", "D": "899.00"}
    assert stored(db, "weight") == {"A": "1.250", "B": "1", "C": None, "D": "1.500"}


def test_messages_borrow_the_point_and_keep_to_a_set_currency(feedd, db, broker):
    feedd.configure(accept_json=True, source=None,
                    columns={"sku": "sku", "price": {"currency": "EUR"}, "weight": "weight"})
    prices = {"A": "1.299 €", "B": "1.299", "C": 1.299, "D": "5 USD", "E": "5 €"}
    publish(broker, [{"sku": sku, "price": price, "weight": "1.250"} for sku, price in prices.items()])
    feedd.drain()
    assert stored(db) == {"C": "1.30", "E": "5.00"}
    assert set(stored(db, "weight").values()) == {"1.250"}


@pytest.mark.parametrize("prices, currency, kept", [
    (["12.99 EUR", "1299 JPY", "12.99 USD"], None, [0]),
    (["5 USD", "5 €", "EUR 5", "5"], None, [1, 2, 3]),
    (["$5", "$6", "5 USD", "US$5", "5 CAD"], None, [0, 1, 2, 3]),
    (["5 kr", "5 kr.", "5 SEK", "£5"], None, [0, 1, 2]),
    (["6,31руб", "7 RUB", "12 грн"], None, [0, 1]),
    (["1.299 €", "899 €", "12.99 USD"], None, [1]),
    (["5 USD", "6 USD", "5 €"], "EUR", [2]),
    (["6,31руб", "12 грн", "990 Ft", "Rp 15000", "12 Kč"], "any", [0, 1, 2, 3, 4])])
def test_a_column_holds_one_currency(feedd, db, prices, currency, kept):
    feedd.direct = True
    feedd.configure(columns={"sku": "sku", "price": {"currency": currency} if currency else "price"})
    feed = "sku;price\n" + "".join(f"{index};{price}\n" for index, price in enumerate(prices))
    summary = feedd.load(feed, status=0 if len(kept) == len(prices) else EXIT_REJECTS)
    assert sorted(map(int, stored(db))) == kept
    assert any("`currency`" in group["reason"] for group in summary["reject_groups"]) == (currency != "any")


def test_the_whole_feed_settles_the_currency_also_for_its_rejects(feedd, db):
    feed = "sku;price\nA;5 USD\n" + "".join(f"{index};5 €\n" for index in range(30000))
    summary = feedd.load(feed, status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 30000, "rejected": 1}
    [row] = exported(feedd, summary)
    summary = feedd.load(saved([row, {**row, "sku": "B", "price": "4 EUR"}]), status=EXIT_REJECTS)
    assert "is in USD, but the column is in €" in reason(summary)


def test_currencies_mix_where_another_column_reads_the_field(feedd, db):
    feedd.configure(columns={"sku": "sku", "price": "price", "unit": {"from": "price", "extract": "[A-Z]{3}"}})
    feedd.load("sku,price\nA,12.99 EUR\nB,1299 JPY\n")
    assert stored(db, "(price || unit)") == {"A": "12.99EUR", "B": "1299.00JPY"}


@pytest.mark.parametrize("column, settings, words", [
    ("price", {"currency": "dollars"}, "a code such as"), ("unit", {"currency": "EUR"}, "must hold numbers"),
    ("price", {"borrowed_decimal": "."}, "use decimal")])
def test_a_wrong_setting_is_named(feedd, column, settings, words):
    feedd.configure(columns={"sku": "sku", column: settings})
    feedd.write("sku,price,unit\nA,1,x\n")
    result = feedd.producer("--direct", "--resource=product", status=EXIT_USAGE)
    assert words in result.stdout + result.stderr


@pytest.mark.parametrize("kind", ["text", "varchar(20)", "numeric", "numeric(14)", "double precision", "bigint"])
def test_a_key_with_an_exponent_is_rejected_and_removes_nothing(feedd, db, kind):
    db.execute(f"ALTER TABLE product ALTER sku TYPE {kind} USING NULL")
    feedd.direct = True
    feedd.configure(missing="delete", max_missing="100%")
    feedd.load("sku;price\n4006381333931;1\n7;1\n")
    summary = feedd.load("sku;price\n4,00638E+12;2\n4.00639e+12;2\n4E+12;2\n7;2\n", status=EXIT_HELD)
    assert summary["rejected"] == 3 and "exponent" in reason(summary)
    assert {int(sku): price for sku, price in stored(db).items()} == {4006381333931: "1.00", 7: "2.00"}


def test_article_numbers_with_an_e_are_keys(feedd, db):
    keys = ["1E10", "12E+34", "1.5E3", "4,00638E+12x", "Größe", "é"]
    feedd.load("sku;price\n" + "".join(f"{key};1\n" for key in keys))
    assert sorted(stored(db)) == sorted(keys)


def test_a_lookup_creates_no_parent_from_a_damaged_key(feedd, db):
    db.execute("CREATE TABLE box (id serial PRIMARY KEY, ean text UNIQUE); ALTER TABLE product ADD box int")
    feedd.configure(columns={"sku": "sku", "box": {"lookup": {"table": "box", "by": "ean", "create": True}}})
    summary = feedd.load("sku;box\nA;4,00638E+12\nB;7\u200b\nC;7\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 1, "rejected": 2}
    assert db.rows("SELECT ean FROM box") == [("7",)]


def test_invisible_ends_neither_duplicate_nor_remove_a_row(feedd, db):
    db.execute("INSERT INTO product (sku) VALUES ('A'), ('B'), (U&'C\\00A0'), ('D'), ('E')")
    feedd.configure(missing="delete", max_missing="100%")
    feed = 'sku,price\nA\u00a0,1\n\u200bB,1\nC\u00a0,1\n"D\n ",1\nE,1\n'
    summary = feedd.load(feed, status=EXIT_HELD)
    assert summary["rejected"] == 4 and "invisible character U+00A0" in reason(summary)
    assert sorted(stored(db)) == ["A", "B", "C\u00a0", "D", "E"]

    db.execute("UPDATE product SET sku = 'C' WHERE sku LIKE 'C%'")
    feedd.configure(columns={"sku": {"extract": TRIMMING}, "price": "price"})
    feedd.load(feed)
    assert stored(db) == dict.fromkeys("ABCDE", "1.00")


@pytest.mark.parametrize("pairs, expected", [
    ((["Y", "false"], ["N", "true"]), {"A": "false", "B": "true", "E": None}),
    ((["Y", "true"], ["-", "false"]), {"A": "true", "B": "false", "C": "true", "D": "false", "E": None})])
def test_a_map_that_inverts_a_boolean_lets_no_other_word_pass(feedd, db, pairs, expected):
    feedd.configure(columns={"sku": "sku", "active": {"map": pairs}})
    feedd.load("sku,active\nA,Y\nB,n\nC,yes\nD,0\nE,\n", status=0 if len(expected) == 5 else EXIT_REJECTS)
    assert stored(db, "active") == expected


def test_an_escaped_separator_stays_in_its_item(feedd, db):
    feedd.configure(columns={"sku": "sku", "tags": {"split": ","}})
    feedd.load('sku,tags\nA,"1\\,2 m, 1\\,5 m,, a\\b"\n')
    assert db.rows("SELECT tags FROM product") == [(["1,2 m", "1,5 m", "a\\b"],)]
