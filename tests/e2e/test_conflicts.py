"""Rows with one key and different values: the last wins, and the summary shows what it replaced."""
import pytest

from harness.feedd import counts


@pytest.fixture(autouse=True, params=["text", "citext"])
def product(request, feedd, db):
    db.execute(f"""CREATE EXTENSION citext;
                   CREATE TABLE product (sku {request.param} PRIMARY KEY, size text, price numeric(5, 2))""")
    feedd.direct = True


def test_only_rows_that_differ_from_the_last_count(feedd, db):
    feed = "sku,size,price\nA,S,1\nB,S,1.0\nA,S,1\nA,L,1\nB,S,1.00\nA,L,1\n"
    for run in feedd.load(feed, "--dry-run"), feedd.load(feed):
        assert (counts(run), run["conflicts"]) == ({"inserted": 2, "superseded": 4}, 2)
        assert 'sku = A: size "S" in line 2 gives way to "L" in line 7' in run["conflict_sample"]
    assert "2 superseded rows conflict" in feedd.ctl("status", run["run"]).stdout


def test_all_are_counted_and_ten_are_shown(feedd):
    run = feedd.load("sku,size\n" + "".join(f"A,{size}\n" for size in range(50)))
    assert (run["conflicts"], len(run["conflict_sample"])) == (49, 10)


def test_rows_that_only_complete_each_other_do_not_conflict(feedd):
    feedd.configure(empty="keep")
    assert feedd.load("sku,size,price\nA,S,\nA,,1\nB,S,\nB,L,1\n")["conflicts"] == 1
