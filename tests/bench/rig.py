"""What the benchmarks share: databases, feeds, consumers and a timed producer."""
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Iterator, Optional

HERE = Path(__file__).resolve().parent
SERVERS = HERE.parents[1] / "scripts" / "servers"
CONSUMERS = 2
SUBSCRIBE_SECONDS = 60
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


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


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
    return f"{os.environ['FEEDD_DATABASE_URL'].rpartition('/')[0]}/{name}"


def psql_command(database: str) -> list[str]:
    return ["psql", "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=on", database_url(database)]


def sql(database: str, *statements: str) -> str:
    quietly = ("SET client_min_messages = warning", *statements)
    return output_of(*psql_command(database), *(f"--command={statement}" for statement in quietly))


def create_database(name: str, schema: str) -> None:
    sql("postgres", f"DROP DATABASE IF EXISTS {name} WITH (FORCE)", f"CREATE DATABASE {name}")
    sql(name, schema)


def reset_trial(template: str, *feeds: Path) -> None:
    """Give every contender the same start: no dead rows, no dirty pages, and the feeds in memory."""
    sql("postgres", f"DROP DATABASE IF EXISTS {TRIAL} WITH (FORCE)", f"CREATE DATABASE {TRIAL} TEMPLATE {template}")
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
    yield feed.with_suffix(".part")
    feed.with_suffix(".part").rename(feed)


def cached_feed(folder: Path, rows: int, changed: float = 0, form: str = "csv") -> Path:
    feed = folder / f"{rows}-rows-{changed:g}-changed.{form}"
    if not feed.exists():
        with caching(feed) as unfinished, unfinished.open("wb") as out:
            subprocess.run([sys.executable, HERE / "makefeed.py", f"--rows={rows}", f"--changed={changed}",
                            f"--format={form}"], stdout=out, check=True)
    return feed


def await_subscriptions(count: int, queues: int) -> None:
    deadline = time.monotonic() + SUBSCRIBE_SECONDS
    listing = (SERVERS, "rabbitmqctl", "list_consumers", "--silent", "channel_pid")
    while len(set(channels := output_of(*listing).splitlines())) < count or len(channels) < count * queues:
        if time.monotonic() > deadline:
            sys.exit("the consumers did not subscribe")


@contextmanager
def idle_consumers(config: Path, count: int = CONSUMERS, queues: int = 1) -> Iterator[list[int]]:
    output_of("feeddctl", f"--config={config}", "migrate")
    log = tempfile.TemporaryFile("w+")
    consumers = [subprocess.Popen(["feedd-consumer", f"--config={config}"], stderr=log) for _ in range(count)]
    try:
        await_subscriptions(count, queues)
        yield [consumer.pid for consumer in consumers]
    finally:
        for consumer in consumers:
            consumer.terminate()
        statuses = [consumer.wait() for consumer in consumers]
        with log:
            log.seek(0)
            sys.stderr.writelines(line for line in log if ": error: " in line or ": warning: " in line)
    if any(statuses):
        sys.exit(f"the consumers exited with {statuses}")


def peak_kib(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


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
