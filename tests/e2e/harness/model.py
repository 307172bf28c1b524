"""Random feeds, and what applying their rows one by one would do: the measure for any number of consumers.

A table is a dict from (shop, sku) to (name, price, slug).
"""
from .feedd import csv_text

HEADER = ["shop", "sku", "name", "price", "slug"]
SCHEMA = """CREATE TABLE product (id serial PRIMARY KEY, shop integer, sku text, name varchar(6),
                                  price integer CHECK (price >= 0), slug text UNIQUE, UNIQUE (shop, sku))"""
NAMES = ["", "plain", 'a,"b"', "x\ny", "äöüßéè", "\\N"]
TOO_LONG, NOT_A_NUMBER, NEGATIVE = "seven77", "ask", "-1"


def random_mode(rng):
    return rng.choices(["upsert", "insert", "update"], [4, 1, 1])[0]


def random_row(rng, skus):
    return [
        str(rng.randrange(2)),
        "" if rng.random() < 0.02 else f"P{rng.randrange(skus)}",
        TOO_LONG if rng.random() < 0.04 else rng.choice(NAMES),
        rng.choices(["", "0", "1", NOT_A_NUMBER, NEGATIVE], [5, 10, 10, 1, 1])[0],
        "" if rng.random() < 0.4 else f"s{rng.randrange(skus)}",
    ]


def random_feed(rng, previous, skus):
    """Much of yesterday's feed comes back, so that there are unchanged rows. No feed has every key."""
    rows = [row for row in previous if rng.random() < 0.5]
    rows += [random_row(rng, skus) for _ in range(rng.randint(skus // 4, 3 * skus // 2))]
    rng.shuffle(rows)
    return rows


def feed_text(rows):
    return csv_text(HEADER, *rows)


def stored_table(db):
    return {row[:2]: row[2:] for row in db.table(columns=", ".join(HEADER))}


def typed(row):
    """Return a row's key and values, or None if their types refuse them."""
    shop, sku, name, price, slug = row
    if not sku or name == TOO_LONG or price == NOT_A_NUMBER:
        return None
    return (int(shop), sku), (name or None, int(price) if price else None, slug or None)


def by_line(rows):
    numbered, line = {}, 2
    for row in rows:
        numbered[line] = row
        line += csv_text(row).count("\n")
    return numbered


def deciding_rows(rows):
    """Return, by line, the rows that no later one overrules."""
    numbered = by_line(rows)
    last = {tuple(row[:2]): line for line, row in numbered.items()}
    return {line: row for line, row in numbered.items() if not row[1] or last[tuple(row[:2])] == line}


def apply_row(table, row, mode):
    """Return the row's outcome, or None while another row holds its slug."""
    if not typed(row):
        return "rejected"
    key, values = typed(row)
    _, price, slug = values
    if mode == ("insert" if key in table else "update"):
        return "skipped"
    if price == int(NEGATIVE):
        return "rejected"
    if slug and any(held == slug for holder, (_, _, held) in table.items() if holder != key):
        return None
    before, table[key] = table.get(key), values
    return "inserted" if before is None else "unchanged" if before == values else "updated"


def apply_feed(table, rows, mode):
    """Return the outcome of each row by its line. The first row that can go next always does."""
    outcomes, waiting = dict.fromkeys(by_line(rows), "superseded"), {}
    for line, row in deciding_rows(rows).items():
        waiting[line] = row
        while went := next(((at, outcome) for at, candidate in waiting.items()
                            if (outcome := apply_row(table, candidate, mode))), None):
            outcomes.update([went])
            del waiting[went[0]]
    return outcomes | dict.fromkeys(waiting, "rejected")


def rejected_lines(outcomes):
    return [line for line, outcome in outcomes.items() if outcome == "rejected"]
