"""Related tables in one invocation."""
import pytest

from harness.feedd import counts
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("both_transports")


def test_a_group_follows_its_references_and_removes_children_first(feedd, db):
    db.execute("""CREATE TABLE category (id serial PRIMARY KEY, code text UNIQUE, parent int REFERENCES category);
                  CREATE TABLE product (sku text PRIMARY KEY, category int REFERENCES category, price numeric)""")
    by_code = {"table": "category", "by": "code"}
    removing = {"missing": "delete", "max_missing": "100%"}
    feedd.configure_resources({
        "product": {"columns": {"sku": "sku", "price": "price", "category": {"lookup": by_code}},
                    "history": {"table": "log", "columns": ["price"]}, **removing},
        "category": {"key": ["code"], "columns": {"code": "code", "parent": {"lookup": by_code}}, **removing},
    })

    def load(categories, products):
        feedd.write("code,parent\n" + categories, "category.csv")
        feedd.write("sku,category,price\n" + products)
        return [(counts(run), run["removed"], run["sent"]) for run in feedd.run_to_end("--all", "--json").json_lines]

    assert load("tees,tops\ntops,all\nall,\n", "A,tees,1\nB,all,2\n") == [
        ({"inserted": 3}, 0, 3), ({"inserted": 2}, 0, 2)]
    assert load("tees,tops\ntops,all\nall,\n", "A,tees,1\nB,all,2\n") == [
        ({"unchanged": 3}, 0, 0), ({"unchanged": 2}, 0, 0)]
    assert load("all,\n", "B,all,3\n") == [({"unchanged": 1}, 2, 0), ({"updated": 1}, 1, 1)]
    assert db.rows("SELECT sku, change, old_price, new_price FROM log ORDER BY run, sku") == [
        ("A", "insert", None, 1), ("B", "insert", None, 2), ("A", "delete", 1, None), ("B", "update", 2, 3)]


def test_a_skipped_row_whose_key_has_two_readings_holds_the_removals(feedd, db):
    db.execute("CREATE TABLE product (day date PRIMARY KEY); INSERT INTO product VALUES ('2000-04-03')")
    feedd.configure(missing="delete", max_missing="100%", where=({"from": "kind", "values": ["new"]},))
    assert feedd.load("day,kind\n03/04/2000,old\n", status=4)["missing"] == 1


def test_a_key_with_many_nulls_is_found_through_its_index(feedd, db):
    db.execute("""CREATE TABLE product (a int, b int, price int, UNIQUE NULLS NOT DISTINCT (a, b));
                  INSERT INTO product SELECT nullif(n % 2, 0) * n, nullif(1 - n % 2, 0) * n, 1
                  FROM generate_series(1, 20000) n; ANALYZE product""")
    feed = "a,b,price\n" + "".join(f"{2 * n - 1},,2\n,{2 * n},2\n" for n in range(1, 101))
    assert counts(feedd.load(feed)) == {"updated": 200}
    feedd.stop_consumers()
    touched = """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables
                 WHERE n_tup_upd = 200 AND relname = 'product'"""
    wait_until(lambda: db.rows(touched), "the statistics")
    assert db.value(touched) < 50000
