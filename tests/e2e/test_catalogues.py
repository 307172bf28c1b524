"""Related tables in one invocation."""
import pytest

from harness.feedd import counts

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
