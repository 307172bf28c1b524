"""Planning a feed of each format, beside the bare parser library on the same file."""
import sys
from pathlib import Path
from statistics import median

from rig import HERE, TRIAL, Options, Usage, cached_feed, create_database, mib, print_table, produce, timed

FORMATS = {"csv": "libcsv", "json": "yajl", "jsonl": "yajl", "xml": "libxml2", "xlsx": "libarchive, libxml2"}


def plan(feed: Path, rows: int) -> Usage:
    """Updating an empty table converts and hashes every row, and leaves none to send."""
    usage = produce(HERE / "feedd.conf", "--resource=planning", f"--file={feed}", "--dry-run")
    if usage.summaries[0]["skipped"] != rows:
        sys.exit(f"not every row of {feed} was read well: {usage.output}")
    return usage


def run(options: Options) -> None:
    rows = options.rows // 2
    create_database(TRIAL, (HERE / "schema.sql").read_text())
    table = [("Format", "Size", "Library", "Bare", "Planning", "Ratio", "Memory", "With a tenth of the rows")]
    for form in filter(options.wants, FORMATS):
        feed, small = (cached_feed(options.feeds, count, form=form) for count in (rows, rows // 10))
        timed("bench-bare", form, feed)
        runs = [(timed("bench-bare", form, feed), plan(feed, rows)) for _ in range(options.repeats)]
        bare, planning = (median(pair[side].seconds for pair in runs) for side in (0, 1))
        table.append((form, mib(feed.stat().st_size / 1024), FORMATS[form], f"{bare:.2f} s", f"{planning:.2f} s",
                      f"{planning / bare:.2f}", mib(runs[0][1].peak_kib), mib(plan(small, rows // 10).peak_kib)))
    print_table(f"Planning {rows:,} products in each format.", *table)
