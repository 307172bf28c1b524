"""Draining one-row JSON messages, beside a consumer that only acknowledges them."""
import json
import sys
from pathlib import Path
from statistics import median

from harness.servers import output_of
from rig import HERE, TRIAL, Options, Usage, cached_feed, caching, create_database, mib, print_table, sql, timed

CONFIG = f"--config={HERE / 'feedd.conf'}"
STOCK_TABLE = "CREATE TABLE stock (sku text PRIMARY KEY, quantity integer NOT NULL);"


def stock_feed(folder: Path, count: int, changed: int) -> Path:
    feed = folder / f"stock-{count}-rows-{changed}-changed.jsonl"
    if not feed.exists():
        with caching(feed) as unfinished, unfinished.open("w") as out:
            out.writelines(json.dumps({"sku": f"SKU-{number * 7919 % count:08}", "quantity": number % 500 + changed})
                           + "\n" for number in range(count))
    return feed


def drain(resource: str, feed: Path, count: int) -> tuple[Usage, Usage]:
    """By the consumer that only acknowledges, and by feedd."""
    queue = f"import.{resource}"
    timed("bench-messages", queue, stdin=feed)
    floor = timed("bench-messages", queue, str(count))
    timed("bench-messages", queue, stdin=feed)
    return floor, timed("feedd-consumer", CONFIG, f"--resource={resource}", f"--limit={count}")


def run(options: Options) -> None:
    count = options.rows // 5
    cases = {"new stock levels": ("stock", stock_feed(options.feeds, count, 0)),
             "changed stock levels": ("stock", stock_feed(options.feeds, count, 1)),
             "new products": ("messages", cached_feed(options.feeds, count, form="jsonl")),
             "changed products": ("messages", cached_feed(options.feeds, count, 1, form="jsonl"))}
    runs: dict[str, list[tuple[Usage, Usage]]] = {title: [] for title in cases}
    for _ in range(options.repeats):
        create_database(TRIAL, (HERE / "schema.sql").read_text() + STOCK_TABLE)
        output_of("feeddctl", CONFIG, "migrate")
        for title, (resource, feed) in cases.items():
            runs[title].append(drain(resource, feed, count))
        if sql(TRIAL, "SELECT sum(inserted), sum(updated) FROM feedd.run") != [(2 * count, 2 * count)]:
            sys.exit("not every message was written")
    table = [("", "Only acks", "feedd", "Share of the rate", "The consumer's CPU", "Memory")]
    for title, pairs in runs.items():
        floor, seconds = (median(pair[side].seconds for pair in pairs) for side in (0, 1))
        cpu_seconds = median(pair[1].cpu_seconds for pair in pairs)
        table.append((title, f"{floor:.2f} s", f"{seconds:.2f} s", f"{floor / seconds:.0%}", f"{cpu_seconds:.2f} s",
                      mib(pairs[0][1].peak_kib)))
    print_table(f"One consumer drains {count:,} messages.", *table)
