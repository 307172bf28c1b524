"""Which rows get written, and which are left alone."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts, priced

pytestmark = pytest.mark.usefixtures("both_transports")


def test_rows_are_inserted_updated_or_left(feedd, db, product):
    assert counts(feedd.load("sku,price\nA,1\nB,2\nC,3\n")) == {"inserted": 3}
    assert counts(feedd.load("sku,price\nA,1\nB,5\nD,4\n")) == {"inserted": 1, "updated": 1, "unchanged": 1}
    assert db.table() == [("A", 1), ("B", 5), ("C", 3), ("D", 4)]


@pytest.mark.parametrize("chunk_size", [1, 100])
def test_last_row_for_a_key_decides(feedd, db, product, chunk_size):
    feedd.configure(chunk_size=chunk_size)
    feed = "sku,price\nA,1\nA,2\n"
    assert counts(feedd.load(feed)) == {"inserted": 1, "superseded": 1}
    assert db.table() == [("A", 2)]
    versions = db.row_versions()
    assert counts(feedd.load(feed)) == {"unchanged": 1, "superseded": 1}
    assert db.row_versions() == versions


def test_keys_are_compared_as_values_not_as_text(feedd, db):
    db.execute("CREATE TABLE product (id integer PRIMARY KEY, price integer)")
    assert counts(feedd.load("id,price\n7,1\n+7,2\n007,3\n")) == {"inserted": 1, "superseded": 2}
    assert db.table() == [(7, 3)]


def test_same_feed_twice_neither_writes_nor_locks(feedd, db, product):
    feedd.load(priced(200))
    versions = db.row_versions()
    assert counts(feedd.load(priced(200))) == {"unchanged": 200}
    assert db.row_versions() == versions


def test_small_feed_for_a_large_table_writes_only_its_changes(feedd, db, product):
    db.execute("INSERT INTO product SELECT 'P' || n, 1 FROM generate_series(1, 100000) n; ANALYZE product")
    version = "SELECT xmin, xmax FROM product WHERE sku = 'P1'"
    before = db.rows(version)
    summary = feedd.load("sku,price\nP1,1\nP2,2\nnew,3\n")
    assert counts(summary) == {"inserted": 1, "updated": 1, "unchanged": 1}
    assert db.rows(version) == before


def test_row_edited_by_hand_is_repaired(feedd, db, product):
    feed = "sku,price\nA,1\nB,2\nC,3\n"
    feedd.load(feed)
    db.execute("UPDATE product SET price = 9 WHERE sku = 'A'; DELETE FROM product WHERE sku = 'B'")
    assert counts(feedd.load(feed)) == {"inserted": 1, "updated": 1, "unchanged": 1}
    assert db.table() == [("A", 1), ("B", 2), ("C", 3)]


def test_updates_use_no_sequence_values(feedd, db):
    db.execute("CREATE TABLE product (id serial PRIMARY KEY, sku text UNIQUE, price integer)")
    for price in (1, 2, 3):
        feedd.load(priced(10, price))
    assert db.value("SELECT last_value FROM product_id_seq") == 10


def test_partial_feed_updates_known_keys_and_rejects_unknown_ones(feedd, db):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, name text NOT NULL, price integer);
                  INSERT INTO product VALUES ('A', 'Anvil', 1)""")
    summary = feedd.load("sku,price\nA,2\nB,3\n", status=EXIT_REJECTS)
    assert counts(summary) == {"updated": 1, "rejected": 1}
    assert db.table() == [("A", "Anvil", 2)]
    [reject] = feedd.rejects(summary["run"])
    assert reject["line"] == 3 and "name" in reject["error"]


def test_feed_of_nothing_but_keys(feedd, db, product):
    db.execute("INSERT INTO product VALUES ('A', 1)")
    assert counts(feedd.load("sku\nA\nB\n")) == {"inserted": 1, "unchanged": 1}
    assert db.table() == [("A", 1), ("B", None)]


def test_renamed_field_fails_the_run_and_keeps_the_column(feedd, db, product):
    feedd.configure(columns={"sku": "sku", "price": "price"})
    feedd.load("sku,price\nA,1\n")
    summary = feedd.load("sku,cost\nA,2\nB,3\n", status=EXIT_FAILED)
    assert summary["status"] == "failed" and "price" in summary["error"]
    assert db.table() == [("A", 1)]


def test_file_cut_inside_quotes_changes_nothing(feedd, db, product):
    feedd.configure(chunk_size=10)
    assert feedd.load(priced(500) + '"unfinish', status=EXIT_FAILED)["status"] == "failed"
    assert db.table() == []


@pytest.mark.parametrize("mode, outcome, table", [
    ("upsert", {"updated": 1, "inserted": 1}, [("new", 3), ("old", 2)]),
    ("insert", {"skipped": 1, "inserted": 1}, [("new", 3), ("old", 1)]),
    ("update", {"updated": 1, "skipped": 1}, [("old", 2)]),
])
def test_mode(feedd, db, product, mode, outcome, table):
    db.execute("INSERT INTO product VALUES ('old', 1)")
    feedd.configure(mode=mode)
    assert counts(feedd.load("sku,price\nold,2\nnew,3\n")) == outcome
    assert db.table() == table


def test_insert_mode_skips_an_equal_row_too(feedd, db, product):
    db.execute("INSERT INTO product VALUES ('A', 1)")
    feedd.configure(mode="insert")
    assert counts(feedd.load("sku,price\nA,1\n")) == {"skipped": 1}


def test_file_order_decides_between_two_claims_to_a_unique_value(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, slug text UNIQUE)")
    feedd.configure(key=["sku"])
    summary = feedd.load("sku,slug\nZ,lamp\nM,desk\nA,lamp\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 2, "rejected": 1}
    assert db.table() == [("M", "desk"), ("Z", "lamp")]


def test_child_may_come_before_its_parent(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, parent text REFERENCES product)")
    feedd.configure(chunk_size=1)
    assert counts(feedd.load("sku,parent\nC,B\nB,A\nA,\n")) == {"inserted": 3}
    assert db.table() == [("A", None), ("B", "A"), ("C", "B")]


def test_many_new_rows_in_no_order_land_in_chunks_of_neighbouring_keys(feedd, db):
    db.execute("CREATE TABLE product (id serial, sku text PRIMARY KEY, price integer)")
    count = 40_000
    feedd.direct = True
    feed = "sku,price\n" + "".join(f"P{index * 7919 % count:06},{index}\n" for index in range(count))
    assert counts(feedd.load(feed, "--jobs=1")) == {"inserted": count}
    assert db.value("SELECT count(*) FROM product WHERE substr(sku, 2)::int = price::int8 * 7919 %% %s", count) == count
    assert db.value("SELECT count(*) FROM (SELECT sku < lag(sku) OVER (ORDER BY id) AS back FROM product) s "
                    "WHERE back") < 20


def test_many_changed_rows_are_dealt_out_so_that_updates_stay_on_their_pages(feedd, db):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, price integer) WITH (autovacuum_enabled = false);
                  INSERT INTO product SELECT 'P' || to_char(n, 'FM00000'), 1 FROM generate_series(0, 39999) n""")
    feedd.direct = True
    assert counts(feedd.load(priced(40_000, price=2), "--jobs=1")) == {"updated": 40_000}
    assert db.rows("SELECT DISTINCT price FROM product") == [(2,)]
    assert db.value("SELECT count(DISTINCT xmin::text) FROM product WHERE sku < 'P00012'") == 12
