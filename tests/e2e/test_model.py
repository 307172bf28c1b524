"""Random feeds leave the table, counts and rejects that applying their rows one by one would."""
import random
from collections import Counter

import pytest

from harness.feedd import EXIT_REJECTS, counts, csv_text

HEADER = ["shop", "sku", "name", "price"]
SCHEMA = """CREATE TABLE product (id serial PRIMARY KEY, shop integer, sku text, name varchar(6),
                                  price integer CHECK (price >= 0), UNIQUE (shop, sku))"""
NAMES = ["", "plain", 'a,"b"', "x\ny", "äöüßéè", "\\N"]
TOO_LONG, NOT_A_NUMBER, NEGATIVE = "seven77", "ask", "-1"
RUNS = 6


def random_row(rng):
    return [
        str(rng.randrange(2)),
        "" if rng.random() < 0.02 else f"P{rng.randrange(40)}",
        TOO_LONG if rng.random() < 0.04 else rng.choice(NAMES),
        rng.choices(["", "0", "1", NOT_A_NUMBER, NEGATIVE], [5, 10, 10, 1, 1])[0],
    ]


def random_feed(rng, previous):
    """Much of yesterday's feed comes back, so that there are unchanged rows."""
    rows = [row for row in previous if rng.random() < 0.6]
    rows += [random_row(rng) for _ in range(rng.randint(10, 60))]
    rng.shuffle(rows)
    return rows


def apply_row(table, row, mode):
    shop, sku, name, price = row
    key = (int(shop), sku)
    if not sku or name == TOO_LONG or price == NOT_A_NUMBER:
        return "rejected"
    if mode == ("insert" if key in table else "update"):
        return "skipped"
    if price == NEGATIVE:
        return "rejected"
    before, table[key] = table.get(key), (name or None, int(price) if price else None)
    return "inserted" if before is None else "unchanged" if before == table[key] else "updated"


def apply_feed(table, rows, mode):
    """Return the outcome of each row by its line."""
    last = {tuple(row[:2]): index for index, row in enumerate(rows)}
    outcomes, line = {}, 2
    for index, row in enumerate(rows):
        overruled = row[1] and last[tuple(row[:2])] != index
        outcomes[line] = "superseded" if overruled else apply_row(table, row, mode)
        line += csv_text(row).count("\n")
    return outcomes


@pytest.mark.parametrize("seed", range(8))
def test_random_feeds_match_the_model(feedd, db, both_transports, seed):
    rng = random.Random(seed)
    db.execute(SCHEMA)
    table, rows = {}, []
    for _ in range(RUNS):
        mode = rng.choices(["upsert", "insert", "update"], [4, 1, 1])[0]
        feedd.configure(mode=mode, chunk_size=rng.choice([1, 3, 20, 1000]))
        if not feedd.direct:
            feedd.start_consumers(rng.randint(2, 4))
        rows = random_feed(rng, rows)
        outcomes = apply_feed(table, rows, mode)
        rejected = [line for line, outcome in outcomes.items() if outcome == "rejected"]

        summary = feedd.load(csv_text(HEADER, *rows), status=EXIT_REJECTS if rejected else 0)

        assert counts(summary) == Counter(outcomes.values())
        assert [reject["line"] for reject in feedd.rejects(summary["run"])] == rejected
        assert {row[:2]: row[2:] for row in db.table(columns=", ".join(HEADER))} == table
