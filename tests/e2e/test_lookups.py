"""Natural keys that become ids."""
import random

import pytest

from harness.feedd import EXIT_REJECTS, EXIT_USAGE, counts, csv_text

NAMED = "product LEFT JOIN category ON category.id = product.category"


@pytest.fixture(autouse=True)
def tables(feedd, db):
    feedd.direct = True
    db.execute("""CREATE TABLE category (id serial PRIMARY KEY, code varchar(8) UNIQUE CHECK (code <> 'banned'),
                                         parent int REFERENCES category);
                  CREATE TABLE product (sku text PRIMARY KEY, category int REFERENCES category, slug text);
                  INSERT INTO category (code) VALUES ('tops'), ('it''s')""")


def by_code(**more):
    return {"lookup": {"table": "category", "by": "code", **more}}


def products(db):
    return db.table(NAMED, "sku, code")


def test_values_become_ids_and_unknown_ones_are_rejected(feedd, db, both_transports):
    feedd.configure(columns={"sku": "sku", "category": by_code()})
    run = feedd.load("sku,category\nA,tops\nB,it's\nC,\nD,hats\n", status=EXIT_REJECTS)
    [reject] = feedd.rejects(run["run"])
    assert (reject["line"], reject["column"]) == (5, "category") and '"hats" is not a known code' in reject["error"]
    assert db.table(columns="sku, category") == [("A", 1), ("B", 2), ("C", None)]
    versions = db.row_versions()
    run = feedd.load("sku,category\nA,tops\nB,it's\nC,\n")
    assert (counts(run), run["sent"], db.row_versions()) == ({"unchanged": 3}, 0, versions)
    assert counts(feedd.load("sku,category\nA,\nB,tops\nC,tops\n")) == {"updated": 3}


def test_an_id_without_a_name_is_not_taken_for_null(feedd, db):
    db.execute("INSERT INTO category (code) VALUES (NULL); INSERT INTO product VALUES ('A', 3)")
    feedd.configure(columns={"sku": "sku", "category": by_code()})
    assert counts(feedd.load("sku,category\nA,\n")) == {"updated": 1}
    assert db.value("SELECT category FROM product") is None


def test_other_settings_give_the_natural_key(feedd, db):
    for settings in {"value": "tops"}, {"from": "none", "default": "tops"}, {"extract": "/(.*)"}, \
                    {"map": (["men/tops", "tops"],)}:
        db.execute("TRUNCATE product")
        feedd.configure(columns={"sku": "sku", "category": {**settings, **by_code()}})
        feedd.load("sku,category,none\nA,men/tops,\n")
        assert products(db) == [("A", "tops")]


def test_match_and_take_of_other_types(feedd, db):
    db.execute("""CREATE EXTENSION citext;
                  CREATE TABLE brand (token uuid PRIMARY KEY DEFAULT gen_random_uuid(), shop int, name citext,
                                      UNIQUE (name, shop));
                  INSERT INTO brand (shop, name) VALUES (8, 'Acme'), (7, 'Acme'), (8, 'Bolt');
                  ALTER TABLE product ADD brand uuid""")
    lookup = {"table": "brand", "by": "name", "take": "token", "match": {"shop": "7"}, "create": True}
    feedd.configure(columns={"sku": "sku", "brand": {"lookup": lookup}})
    feedd.load("sku,brand\nA,ACME\nB,Bolt\nC,Bolt\n")
    assert db.table("product JOIN brand ON token = brand", "sku, shop, name::text") == [
        ("A", 7, "Acme"), ("B", 7, "Bolt"), ("C", 7, "Bolt")]
    assert counts(feedd.load("sku,brand\nA,ACME\nB,bolt\n")) == {"unchanged": 2}


def test_create_adds_only_parents_that_fit(feedd, db):
    feedd.configure(columns={"sku": "sku", "category": by_code(create=True)})
    feed = "sku,category\nA,hats\nB,banned\nC,much too long\nD,hats\nE,tops\n"
    assert feedd.load(feed, "--dry-run", status=EXIT_REJECTS)["inserted"] >= 3
    assert db.value("SELECT count(*) FROM category") == 2
    assert counts(feedd.load(feed, status=EXIT_REJECTS)) == {"inserted": 3, "rejected": 2}
    assert products(db) == [("A", "hats"), ("D", "hats"), ("E", "tops")]


def test_consumers_create_the_same_parents_at_once(feedd, db):
    db.execute("ALTER TABLE product ADD second int REFERENCES category")
    feedd.direct = False
    feedd.configure(columns={"sku": "sku", "category": by_code(create=True), "second": by_code(create=True)},
                    chunk_size=50)
    feedd.start_consumers(4)
    chance = random.Random(5)
    rows = [(f"P{number:04}", f"c{chance.randrange(60)}", f"c{chance.randrange(60)}") for number in range(600)]
    with db.writes_blocked("category"):
        run = feedd.publish(csv_text(["sku", "category", "second"], *rows))
        db.await_blocked_writers(2)
    assert counts(feedd.await_end(run)) == {"inserted": 600}
    assert db.table(f"{NAMED} JOIN category other ON other.id = second", "sku, category.code, other.code") == rows
    assert db.value("SELECT count(*) FROM category") == 62


@pytest.mark.parametrize("chunk_size", [1, 1000])
def test_a_child_may_come_before_its_parent(feedd, db, chunk_size):
    tree = [(f"n{number}", f"n{number // 2}" if number else None) for number in range(30)]
    random.Random(chunk_size).shuffle(tree)
    feedd.configure(table="category", key=["code"], columns={"code": "code", "parent": by_code()},
                    chunk_size=chunk_size)
    run = feedd.load(csv_text(["code", "parent"], ["orphan", "nobody"], ["child", "orphan"], *tree),
                     status=EXIT_REJECTS)
    assert counts(run) == {"inserted": 30, "rejected": 2}
    assert set(db.rows("""SELECT c.code, p.code FROM category c LEFT JOIN category p ON p.id = c.parent
                          WHERE c.id > 2""")) == set(tree)


def test_create_in_a_tree_leaves_the_feeds_own_rows_to_it(feedd, db):
    feedd.configure(table="category", key=["code"], columns={"code": "code", "parent": by_code(create=True)},
                    mode="insert", chunk_size=1)
    assert counts(feedd.load("code,parent\nd,c\nc,b\nb,a\n")) == {"inserted": 3}
    assert db.table("category c JOIN category p ON p.id = c.parent", "c.code, p.code") == [
        ("b", "a"), ("c", "b"), ("d", "c")]


def test_create_opens_a_ring(feedd, db):
    feedd.configure(table="category", key=["code"], columns={"code": "code", "parent": by_code(create=True)})
    feedd.load("code,parent\na,b\nb,a\nc,c\n")
    assert db.table("category c JOIN category p ON p.id = c.parent", "c.code, p.code") == [
        ("a", "b"), ("b", "a"), ("c", "c")]


def test_a_second_unique_index_with_a_lookup(feedd, db):
    db.execute("CREATE UNIQUE INDEX ON product (category, slug); INSERT INTO product VALUES ('A', 1, 'x')")
    feedd.configure(key=["sku"], columns={"sku": "sku", "slug": "slug", "category": by_code()}, chunk_size=1)
    run = feedd.load("sku,category,slug\nB,tops,x\nC,tops,x\nD,it's,y\nE,it's,y\nA,it's,x\n", status=EXIT_REJECTS)
    assert counts(run) == {"inserted": 2, "updated": 1, "rejected": 2}
    assert products(db) == [("A", "it's"), ("B", "tops"), ("D", "it's")]


def test_a_lookup_in_the_key(feedd, db):
    db.execute("CREATE TABLE label (category int, locale text, name text, PRIMARY KEY (category, locale))")
    feedd.configure(table="label", columns={"category": by_code(), "locale": "locale", "name": "name"})
    feed = "category,locale,name\ntops,de,x\ntops,en,y\ntops,de,z\n,de,x\n"
    assert counts(feedd.load(feed, status=EXIT_REJECTS)) == {"inserted": 2, "superseded": 1, "rejected": 1}
    assert feedd.load(feed, status=EXIT_REJECTS)["sent"] == 0
    assert sorted(db.table("label")) == [(1, "de", "z"), (1, "en", "y")]


def test_check_finds_faults(feedd, db):
    db.execute("CREATE TABLE brand (id int, code text UNIQUE, name text NOT NULL)")
    for column, lookup, message in [
        ("category", {"table": "nowhere"}, "nowhere"),
        ("category", {"by": "parent"}, "CREATE UNIQUE INDEX"),
        ("category", {"match": {"parent": "seven"}}, "seven"),
        ("category", {"table": "brand", "create": True}, "name needs a value"),
        ("sku", {"table": "brand", "take": "name"}, "name is not unique"),
    ]:
        feedd.configure(columns={"sku": "sku", column: by_code(**lookup)})
        assert message in feedd.ctl("check", status=EXIT_USAGE).stderr


def test_the_documented_privileges_suffice_and_check_names_each(feedd, db):
    role, url = db.create_role()
    db.execute(f"GRANT SELECT, INSERT, UPDATE ON product TO {role}")
    feedd.configure({"database": url}, columns={"sku": "sku", "category": by_code(create=True)})
    for grant in "SELECT ON category", "INSERT ON category", "USAGE ON SEQUENCE category_id_seq":
        assert "permission denied" in feedd.ctl("check", status=EXIT_USAGE).stderr
        db.execute(f"GRANT {grant} TO {role}")
    assert counts(feedd.load("sku,category\nA,hats\nB,tops\n")) == {"inserted": 2}
