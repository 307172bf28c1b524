"""Many shapes of feed and table: through the broker, --direct and an upload, each beside its SQL."""
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from harness.client import ServiceClient
from harness.servers import Row
from rig import TRIAL, Options, create_database, idle_consumers, print_table, psql_command, settle, sql, timed
from shapelist import Shape, all_shapes

WAYS = ("SQL", "Broker", "--direct", "Upload")
# A run of milliseconds is cheap to repeat, and noisy.
TINY_REPEATS = 5
AGAINST_CLEAN = {"bad-type", "bad-check"}


@dataclass(frozen=True)
class Case:
    name: str
    shape: Shape
    folder: Path

    @property
    def tables(self) -> list[str]:
        """Each is its resource's name too."""
        return [f"{self.name.replace('-', '_')}_{number}" for number in range(self.shape.tables)]

    @property
    def key(self) -> list[str]:
        return self.shape.columns[:self.shape.key_length]

    def resources(self) -> str:
        return "".join(f'{table} = {{ source = "{self.shape.feed()}"; table = "{table}"; key = {json.dumps(self.key)}; '
                       f'groups = ["{self.name}"]; }};\n' for table in self.tables)

    def run_sql(self, template: str) -> float:
        """Once for each table, in one session."""
        feed, script = (self.shape.script_feed or self.shape.feed)(), self.folder / "script.sql"
        script.write_text("SET client_min_messages = warning; SET temp_buffers = '1GB'; SET work_mem = '512MB';\n"
                          "SET jit = off;\n" + "".join(f"{template.format(table=table, feed=feed)}\n;\n"
                                                       for table in self.tables))
        return timed(*psql_command(TRIAL), f"--file={script}").seconds


def merge_script(case: Case) -> str:
    """As merge.sql. The planner needs statistics on the key alone."""
    def listed(prefix: str, columns: list[str]) -> str:
        return ", ".join(prefix + column for column in columns)
    shape, key = case.shape, case.key
    columns, rest = shape.columns, shape.columns[len(key):]
    return f"""CREATE TEMP TABLE s AS SELECT {listed('', columns)} FROM {{table}} WITH NO DATA;
        {shape.load}
        ANALYZE s ({listed('', key)});
        MERGE INTO {{table}} t USING {shape.source} s ON ({listed('t.', key)}) = ({listed('s.', key)})
        WHEN MATCHED AND ({listed('t.', rest)}) IS DISTINCT FROM ({listed('s.', rest)})
        THEN UPDATE SET ({listed('', rest)}) = ROW({listed('s.', rest)})
        WHEN NOT MATCHED THEN INSERT ({listed('', columns)}) VALUES ({listed('s.', columns)});
        DROP TABLE s"""


def upload(service: ServiceClient, target: str, feed: Path) -> dict[str, Any]:
    """Returns the summary of the run or batch once it has ended."""
    with feed.open("rb") as body:
        *_, last = service.events_of(service.start_import(target, body))
    return last


def run_feedd(case: Case, way: str, service: ServiceClient) -> float:
    shape = case.shape
    summaries: list[dict[str, Any]]
    if way == "Upload":
        start = time.monotonic()
        target = f"groups/{case.name}" if shape.tables > 1 else f"resources/{case.tables[0]}"
        summaries = [upload(service, target, shape.feed())]
        seconds = time.monotonic() - start
    else:
        usage = timed("feedd-producer", f"--config={case.folder / 'feedd.conf'}", f"--group={case.name}", "--json",
                      "--wait" if way == "Broker" else way, statuses=(0, 1, 3))
        summaries, seconds = usage.summaries, usage.seconds
    status = "failed" if shape.rejected == shape.rows else "completed"
    if {(summary["status"], summary["rejected"]) for summary in summaries} != {(status, shape.rejected)}:
        sys.exit(f"{case.name}, {way}: expected {status} with {shape.rejected} rejected: {summaries}")
    return seconds


def digest(case: Case) -> list[Row]:
    """A surrogate id depends on the order of arrival, so only the feed's columns count."""
    row = f"ROW({', '.join(case.shape.columns)})::text"
    return sql(TRIAL, *(f"SELECT count(*), sum(hashtextextended({row}, 0)) FROM {table} WHERE {case.shape.where}"
                        for table in case.tables))


def measure(case: Case, service: ServiceClient) -> list[float]:
    seconds, digests = [], {}
    for way in WAYS:
        case.run_sql((case.shape.before or "TRUNCATE {table};") + "\nVACUUM {table}")
        settle(case.shape.feed())
        seconds.append(case.run_sql(merge_script(case)) if way == "SQL" else run_feedd(case, way, service))
        digests[way] = digest(case)
    if any(other != digests["SQL"] for other in digests.values()):
        sys.exit(f"{case.name}: the tables differ (rows, hash): {digests}")
    print(f"{case.name}:", ", ".join(f"{way} {took:.2f} s" for way, took in zip(WAYS, seconds)), file=sys.stderr)
    return seconds


def cells(name: str, results: dict[str, list[float]]) -> list[str]:
    script, *feedd = seconds = results[name]
    if name == "tiny":
        idle = median(timed(*psql_command(TRIAL), "--command=SELECT").seconds for _ in range(TINY_REPEATS))
        return [*(f"{(took - idle) * 1000:+.0f} ms" for took in seconds), ""]
    multiples = ""
    if name in AGAINST_CLEAN:
        multiples = ", ".join(f"{took / clean:.2f}" for took, clean in zip(feedd, results["clean"][1:]))
    return [f"{script:.2f} s", *(f"{took:.2f} s, {script / took:.2f}x" for took in feedd), multiples]


def measure_all(cases: list[Case], config: Path, repeats: int) -> dict[str, list[float]]:
    create_database(TRIAL)
    for case in cases:
        case.run_sql(case.shape.schema)
        if case.shape.before:
            case.run_sql(case.shape.before + "\nANALYZE {table}")
    config.write_text(f"resources = {{\n{''.join(case.resources() for case in cases)}}};\n")
    results = {}
    queues = sum(case.shape.tables for case in cases)
    with idle_consumers(config, queues=queues) as programs, ServiceClient(programs) as service:
        for case in cases:
            runs = [measure(case, service) for _ in range(max(repeats, TINY_REPEATS if case.name == "tiny" else 1))]
            results[case.name] = [median(times) for times in zip(*runs)]
    return results


def run(options: Options) -> None:
    needs_clean = any(map(options.wants, AGAINST_CLEAN))
    with tempfile.TemporaryDirectory() as folder:
        cases = [Case(name, shape, Path(folder)) for name, shape in all_shapes(options).items()
                 if options.wants(name) or (name == "clean" and needs_clean)]
        if not cases:
            return
        results = measure_all(cases, Path(folder, "feedd.conf"), options.repeats)
    print_table("Shapes, with the speed against SQL. All four left the same rows every time.",
                ("Case", "Shape", "Rows", "Load", *WAYS, "Times a clean load"),
                *((case.name, case.shape.title, f"{case.shape.rows * case.shape.tables:,}",
                   "change" if case.shape.before else "first", *cells(case.name, results)) for case in cases))
