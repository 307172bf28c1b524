"""feedd, with the broker and two consumers, beside a psql script that does the same job."""
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Callable

from harness.servers import Row
from rig import (TRIAL, Options, create_database, idle_consumers, mib, peak_kib, print_table, produce, psql_command,
                 reset_trial, sql, timed)


@dataclass(frozen=True)
class Rival:
    title: str
    # Imports the feed into the trial database, and returns the seconds that it took.
    run: Callable[[Path], float]
    only_inserts: bool = False
    # Too slow to repeat.
    once: bool = False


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
    rivals: list[Rival] = field(default_factory=list)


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
    # By contender.
    seconds: dict[str, float]
    producer_kib: int
    consumer_kib: int


def run_script(workload: Workload, database: str, feed: Path) -> float:
    return timed(*psql_command(database), f"--file={workload.script}", stdin=feed).seconds


def create_templates(workload: Workload, names: set[str]) -> None:
    for name in names:
        create_database(name, workload.schema.read_text())
        if name == "loaded":
            run_script(workload, name, workload.feed(0))


def digests(workload: Workload) -> list[Row]:
    return sql(TRIAL, *(f"SELECT count(*), sum(hashtextextended(t::text, 0)) FROM ({query}) t"
                        for query in workload.contents))


def measure(workload: Workload, scenario: Scenario, rivals: list[Rival]) -> Measurement:
    feed, script = workload.feed(scenario.changed), workload.script.name
    reset_trial(scenario.template, feed)
    seconds = {script: run_script(workload, TRIAL, feed)}
    expected = digests(workload)

    def record(contender: str, took: float) -> None:
        if (actual := digests(workload)) != expected:
            sys.exit(f"{scenario.title}: the tables differ (rows, hash): {contender} {actual}, {script} {expected}")
        seconds[contender] = took

    reset_trial(scenario.template, feed)
    with idle_consumers(workload.config) as programs:
        usage = produce(workload.config, *workload.producer_arguments(feed))
        consumer_kib = peak_kib(*programs.consumers)
    record("feedd", usage.seconds)
    if any(summary["sent"] != summary["inserted"] + summary["updated"] for summary in usage.summaries):
        sys.exit(f"{scenario.title}: unchanged rows were sent: {usage.output}")

    for rival in rivals:
        reset_trial(scenario.template, feed)
        record(rival.title, rival.run(feed))
    print(f"{scenario.title}:", "; ".join(f"{name} {took:.2f} s" for name, took in seconds.items()), file=sys.stderr)
    return Measurement(seconds, usage.peak_kib, consumer_kib)


def compare(workload: Workload, options: Options) -> dict[str, dict[str, float]]:
    """Returns the median times, by scenario and contender."""
    scenarios = [scenario for name, scenario in SCENARIOS.items() if options.wants(name)]
    create_templates(workload, {scenario.template for scenario in scenarios})
    script, others = workload.script.name, [rival.title for rival in workload.rivals]
    rows, medians = [("", script, "feedd", "Ratio", "Producer", "Consumer", *others)], {}
    for scenario in scenarios:
        rivals = [rival for rival in workload.rivals if scenario.template == "empty" or not rival.only_inserts]
        runs = [measure(workload, scenario, [rival for rival in rivals if not (repeat and rival.once)])
                for repeat in range(options.repeats)]
        medians[scenario.title] = times = {name: median(run.seconds[name] for run in runs if name in run.seconds)
                                           for name in runs[0].seconds}
        rows.append((scenario.title, f"{times[script]:.2f} s", f"{times['feedd']:.2f} s",
                     f"{times[script] / times['feedd']:.2f}x", mib(max(run.producer_kib for run in runs)),
                     mib(max(run.consumer_kib for run in runs)),
                     *(f"{times[name]:.2f} s" if name in times else "" for name in others)))
    print_table(f"{workload.title}. All left the same rows every time.", *rows)
    return medians
