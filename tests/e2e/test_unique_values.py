"""Values of a second unique index that move between rows, or that a trigger makes."""
import random

import pytest

from harness.feedd import EXIT_REJECTS, counts, csv_text

pytestmark = pytest.mark.usefixtures("both_transports")


def ranking(positions):
    return csv_text(["sku", "position"], *enumerate(positions))


def shuffled(count, seed):
    return random.Random(seed).sample(range(count), count)


def test_a_whole_ranking_shifts_by_one(feedd, db):
    """Each row waits for another, in no order: trying them again and again would never end in time."""
    db.execute("CREATE TABLE product (sku int PRIMARY KEY, position int UNIQUE)")
    feedd.configure(key=["sku"], chunk_size=500)
    positions = shuffled(2000, seed=1)
    feedd.load(ranking(positions))
    shifted = [position + 1 for position in positions]
    assert counts(feedd.load(ranking(shifted))) == {"updated": 2000}
    assert db.table() == list(enumerate(shifted))


def test_a_deferrable_ranking_is_reshuffled_around_a_bad_row(feedd, db):
    db.execute("CREATE TABLE product (sku int PRIMARY KEY, position int UNIQUE INITIALLY DEFERRED)")
    feedd.configure(key=["sku"], chunk_size=40)
    feedd.load(ranking([*shuffled(100, seed=1), 500]))
    wanted = [*shuffled(100, seed=2), 500]
    summary = feedd.load(ranking([*wanted, 500]), status=EXIT_REJECTS)
    assert counts(summary)["rejected"] == 1
    assert db.table() == list(enumerate(wanted))


def test_file_order_decides_a_value_that_a_trigger_makes(feedd, db):
    db.execute("""
        CREATE TABLE product (sku text PRIMARY KEY, name text, slug text UNIQUE);
        CREATE FUNCTION make_slug() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_sleep(0.3) WHERE NEW.sku = 'A';
            NEW.slug := lower(NEW.name);
            RETURN NEW;
        END $$;
        CREATE TRIGGER make_slug BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION make_slug()""")
    feedd.configure(chunk_size=1)
    feedd.load("sku,name\nA,Hat\nB,hat\n", status=EXIT_REJECTS)
    assert db.table() == [("A", "Hat", "hat")]
