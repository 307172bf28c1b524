"""First loads of the reference: each stage's CPU cost as the feed grows, and throughput with a distant database."""
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Iterator
from urllib.parse import urlsplit

from harness.process import Process
from rig import (CONSUMERS, HERE, TRIAL, Options, cached_feed, caching, create_database, idle_consumers, mib, peak_kib,
                 print_table, produce, settle, sql)

CONFIG = HERE / "feedd.conf"
STAGES = ("Producer", "Broker", "Consumers", "PostgreSQL")
ROUND_TRIP_MS = 5


@dataclass(frozen=True)
class Load:
    seconds: float
    cpu_seconds: dict[str, float]
    producer_kib: int
    consumer_kib: int

    @property
    def own_cpu_seconds(self) -> float:
        return self.cpu_seconds["Producer"] + self.cpu_seconds["Consumers"]


def tenfold_feed(folder: Path, rows: int) -> Path:
    """Ten copies of the feed, each with keys of its own."""
    feed = folder / f"{rows}-rows-tenfold.csv"
    if not feed.exists():
        header, records = cached_feed(folder, rows).read_bytes().split(b"\n", 1)
        with caching(feed) as unfinished, unfinished.open("wb") as out:
            out.write(header + b"\n")
            out.writelines(records.replace(b"SKU-", b"SK%d-" % copy) for copy in range(10))
    return feed


def server_pid(name: str) -> int:
    return int(Path(os.environ["FEEDD_SERVERS"], f"{name}.pid").read_text().split()[0])


def cpu_seconds(roots: list[int]) -> float:
    """Of these processes and their descendants, living or ended."""
    parents, ticks = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            pid, fields = int(stat.parent.name), stat.read_text().rpartition(") ")[2].split()
            parents[pid], ticks[pid] = int(fields[1]), sum(map(int, fields[11:15]))
    family = list(roots)
    for member in family:
        family.extend(pid for pid, parent in parents.items() if parent == member)
    return sum(ticks[pid] for pid in family) / os.sysconf("SC_CLK_TCK")


def load(feed: Path, rows: int, consumers: list[Process]) -> Load:
    stages = {"Broker": [server_pid("rabbitmq")], "Consumers": [consumer.pid for consumer in consumers],
              "PostgreSQL": [server_pid("postgres")]}
    sql(TRIAL, "TRUNCATE product")
    settle(feed)
    before = {stage: cpu_seconds(pids) for stage, pids in stages.items()}
    usage = produce(CONFIG, "--resource=product", f"--file={feed}")
    cpu = {stage: cpu_seconds(pids) - before[stage] for stage, pids in stages.items()}
    if (stored := sql(TRIAL, "SELECT count(*) FROM product")[0][0]) != rows:
        sys.exit(f"{stored} of {rows} rows were written: {usage.output}")
    return Load(usage.seconds, {"Producer": usage.cpu_seconds, **cpu}, usage.peak_kib, peak_kib(*consumers))


def median_load(feed: Path, rows: int, repeats: int, consumers: int = CONSUMERS) -> Load:
    with idle_consumers(CONFIG, consumers) as programs:
        loads = [load(feed, rows, programs.consumers) for _ in range(repeats)]
    return Load(median(one.seconds for one in loads),
                {stage: median(one.cpu_seconds[stage] for one in loads) for stage in STAGES},
                max(one.producer_kib for one in loads), max(one.consumer_kib for one in loads))


def scale(options: Options) -> None:
    rows = options.rows
    feeds = {rows: cached_feed(options.feeds, rows), rows * 10: tenfold_feed(options.feeds, rows)}
    loads = {count: median_load(feed, count, options.repeats) for count, feed in feeds.items()}
    own = {count: one.own_cpu_seconds / count for count, one in loads.items()}
    print_table("CPU time per row, and peak memory. feedd's own time is the producer's and the consumers'.",
                ("Rows", "Time", *STAGES, "feedd's own", "Growth", "Producer's memory", "A consumer's"),
                *((f"{count:,}", f"{one.seconds:.2f} s",
                   *(f"{one.cpu_seconds[stage] / count * 1e6:.2f} µs" for stage in STAGES),
                   f"{own[count] * 1e6:.2f} µs", f"{own[count] / own[rows]:.2f}x", mib(one.producer_kib),
                   mib(one.consumer_kib)) for count, one in loads.items()))


@contextmanager
def distant_database() -> Iterator[None]:
    url = os.environ["FEEDD_DATABASE_URL"]
    port = urlsplit(url).port
    with subprocess.Popen(["bench-relay", str(port), str(ROUND_TRIP_MS * 1000 // 2)], stdout=subprocess.PIPE) as relay:
        try:
            assert relay.stdout
            os.environ["FEEDD_DATABASE_URL"] = url.replace(f":{port}/", f":{int(relay.stdout.readline())}/")
            yield
        finally:
            os.environ["FEEDD_DATABASE_URL"] = url
            relay.terminate()


def latency(options: Options) -> None:
    rows = options.rows // 5
    feed = cached_feed(options.feeds, rows)
    loads = {(0, CONSUMERS): median_load(feed, rows, options.repeats)}
    with distant_database():
        loads |= {(ROUND_TRIP_MS, count): median_load(feed, rows, options.repeats, count) for count in (1, 2, 4, 8)}
    print_table(f"{rows:,} products, with latency added to each round trip to the database.",
                ("Latency", "Consumers", "Time", "Rows a second", "Cores busy"),
                *((f"{delay} ms", str(count), f"{one.seconds:.2f} s", f"{rows / one.seconds:,.0f}",
                   f"{sum(one.cpu_seconds.values()) / one.seconds:.1f}") for (delay, count), one in loads.items()))


def run(options: Options) -> None:
    for name, case in {"scale": scale, "latency": latency}.items():
        if options.wants(name):
            create_database(TRIAL, (HERE / "schema.sql").read_text())
            case(options)
