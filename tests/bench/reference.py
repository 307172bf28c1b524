"""One wide table, beside merge.sql and other ways to load it."""
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chart import bar_chart
from contest import Rival, Workload, compare
from makefeed import COLUMNS
from rig import HERE, TRIAL, Options, cached_feed, caching, database_url, psql_command, settle, timed

COLUMN_LIST = ", ".join(COLUMNS)


def halves(feed: Path) -> list[Path]:
    parts = [feed.with_suffix(f".half-{number}.csv") for number in (1, 2)]
    if not all(part.exists() for part in parts):
        text = feed.read_bytes()
        header, middle = text[:text.index(b"\n") + 1], text.index(b"\nSKU-", len(text) // 2) + 1
        for part, content in zip(parts, (text[:middle], header + text[middle:])):
            with caching(part) as unfinished:
                unfinished.write_bytes(content)
    return parts


def on_two_connections(feed: Path, psql_option: str) -> float:
    """Splitting the file is not timed."""
    parts = halves(feed)
    settle(*parts)
    start = time.monotonic()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda part: timed(*psql_command(TRIAL), psql_option, stdin=part), parts))
    return time.monotonic() - start


def merge_halves(feed: Path) -> float:
    return on_two_connections(feed, f"--file={HERE / 'merge.sql'}")


def copy_halves(feed: Path) -> float:
    return on_two_connections(feed, f"--command=\\copy product ({COLUMN_LIST}) FROM pstdin CSV HEADER")


def pgloader(feed: Path) -> float:
    """It reads less far ahead than by default, to spare its heap of fixed size."""
    with tempfile.TemporaryDirectory() as folder:
        commands = Path(folder, "product.load")
        commands.write_text(f"""
            LOAD CSV FROM '{feed}' WITH ENCODING UTF8 ({COLUMN_LIST})
            INTO {database_url(TRIAL)} TARGET TABLE product TARGET COLUMNS ({COLUMN_LIST})
            WITH skip header = 1, fields optionally enclosed by '"', fields escaped by double-quote,
                 fields terminated by ',', prefetch rows = 25000;""")
        return timed("pgloader", "--quiet", f"--root-dir={folder}", commands).seconds


RIVALS = {
    "merge2": Rival("merge.sql, two connections", merge_halves),
    "copy2": Rival("plain COPY, two connections", copy_halves, only_inserts=True),
    "pgloader": Rival("pgloader", pgloader, only_inserts=True, once=True),
}


def run(options: Options) -> None:
    title = f"{options.rows:,} products"
    times = compare(Workload(
        title=title,
        schema=HERE / "schema.sql", script=HERE / "merge.sql", config=HERE / "feedd.conf",
        feed=lambda changed: cached_feed(options.feeds, options.rows, changed),
        producer_arguments=lambda feed: ["--resource=product", f"--file={feed}"],
        contents=[f"SELECT {COLUMN_LIST} FROM product"],
        rivals=[RIVALS[name] for name in options.rivals],
    ), options)
    if options.chart and times:
        options.chart.write_text(bar_chart(f"Time to import {title}; shorter is better", times, highlighted="feedd"))
