"""What the benchmarks share: databases, feeds, consumers and a timed producer."""
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator, Optional

from harness.process import Process, status_field
from harness.programs import Programs
from harness.servers import Row, rabbitmqctl, run_sql, url_of_database
from harness.waiting import wait_until
from harness.xlsx_parts import write_workbook
from makefeed import COLUMNS

HERE = Path(__file__).resolve().parent
CONSUMERS = 2
# Each measurement gets this database as a new copy of a template.
TRIAL = "trial"


@dataclass(frozen=True)
class Options:
    feeds: Path
    rows: int
    repeats: int
    only: Optional[list[str]]
    rivals: list[str]
    chart: Optional[Path]

    def wants(self, name: str) -> bool:
        return self.only is None or name in self.only


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_kib: int
    output: str

    @property
    def summaries(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.output.splitlines()]


def timed(*command: str | Path, stdin: Optional[Path] = None, statuses: Iterable[int] = (0,)) -> Usage:
    # A child of this process would report Python's own memory as its least; a child of time(1) does not.
    with tempfile.NamedTemporaryFile("r") as usage, open(stdin or os.devnull, "rb") as source:
        start = time.monotonic()
        done = subprocess.run(["/usr/bin/time", "--quiet", "--format=%M %U %S", f"--output={usage.name}", *command],
                              stdin=source, stdout=subprocess.PIPE, text=True)
        seconds = time.monotonic() - start
        if done.returncode not in statuses:
            sys.exit(f"{command} exited with {done.returncode}: {done.stdout}")
        kib, user, system = usage.read().split()
    return Usage(seconds, float(user) + float(system), int(kib), done.stdout)


def database_url(name: str) -> str:
    return url_of_database(os.environ["FEEDD_DATABASE_URL"], name)


def psql_command(database: str) -> list[str]:
    return ["psql", "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=on", database_url(database)]


def sql(database: str, *statements: str) -> list[Row]:
    return run_sql(database_url(database), *statements)


def create_database(name: str, schema: str = "", template: str = "DEFAULT") -> None:
    sql("postgres", f"DROP DATABASE IF EXISTS {name} WITH (FORCE)", f"CREATE DATABASE {name} TEMPLATE {template}")
    if schema:
        sql(name, schema)


def reset_trial(template: str, *feeds: Path) -> None:
    """Give every contender the same start: no dead rows, no dirty pages, and the feeds in memory."""
    create_database(TRIAL, template=template)
    sql(TRIAL, "VACUUM ANALYZE")
    settle(*feeds)


def settle(*feeds: Path) -> None:
    sql(TRIAL, "CHECKPOINT")
    subprocess.run(["cat", *feeds], stdout=subprocess.DEVNULL, check=True)
    os.sync()


@contextmanager
def caching(feed: Path) -> Iterator[Path]:
    """Yield the name to write a feed under; only a whole one gets its real name."""
    print(f"generating {feed}", file=sys.stderr)
    feed.parent.mkdir(parents=True, exist_ok=True)
    unfinished = feed.with_name(f"{feed.name}.part")
    yield unfinished
    unfinished.rename(feed)


def cached_feed(folder: Path, rows: int, changed: float = 0, form: str = "csv") -> Path:
    feed = folder / f"{rows}-rows-{changed:g}-changed.{form}"
    if feed.exists():
        return feed
    with caching(feed) as unfinished:
        if form == "xlsx":
            numeric = {COLUMNS.index(name) for name in ("price", "stock", "weight_kg")}
            with cached_feed(folder, rows, changed).open(encoding="utf-8", newline="") as text:
                write_workbook(unfinished, csv.reader(text), numeric)
        else:
            with unfinished.open("wb") as out:
                subprocess.run([sys.executable, HERE / "makefeed.py", f"--rows={rows}", f"--changed={changed}",
                                f"--format={form}"], stdout=out, check=True)
    return feed


def have_subscribed(count: int, queues: int) -> bool:
    channels = rabbitmqctl("list_consumers", "channel_pid").splitlines()
    return len(set(channels)) >= count and len(channels) >= count * queues


@contextmanager
def idle_consumers(config: Path, count: int = CONSUMERS, queues: int = 1) -> Iterator[Programs]:
    # The service keeps uploads in this folder, so it must be on a disk, which /tmp need not be.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, closing(Programs(Path(folder), config)) as programs:
        programs.ctl("migrate")
        programs.start_consumers(count)
        wait_until(lambda: have_subscribed(count, queues), "the consumers to subscribe")
        try:
            yield programs
        finally:
            lines = (line for consumer in programs.consumers for line in consumer.stderr.splitlines(keepends=True))
            sys.stderr.writelines(line for line in lines if ": error: " in line or ": warning: " in line)


def peak_kib(*processes: Process) -> int:
    return max(int(status_field(process.pid, "VmHWM")) for process in processes)


def produce(config: Path, *arguments: str) -> Usage:
    """From the producer's start to the end of its runs, which may have rejects."""
    usage = timed("feedd-producer", f"--config={config}", "--wait", "--json", *arguments, statuses=(0, 3))
    if any(summary["status"] != "completed" for summary in usage.summaries):
        sys.exit(f"a run did not complete: {usage.output}")
    return usage


def mib(kib: float) -> str:
    return f"{kib / 1024:.0f} MiB"


def print_table(title: str, *rows: Iterable[str]) -> None:
    """In Markdown, as docs/benchmarks.md has it."""
    header, *body = [list(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body)]
    print(f"\n{title}\n")
    for row in (header, ["-" * width for width in widths], *body):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |", flush=True)
