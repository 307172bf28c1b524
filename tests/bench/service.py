"""The reference's first load, uploaded to the service, with and without listeners to its events."""
import json
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from harness.client import ServiceClient
from rig import HERE, Options, cached_feed, create_database, idle_consumers, mib, peak_kib, print_table, reset_trial

CONFIG = HERE / "feedd.conf"
STREAMS = (0, 100)
POLL_SECONDS = 0.05


def upload(service: ServiceClient, feed: Path, listeners: int) -> float:
    """From the first byte to the run's end. The sockets' buffers hold the events until then."""
    with feed.open("rb") as body, ExitStack() as stack:
        start = time.monotonic()
        path = service.start_import("resources/product", body)
        streams = [stack.enter_context(service.open("GET", f"{path}/events")) for _ in range(listeners)]
        while not (summary := json.load(service.open("GET", path)))["finished_at"]:
            time.sleep(POLL_SECONDS)
        seconds = time.monotonic() - start
        if summary["status"] != "completed" or not all(b'"completed"' in stream.read() for stream in streams):
            sys.exit(f"the run did not complete for every listener: {summary}")
    return seconds


def measure(feed: Path, listeners: int) -> tuple[float, int]:
    reset_trial("empty", feed)
    with idle_consumers(CONFIG) as programs, ServiceClient(programs) as service:
        return upload(service, feed, listeners), peak_kib(service.process)


def run(options: Options) -> None:
    feed = cached_feed(options.feeds, options.rows)
    create_database("empty", (HERE / "schema.sql").read_text())
    rounds = [[measure(feed, listeners) for listeners in STREAMS] for _ in range(options.repeats)]
    seconds = [median(taken for taken, _ in case) for case in zip(*rounds)]
    peaks = [max(kib for _, kib in case) for case in zip(*rounds)]
    print_table(f"Uploading {options.rows:,} new products to the service.",
                ("Event streams", "Time", "Ratio", "Memory of the service"),
                *((str(listeners), f"{taken:.2f} s", f"{taken / seconds[0]:.2f}", mib(kib))
                  for listeners, taken, kib in zip(STREAMS, seconds, peaks)))
