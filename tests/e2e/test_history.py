"""A row for each real change."""
import pytest

from harness.feedd import EXIT_REJECTS, EXIT_USAGE, counts, priced

PRICES = {"table": "log", "columns": ["price"]}


@pytest.fixture(autouse=True)
def tables(feedd, db):
    feedd.direct = True
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, price integer CHECK (price >= 0), slug text UNIQUE,
                                        active boolean)""")


def log(db, columns="sku, change, old_price, new_price", table="log"):
    return db.rows(f"SELECT {columns} FROM {table} ORDER BY run, 1")


def test_only_real_changes_of_the_named_columns(feedd, db, both_transports):
    feedd.configure(key=["sku"], history=PRICES)
    first = feedd.load("sku,price,slug\nA,9,a\nA,1,a\nB,,b\nC,-1,c\nD,4,d\n", status=EXIT_REJECTS)["run"]
    second = feedd.load("sku,price,slug\nA,1,x\nB,2,b\nC,-1,c\nD,,d\n", status=EXIT_REJECTS)["run"]
    feedd.load("sku,price,slug\nA,1,x\nB,2,b\n")
    assert log(db, "sku, run, change, old_price, new_price") == [
        ("A", first, "insert", None, 1), ("B", first, "insert", None, None), ("D", first, "insert", None, 4),
        ("B", second, "update", None, 2), ("D", second, "update", 4, None)]
    assert db.value("""SELECT bool_and(changed_at BETWEEN started_at AND finished_at)
                       FROM log JOIN feedd.run ON id = run""")


def test_marks_and_restores(feedd, db):
    feedd.configure(history=PRICES, missing={"column": "active", "value": "false", "restore": "true"},
                    max_missing="100%")
    for rows in "A,1\nB,2\n", "A,1\n", "A,1\n", "A,1\nB,2\n", "A,1\n", "A,1\nB,3\n":
        feedd.load("sku,price\n" + rows)
    assert log(db)[2:] == [("B", "mark", 2, 2), ("B", "restore", 2, 2), ("B", "mark", 2, 2), ("B", "restore", 2, 3)]


def test_a_protected_row_has_no_deletion(feedd, db):
    db.execute("""INSERT INTO product VALUES ('A', 1), ('B', 2), ('C', 3);
                  CREATE TABLE sale (sku text NOT NULL REFERENCES product ON DELETE SET NULL);
                  INSERT INTO sale VALUES ('B')""")
    feedd.configure(history=PRICES, missing="delete", max_missing="100%")
    assert feedd.load("sku,price\nA,1\n")["removed"] == 1
    assert log(db) == [("C", "delete", 3, None)]


def test_tries_that_are_undone_leave_no_trace(feedd, db):
    db.execute("INSERT INTO product VALUES ('A', 1, 'x')")
    feedd.configure(key=["sku"], history=PRICES, chunk_size=1)
    feedd.load("sku,price,slug\nB,2,x\nC,3,x\nA,4,y\n", status=EXIT_REJECTS)
    assert log(db) == [("A", "update", 1, 4), ("B", "insert", None, 2)]


def test_a_consumer_killed_in_mid_chunk_records_once(feedd, db):
    feedd.configure(history=PRICES, chunk_size=10)
    run = feedd.publish(priced(30))
    with db.writes_blocked("log"):
        victim = feedd.start("feedd-consumer")
        db.await_blocked_writers()
        victim.kill()
        assert db.table() == []
    feedd.start_consumers()
    assert counts(feedd.await_end(run)) == {"inserted": 30}
    assert db.rows("SELECT count(*), count(DISTINCT sku) FROM log") == [(30, 30)]


def test_the_table_is_created_beside_its_own_with_all_that_the_feed_writes(feedd, db):
    db.execute("""CREATE SCHEMA "My Shop"; CREATE DOMAIN amount AS numeric(5, 2) NOT NULL;
                  CREATE TABLE brand (id int PRIMARY KEY, name text UNIQUE); INSERT INTO brand VALUES (7, 'acme');
                  CREATE TABLE "My Shop".offer (brand int PRIMARY KEY, "Net Price" amount, data json)
                      PARTITION BY LIST (brand);
                  CREATE TABLE rest PARTITION OF "My Shop".offer DEFAULT""")
    feedd.configure(table='"My Shop".offer', history={"table": "log"}, columns={
        "brand": {"lookup": {"table": "brand", "by": "name"}},
        "net": {"column": "Net Price", "from": "net"}, "data": "data"})
    feedd.load("brand,net,data\nacme,1,[1]\n", "--dry-run")
    assert db.value("""SELECT to_regclass('"My Shop".log')""") is None
    for data in "[1]", "[1]", "[2]":
        feedd.load(f"brand,net,data\nacme,1,{data}\n")
    assert log(db, 'brand, "old_Net Price", "new_Net Price", old_data, new_data', '"My Shop".log') == [
        (7, None, 1, None, [1]), (7, 1, 1, [1], [2])]


def test_a_table_of_keys_alone(feedd, db):
    feedd.configure(history={"table": "log"}, missing="delete", max_missing="100%")
    feedd.load("sku\nA\n")
    feedd.load("sku\nB\n")
    assert log(db, "sku, change") == [("A", "insert"), ("A", "delete"), ("B", "insert")]


def test_check_names_what_the_table_lacks(feedd, db):
    role, url = db.create_role()
    db.execute(f"REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT SELECT, INSERT, UPDATE ON product TO {role}")
    feedd.configure({"database": url}, key=["sku"], history=PRICES)
    for message, remedy in [
        ("GRANT CREATE ON SCHEMA public",
         "CREATE TABLE log (sku text, run bigint, changed_at timestamptz, change text)"),
        ("_price", "ALTER TABLE log ADD old_price int, ADD new_price int"),
        ("permission denied", f"GRANT INSERT ON log TO {role}"),
    ]:
        assert message in feedd.ctl("check", status=EXIT_USAGE).stderr
        db.execute(remedy)
    feedd.load("sku,price\nA,1\n")
    feedd.load("sku,price\nA,2\n")
    assert log(db) == [("A", "insert", None, 1), ("A", "update", 1, 2)]
