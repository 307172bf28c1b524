"""A lookup with `create` adds parents only for rows that land."""
import json

import pytest

from harness.feedd import EXIT_REJECTS, counts


def created(table, by="name"):
    return {"from": table, "lookup": {"table": table, "by": by, "create": True}}


COLUMNS = {"sku": "sku", "price": "price", "ean": "ean", "brand_id": created("brand"), "maker_id": created("maker")}


@pytest.fixture(autouse=True)
def tables(feedd, db):
    db.execute("""
        CREATE TABLE brand (id serial PRIMARY KEY, name text UNIQUE);
        CREATE TABLE maker (id serial PRIMARY KEY, name text UNIQUE CHECK (name <> 'bad'));
        CREATE TABLE product (sku text PRIMARY KEY, price int CHECK (price >= 0), ean int UNIQUE,
                              brand_id int REFERENCES brand, maker_id int REFERENCES maker)""")
    feedd.configure(key="sku", columns=COLUMNS)


def test_a_rejected_row_leaves_no_parent(feedd, db, both_transports):
    summary = feedd.load("sku,price,ean,brand,maker\nA,-1,1,Shared,Lone\nB,1,2,Shared,Kept\nC,1,2,Clash,Kept\n"
                         "D,1,3,Second,bad\nE,x,4,Early,\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 1, "rejected": 4}
    assert len(feedd.rejects(summary["run"])) == 4
    assert (db.table("brand", "name"), db.table("maker", "name")) == ([("Shared",)], [("Kept",)])
    assert db.rows("SELECT sku, name FROM product JOIN brand ON id = brand_id") == [("B", "Shared")]


def test_rows_that_wait_for_the_last_pass_get_their_parents_there(feedd, db):
    db.execute("INSERT INTO product (sku, ean) VALUES ('A', 1), ('B', 2), ('C', 3)")
    assert counts(feedd.load("sku,price,ean,brand,maker\nA,1,2,a,\nB,1,3,b,\nC,1,4,c,\n")) == {"updated": 3}
    assert db.table("product JOIN brand ON id = brand_id", "ean, name") == [(2, "a"), (3, "b"), (4, "c")]


def test_a_rejected_row_leaves_no_stub_in_a_tree(feedd, db):
    db.execute("""CREATE TABLE node (id serial PRIMARY KEY, code text UNIQUE, rank int CHECK (rank > 0),
                                     parent_id int REFERENCES node)""")
    feedd.configure(table="node", key="code",
                    columns={"code": "code", "rank": "rank", "parent_id": created("node", "code")})
    summary = feedd.load("code,rank,node\nbad,0,needless\ngood,1,root\nleaf,1,good\n", status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 2, "rejected": 1}
    assert db.table("node", "code") == [("good",), ("leaf",), ("root",)]


def test_messages_leave_no_parent_and_log_each_change_with_its_values(feedd, db, broker):
    feedd.configure(key="sku", columns=COLUMNS, accept_json=True, source=None, history={"table": "log"})
    feedd.drain()
    broker.channel.basic_publish("", "import.product", json.dumps([
        {"sku": "A", "price": 1, "brand": "Kept"}, {"sku": "B", "price": -1, "brand": "Lone"},
        {"sku": "A", "price": 2, "brand": "Kept"}]))
    feedd.drain()
    [(brand,)] = db.table("brand", "id")
    assert db.table("log", "change, old_price, new_price, new_brand_id") == [("insert", None, 1, brand),
                                                                             ("update", 1, 2, brand)]
