"""Time feedd, with the broker and two consumers, beside merge.sql. `make bench` runs this."""
import argparse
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
from statistics import median
from typing import Iterator

from makefeed import COLUMNS

HERE = Path(__file__).resolve().parent
SERVERS = HERE.parents[1] / "scripts" / "servers"
CONFIG = f"--config={HERE / 'feedd.conf'}"
CONSUMERS = 2
SUBSCRIBE_SECONDS = 60
# Each measurement gets this database as a new copy of the template "empty" or "loaded".
TRIAL = "trial"


@dataclass(frozen=True)
class Scenario:
    title: str
    template: str
    changed: float


SCENARIOS = {
    "first": Scenario("first load", "empty", 0),
    "few": Scenario("2% changed", "loaded", 0.02),
    "all": Scenario("all changed", "loaded", 1),
}


@dataclass(frozen=True)
class Measurement:
    merge_seconds: float
    feedd_seconds: float
    producer_kib: int
    consumer_kib: int


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def database_url(name: str) -> str:
    return f"{os.environ['FEEDD_DATABASE_URL'].rpartition('/')[0]}/{name}"


def psql_command(database: str) -> list[str]:
    return ["psql", "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=on", database_url(database)]


def sql(database: str, *statements: str) -> str:
    quietly = ("SET client_min_messages = warning", *statements)
    return output_of(*psql_command(database), *(f"--command={statement}" for statement in quietly))


def cached_feed(folder: Path, rows: int, changed: float) -> Path:
    feed = folder / f"{rows}-rows-{changed:g}-changed.csv"
    if not feed.exists():
        print(f"generating {feed}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = feed.with_suffix(".part")
        with unfinished.open("wb") as out:
            command = [sys.executable, str(HERE / "makefeed.py"), f"--rows={rows}", f"--changed={changed}"]
            subprocess.run(command, stdout=out, check=True)
        unfinished.rename(feed)
    return feed


def merge(database: str, feed: Path) -> float:
    with feed.open("rb") as source:
        start = time.monotonic()
        subprocess.run([*psql_command(database), f"--file={HERE / 'merge.sql'}"], stdin=source, check=True)
        return time.monotonic() - start


def create_templates(names: set[str], first_feed: Path) -> None:
    for name in names:
        sql("postgres", f"CREATE DATABASE {name}")
        sql(name, (HERE / "schema.sql").read_text())
        if name == "loaded":
            merge(name, first_feed)


def reset_trial(scenario: Scenario, feed: Path) -> None:
    """Give every contender the same start: no dead rows, no dirty pages, and the feed in memory."""
    sql("postgres", f"DROP DATABASE IF EXISTS {TRIAL} WITH (FORCE)",
        f"CREATE DATABASE {TRIAL} TEMPLATE {scenario.template}")
    sql(TRIAL, "VACUUM ANALYZE", "CHECKPOINT")
    subprocess.run(["cat", feed], stdout=subprocess.DEVNULL, check=True)
    os.sync()


def table_digest() -> str:
    row_hash = f"hashtextextended(({', '.join(COLUMNS)})::text, 0)"
    return sql(TRIAL, f"SELECT count(*), sum({row_hash}) FROM product").strip()


def await_subscriptions() -> None:
    deadline = time.monotonic() + SUBSCRIBE_SECONDS
    while len(output_of(SERVERS, "rabbitmqctl", "list_consumers", "--silent").splitlines()) < CONSUMERS:
        if time.monotonic() > deadline:
            sys.exit("the consumers did not subscribe")


@contextmanager
def idle_consumers() -> Iterator[list[int]]:
    consumers = [subprocess.Popen(["feedd-consumer", CONFIG]) for _ in range(CONSUMERS)]
    try:
        await_subscriptions()
        yield [consumer.pid for consumer in consumers]
    finally:
        for consumer in consumers:
            consumer.terminate()
        statuses = [consumer.wait() for consumer in consumers]
    if any(statuses):
        sys.exit(f"the consumers exited with {statuses}")


def peak_kib(pid: int) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def produce(feed: Path) -> tuple[float, int]:
    """Return the seconds from the producer's start to the run's end, and its peak memory in KiB."""
    # A child of this process would report Python's own memory as its least; a child of time(1) does not.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.monotonic()
        summary = output_of("/usr/bin/time", "--format=%M", f"--output={usage.name}",
                            "feedd-producer", CONFIG, "--resource=product", f"--file={feed}",
                            "--wait", "--json")
        seconds = time.monotonic() - start
        if json.loads(summary)["status"] != "completed":
            sys.exit(f"the run did not complete: {summary}")
        return seconds, int(usage.read())


def measure(scenario: Scenario, feed: Path) -> Measurement:
    reset_trial(scenario, feed)
    merge_seconds = merge(TRIAL, feed)
    expected = table_digest()

    reset_trial(scenario, feed)
    output_of("feeddctl", CONFIG, "migrate")
    with idle_consumers() as pids:
        feedd_seconds, producer_kib = produce(feed)
        consumer_kib = max(map(peak_kib, pids))
    if (actual := table_digest()) != expected:
        sys.exit(f"{scenario.title}: the tables differ (rows|hash): feedd {actual}, merge.sql {expected}")

    print(f"{scenario.title}: merge.sql {merge_seconds:.2f} s, feedd {feedd_seconds:.2f} s", file=sys.stderr)
    return Measurement(merge_seconds, feedd_seconds, producer_kib, consumer_kib)


def print_table(results: dict[Scenario, list[Measurement]]) -> None:
    line = "{:<12}{:>12}{:>10}{:>9}{:>12}{:>12}".format
    print(line("", "merge.sql", "feedd", "ratio", "producer", "consumer"))
    for scenario, runs in results.items():
        merge_seconds = median(run.merge_seconds for run in runs)
        feedd_seconds = median(run.feedd_seconds for run in runs)
        print(line(
            scenario.title, f"{merge_seconds:.2f} s", f"{feedd_seconds:.2f} s",
            f"{merge_seconds / feedd_seconds:.2f}x",
            f"{max(run.producer_kib for run in runs) / 1024:.0f} MiB",
            f"{max(run.consumer_kib for run in runs) / 1024:.0f} MiB",
        ))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=Path, required=True, help="the folder that caches generated feeds")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=1, help="measurements of which to take the median")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    args = parser.parse_args()
    os.environ["FEEDD_DATABASE_URL"] = database_url(TRIAL)

    scenarios = [SCENARIOS[name] for name in args.scenarios]
    create_templates({scenario.template for scenario in scenarios}, cached_feed(args.feeds, args.rows, 0))
    results = {}
    for scenario in scenarios:
        feed = cached_feed(args.feeds, args.rows, scenario.changed)
        results[scenario] = [measure(scenario, feed) for _ in range(args.repeats)]

    print(f"\n{args.rows:,} rows on {os.cpu_count()} cores; median time of {args.repeats}, peak memory.")
    print("Both left the same table every time.\n")
    print_table(results)


if __name__ == "__main__":
    main()
