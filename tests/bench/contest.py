"""feedd, with the broker and two consumers, beside a psql script that does the same job."""
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable

from rig import (TRIAL, Options, create_database, idle_consumers, mib, peak_kib, print_table, produce, psql_command,
                 reset_trial, sql, timed)


@dataclass(frozen=True)
class Workload:
    title: str
    schema: Path
    script: Path
    config: Path
    # The feed in which this share of the products has changed.
    feed: Callable[[float], Path]
    producer_arguments: Callable[[Path], list[str]]
    # Queries for the rows that both must leave.
    contents: list[str]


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
    script_seconds: float
    feedd_seconds: float
    producer_kib: int
    consumer_kib: int


def run_script(workload: Workload, database: str, feed: Path) -> float:
    return timed(*psql_command(database), f"--file={workload.script}", stdin=feed).seconds


def create_templates(workload: Workload, names: set[str]) -> None:
    for name in names:
        create_database(name, workload.schema.read_text())
        if name == "loaded":
            run_script(workload, name, workload.feed(0))


def digests(workload: Workload) -> list[str]:
    return sql(TRIAL, *(f"SELECT count(*), sum(hashtextextended(t::text, 0)) FROM ({query}) t"
                        for query in workload.contents)).split()


def measure(workload: Workload, scenario: Scenario) -> Measurement:
    feed, script = workload.feed(scenario.changed), workload.script.name
    reset_trial(scenario.template, feed)
    script_seconds = run_script(workload, TRIAL, feed)
    expected = digests(workload)

    reset_trial(scenario.template, feed)
    with idle_consumers(workload.config) as pids:
        usage = produce(workload.config, *workload.producer_arguments(feed))
        consumer_kib = max(map(peak_kib, pids))
    if (actual := digests(workload)) != expected:
        sys.exit(f"{scenario.title}: the tables differ (rows|hash): feedd {actual}, {script} {expected}")
    if any(summary["sent"] != summary["inserted"] + summary["updated"] for summary in usage.summaries):
        sys.exit(f"{scenario.title}: unchanged rows were sent: {usage.output}")

    print(f"{scenario.title}: {script} {script_seconds:.2f} s, feedd {usage.seconds:.2f} s", file=sys.stderr)
    return Measurement(script_seconds, usage.seconds, usage.peak_kib, consumer_kib)


def compare(workload: Workload, options: Options) -> None:
    scenarios = [scenario for name, scenario in SCENARIOS.items() if options.wants(name)]
    create_templates(workload, {scenario.template for scenario in scenarios})
    rows = [("", workload.script.name, "feedd", "Ratio", "Producer", "Consumer")]
    for scenario in scenarios:
        runs = [measure(workload, scenario) for _ in range(options.repeats)]
        script_seconds = median(run.script_seconds for run in runs)
        feedd_seconds = median(run.feedd_seconds for run in runs)
        rows.append((scenario.title, f"{script_seconds:.2f} s", f"{feedd_seconds:.2f} s",
                     f"{script_seconds / feedd_seconds:.2f}x", mib(max(run.producer_kib for run in runs)),
                     mib(max(run.consumer_kib for run in runs))))
    print_table(f"{workload.title}. Both left the same rows every time.", *rows)
