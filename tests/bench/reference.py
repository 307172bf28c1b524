"""feedd, with the broker and two consumers, beside merge.sql."""
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from makefeed import COLUMNS
from rig import (HERE, TRIAL, Options, cached_feed, create_database, idle_consumers, mib, peak_kib, print_table,
                 produce, psql_command, reset_trial, sql, timed)

CONFIG = HERE / "feedd.conf"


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


def merge(database: str, feed: Path) -> float:
    return timed(*psql_command(database), f"--file={HERE / 'merge.sql'}", stdin=feed).seconds


def create_templates(names: set[str], first_feed: Path) -> None:
    for name in names:
        create_database(name, (HERE / "schema.sql").read_text())
        if name == "loaded":
            merge(name, first_feed)


def table_digest() -> str:
    row_hash = f"hashtextextended(({', '.join(COLUMNS)})::text, 0)"
    return sql(TRIAL, f"SELECT count(*), sum({row_hash}) FROM product").strip()


def measure(scenario: Scenario, feed: Path) -> Measurement:
    reset_trial(scenario.template, feed)
    merge_seconds = merge(TRIAL, feed)
    expected = table_digest()

    reset_trial(scenario.template, feed)
    with idle_consumers(CONFIG) as pids:
        usage = produce(CONFIG, "--resource=product", f"--file={feed}")
        consumer_kib = max(map(peak_kib, pids))
    if (actual := table_digest()) != expected:
        sys.exit(f"{scenario.title}: the tables differ (rows|hash): feedd {actual}, merge.sql {expected}")

    print(f"{scenario.title}: merge.sql {merge_seconds:.2f} s, feedd {usage.seconds:.2f} s", file=sys.stderr)
    return Measurement(merge_seconds, usage.seconds, usage.peak_kib, consumer_kib)


def run(options: Options) -> None:
    scenarios = [scenario for name, scenario in SCENARIOS.items() if options.wants(name)]
    create_templates({scenario.template for scenario in scenarios}, cached_feed(options.feeds, options.rows))
    rows = [("", "merge.sql", "feedd", "Ratio", "Producer", "Consumer")]
    for scenario in scenarios:
        feed = cached_feed(options.feeds, options.rows, scenario.changed)
        runs = [measure(scenario, feed) for _ in range(options.repeats)]
        merge_seconds = median(run.merge_seconds for run in runs)
        feedd_seconds = median(run.feedd_seconds for run in runs)
        rows.append((scenario.title, f"{merge_seconds:.2f} s", f"{feedd_seconds:.2f} s",
                     f"{merge_seconds / feedd_seconds:.2f}x", mib(max(run.producer_kib for run in runs)),
                     mib(max(run.consumer_kib for run in runs))))
    print_table(f"{options.rows:,} products. Both left the same table every time.", *rows)
