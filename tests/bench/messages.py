"""Draining one-row JSON messages, beside a consumer that only acknowledges them."""
import sys
from pathlib import Path
from statistics import median

from rig import HERE, TRIAL, Options, Usage, cached_feed, create_database, mib, output_of, print_table, sql, timed

CONFIG = f"--config={HERE / 'feedd.conf'}"
QUEUE = "import.messages"


def drain(feed: Path, *consumer: str) -> Usage:
    timed("bench-messages", QUEUE, stdin=feed)
    return timed(*consumer)


def run(options: Options) -> None:
    count = options.rows // 5
    feedd = ("feedd-consumer", CONFIG, "--resource=messages", f"--limit={count}")
    feeds = {"new rows": cached_feed(options.feeds, count, form="jsonl"),
             "changed rows": cached_feed(options.feeds, count, 1, form="jsonl")}
    runs: dict[str, list[tuple[Usage, Usage]]] = {title: [] for title in feeds}
    for _ in range(options.repeats):
        create_database(TRIAL, (HERE / "schema.sql").read_text())
        output_of("feeddctl", CONFIG, "migrate")
        for title, feed in feeds.items():
            runs[title].append((drain(feed, "bench-messages", QUEUE, str(count)), drain(feed, *feedd)))
        if sql(TRIAL, "SELECT sum(inserted), sum(updated) FROM feedd.run").strip() != f"{count}|{count}":
            sys.exit("not every message has landed")
    table = [("", "Only acks", "feedd", "Share of the rate", "Memory")]
    for title, pairs in runs.items():
        floor, seconds = (median(pair[side].seconds for pair in pairs) for side in (0, 1))
        table.append((title, f"{floor:.2f} s", f"{seconds:.2f} s", f"{floor / seconds:.0%}", mib(pairs[0][1].peak_kib)))
    print_table(f"One consumer drains {count:,} messages.", *table)
