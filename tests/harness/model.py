"""Random feeds, and what applying their rows one by one would do: the measure for any number of consumers.

A table is a dict from (shop, sku) to (name, price, slug, brand, active). Rules are the settings that vary by run.
Reviews are the rows of a child table, counted by their product's key; they go when it is deleted.
"""
from collections import Counter

from .feedd import EXIT_HELD, EXIT_REJECTS, OUTCOMES, csv_text

HEADER = ["shop", "sku", "name", "price", "slug", "brand"]
COLUMNS = ", ".join([*HEADER, "active"])
SCHEMA = """CREATE TABLE brand (id integer PRIMARY KEY, code text UNIQUE);
            INSERT INTO brand VALUES (11, 'acme'), (12, 'bolt');
            CREATE TABLE product (id serial PRIMARY KEY, shop integer, sku text, name varchar(6),
                                  price integer CHECK (price >= 0), slug text UNIQUE, brand integer REFERENCES brand,
                                  active boolean NOT NULL DEFAULT true, UNIQUE (shop, sku));
            CREATE TABLE review (product integer NOT NULL REFERENCES product ON DELETE CASCADE);
            CREATE INDEX ON review (product)"""
# Both write the same rows, and `scope` says that either may remove what the other has inserted.
RESOURCES = ["product", "rival"]
SETTINGS = {
    "table": "product",
    "scope": "true",
    "key": ["shop", "sku"],
    "columns": {**{name: name for name in HEADER}, "brand": {"lookup": {"table": "brand", "by": "code"}}},
    "history": {"table": "history", "columns": ["name", "price", "brand"]},
}
MARK = {"column": "active", "value": "false", "restore": "true"}
BRANDS = {"": None, "acme": 11, "bolt": 12}
NAMES = ["", "plain", 'a,"b"', "x\ny", "äöüßéè", "\\N"]
TOO_LONG, NOT_A_NUMBER, NEGATIVE, UNKNOWN_BRAND = "seven77", "ask", "-1", "acne"


def random_rules(rng, skus):
    return {"mode": rng.choices(["upsert", "insert", "update"], [4, 1, 1])[0],
            "missing": rng.choice(["keep", "delete", MARK]),
            "max_missing": rng.choice([skus // 3, 2 * skus, 2 * skus])}


def random_row(rng, skus):
    return [
        str(rng.randrange(2)),
        "" if rng.random() < 0.02 else f"P{rng.randrange(skus)}",
        TOO_LONG if rng.random() < 0.04 else rng.choice(NAMES),
        rng.choices(["", "0", "1", NOT_A_NUMBER, NEGATIVE], [5, 10, 10, 1, 1])[0],
        "" if rng.random() < 0.4 else f"s{rng.randrange(skus)}",
        UNKNOWN_BRAND if rng.random() < 0.04 else rng.choice(list(BRANDS)),
    ]


def random_feed(rng, previous, skus):
    """Much of yesterday's feed comes back, so that there are unchanged rows. No feed has every key."""
    rows = [row for row in previous if rng.random() < 0.5]
    rows += [random_row(rng, skus) for _ in range(rng.randint(skus // 4, 3 * skus // 2))]
    rng.shuffle(rows)
    # A single row without a key holds the removals.
    return rows if rng.random() < 0.3 else [row for row in rows if row[1]]


def feed_text(rows):
    return csv_text(HEADER, *rows)


def stored_table(db):
    return {row[:2]: row[2:] for row in db.table(columns=COLUMNS)}


def stored_reviews(db):
    return Counter(db.rows("SELECT shop, sku FROM review JOIN product ON product.id = review.product"))


def write_reviews(db, reviews):
    """As the shop's application would, and so that they survive a crash of the server."""
    for (shop, sku), count in reviews.items():
        db.execute("""SET LOCAL synchronous_commit = on;
                      INSERT INTO review SELECT id FROM product, generate_series(1, %s) WHERE shop = %s AND sku = %s""",
                   count, shop, sku)


def reported_losses(summary):
    return {loss["table"].removeprefix("public."): (loss["deleted"], loss["cleared"]) for loss in summary["losses"]}


def stored_history(db, run):
    return Counter(db.rows("""SELECT shop, sku, change, old_name, old_price, old_brand, new_name, new_price, new_brand
                              FROM history WHERE run = %s""", run))


def typed(row):
    """Return a row's key and values, or None if their types refuse them."""
    shop, sku, name, price, slug, brand = row
    if not sku or name == TOO_LONG or price == NOT_A_NUMBER:
        return None
    return (int(shop), sku), (name or None, int(price) if price else None, slug or None, BRANDS.get(brand, brand))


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


def apply_row(table, row, rules):
    """Return the row's outcome, or None while another row holds its slug."""
    if not typed(row):
        return "rejected"
    key, values = typed(row)
    _, price, slug, brand = values
    is_marked = rules["missing"] == MARK and key in table and not table[key][-1]
    if rules["mode"] == "insert" and is_marked and brand != UNKNOWN_BRAND:
        table[key] = (*table[key][:-1], True)
        return "updated"
    if rules["mode"] == ("insert" if key in table else "update"):
        return "skipped"
    if price == int(NEGATIVE) or brand == UNKNOWN_BRAND:
        return "rejected"
    if slug and any(held == slug for holder, (_, _, held, *_) in table.items() if holder != key):
        return None
    before = table.get(key)
    table[key] = (*values, before is None or before[-1] or rules["missing"] == MARK)
    return "inserted" if before is None else "unchanged" if before == table[key] else "updated"


def apply_feed(table, rows, rules):
    """Return the outcome of each row by its line. The first row that can go next always does."""
    outcomes, waiting = dict.fromkeys(by_line(rows), "superseded"), {}
    for line, row in deciding_rows(rows).items():
        waiting[line] = row
        while went := next(((at, outcome) for at, candidate in waiting.items()
                            if (outcome := apply_row(table, candidate, rules))), None):
            outcomes.update([went])
            del waiting[went[0]]
    return outcomes | dict.fromkeys(waiting, "rejected")


def find_missing(table, rows, rules):
    present = {(int(shop), sku) for shop, sku, *_ in rows}
    return [key for key, (*_, active) in table.items()
            if key not in present and (rules["missing"] == "delete" or rules["missing"] == MARK and active)]


def without(values, rules):
    """What a removal leaves of a row."""
    return (*values[:-1], False) if rules["missing"] == MARK else None


def store(table, reviews, writes):
    """None stands for a deletion."""
    table.update(writes)
    for key in [key for key, values in writes.items() if values is None]:
        del table[key], reviews[key]


def history_of(table, writes):
    """The rows that these writes to the table add to its history, which does not watch the slug."""
    def watched(values):
        return (values[0], values[1], values[3]) if values else (None, None, None)

    history = Counter()
    for key, new in writes.items():
        old = table.get(key)
        change = ("insert" if not old else "delete" if not new else "update" if old[-1] == new[-1]
                  else "restore" if new[-1] else "mark")
        if change != "update" or watched(old) != watched(new):
            history[*key, change, *watched(old), *watched(new)] += 1
    return history


class Run:
    """What a whole run would do to a table, which is left as it is. If it is held, its removals need approval."""

    def __init__(self, table, reviews, rows, rules):
        after = dict(table)
        outcomes = apply_feed(after, rows, rules)
        self.upserts = {key: values for key, values in after.items() if table.get(key) != values}
        self.removals = {key: without(table[key], rules) for key in find_missing(table, rows, rules)}
        self.is_held = bool(self.removals) and (
            max(len(self.removals), self.lost_reviews(reviews)) > rules["max_missing"]
            or not all(row[1] for row in rows))
        self.rejected_lines = [line for line, outcome in outcomes.items() if outcome == "rejected"]
        self.counts = {outcome: list(outcomes.values()).count(outcome) for outcome in OUTCOMES} | {"read": len(rows)}
        self.exit_status = EXIT_HELD if self.is_held else EXIT_REJECTS if self.rejected_lines else 0

    def lost_reviews(self, reviews):
        return sum(count for key, count in reviews.items() if key in self.removals and not self.removals[key])

    def losses(self, reviews):
        lost = self.lost_reviews(reviews)
        return {"review": (lost, 0)} if lost else {}
