"""Writer plugins: the two that are shipped, and one that misbehaves on request."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, counts, priced
from test_messages import publish

ROOT = Path(__file__).resolve().parents[2]
MOODY = r"""
#include <feedd/writer.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
static int tries;
static enum feedd_result start(const struct feedd_setup *s, void **state, struct feedd_error *e) { return FEEDD_OK; }
static enum feedd_result put(void *state, const struct feedd_batch *batch, struct feedd_error *error)
{
    const char *wish = batch->rows[0].values[0].text;
    strcpy(error->message, wish);
    if (strcmp(wish, "slow") == 0)
        sleep(4);
    return strcmp(wish, "fail") == 0 ? FEEDD_FAIL : strcmp(wish, "retry") == 0 && tries++ < 2 ? FEEDD_RETRY : FEEDD_OK;
}
static enum feedd_result keep(void *state, struct feedd_error *error) { return FEEDD_OK; }
static void stop(void *state) {}
const struct feedd_writer feedd_writer = { ABI, "moody", NULL, start, put, keep, stop };
"""


def configure(feedd, writer, top=None, **settings):
    feedd.configure(top, table=None, writer=writer, **settings)


def written(feedd):
    files = sorted((feedd.folder / "out").iterdir(), key=lambda file: int(file.stem.rpartition("-")[2]))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def build_moody(feedd, abi="FEEDD_WRITER_ABI", **top):
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{ROOT}/include", f"-DABI={abi}", "-o", feedd.folder / "moody.so",
                    feedd.write(MOODY, "moody.c")], check=True)
    configure(feedd, "moody", {"plugin_dir": ".", **top}, chunk_size=1)


@pytest.mark.usefixtures("both_transports")
def test_jsonl_gets_typed_rows_and_the_usual_counts(feedd):
    types = {"stock": "integer", "price": "numeric", "active": "boolean", "since": "date", "seen": "timestamp",
             "extra": "json"}
    configure(feedd, "jsonl", options={"directory": "out"}, key=["sku"],
              columns={"sku": "SKU", **{name: {"type": kind} for name, kind in types.items()}})
    summary = feedd.load('SKU;stock;price;active;since;seen;extra\nA;1;1;;;;\nB;x;;;;;\nC;;;;;;\n'
                         'A;7;4,20;yes;31.01.2024;2024-01-31 10:30+01;"{""a"":\n1}"\n', status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 2, "superseded": 1, "rejected": 1}
    assert written(feedd) == [{"sku": "C", **dict.fromkeys(types)},
                              {"sku": "A", "stock": 7, "price": 4.2, "active": True, "since": "2024-01-31",
                               "seen": "2024-01-31T09:30:00Z", "extra": {"a": 1}}]


def test_without_columns_or_key_every_field_and_row_is_written(feedd):
    configure(feedd, "jsonl", options={"directory": "out"})
    assert counts(feedd.load("Item No.,name\n01,a\n01,a\n", "--dry-run")) == {"inserted": 2}
    assert written(feedd) == []
    assert counts(feedd.load("Item No.,name\n01,a\n01,a\n")) == {"inserted": 2}
    assert written(feedd) == [{"Item No.": "01", "name": "a"}] * 2
    assert "jsonl" in feedd.ctl("check").stdout and "jsonl" in feedd.ctl("resources").stdout


def test_jsonl_is_exact_when_a_written_chunk_comes_again(feedd, db):
    configure(feedd, "jsonl", options={"directory": "out"}, chunk_size=10)
    run = feedd.publish(priced(100))
    with db.writes_blocked("feedd.chunk"):
        consumer = feedd.start("feedd-consumer")
        db.await_blocked_writers()
        consumer.kill()
    feedd.start_consumers()
    assert counts(feedd.await_end(run)) == {"inserted": 100}
    assert [row["sku"] for row in written(feedd)] == [f"P{index:05}" for index in range(100)]


def test_plain_messages_reach_a_plugin_in_order(feedd, broker):
    configure(feedd, "jsonl", options={"directory": "out"}, accept_json=True)
    rows = [{"a": "1"}, {"a": "2", "b": "x"}, {"a": "3"}]
    publish(broker, *rows)
    feedd.drain()
    assert written(feedd) == rows


def test_the_example_builds_against_the_installed_header(feedd):
    prefix, build = feedd.folder / "prefix", Path(os.environ["FEEDD_TEST_PROGRAMS"]).parent
    subprocess.run(["make", "-C", ROOT, "--old-file=all", "install", f"BUILD={build}", f"PREFIX={prefix}"], check=True)
    shutil.copy(ROOT / "plugins" / "menu.c", feedd.folder)
    subprocess.run("cc -shared -fPIC $(pkg-config --cflags feedd) -o menu.so menu.c", shell=True, check=True,
                   cwd=feedd.folder, env={**os.environ, "PKG_CONFIG_PATH": str(prefix / "share" / "pkgconfig")})
    configure(feedd, "menu", {"plugin_dir": "."},
              options={"output": "menu.txt", "name_field": "pizza", "description_field": "toppings"})
    summary = feedd.load('pizza,toppings\nMargherita,"Tomato,\nbasil"\n,Cheese\nBianca,\n', status=EXIT_REJECTS)
    assert (feedd.folder / "menu.txt").read_text() == \
        "Pizza: Margherita\nDescription: Tomato, basil\n\nPizza: Bianca\nDescription: \n\n"
    [reject] = feedd.rejects(summary["run"])
    assert (reject["line"], reject["column"], reject["error"]) == (4, "pizza", "a pizza needs a name")


def test_a_plugin_may_be_slow_ask_for_a_retry_or_fail_its_chunk(feedd, broker):
    build_moody(feedd, heartbeat="1s")
    summary = feedd.load("wish\nslow\nretry\nfail\nfine\n", status=EXIT_FAILED)
    assert (summary["inserted"], summary["dead_chunks"]) == (3, 1)
    assert "writer moody: fail" in summary["error"]
    assert broker.depth("import.product.error") == 1
    logs = "".join(consumer.stderr for consumer in feedd.consumers)
    assert "writer moody: retry" in logs and "broker" not in logs


def test_another_abi_is_refused_at_the_start(feedd):
    build_moody(feedd, abi="99")
    assert "ABI version 99" in feedd.consumer(status=EXIT_USAGE).stderr


@pytest.mark.parametrize("writer, options, words", [
    ("jsonll", {}, 'no writer "jsonll"'), ("../jsonl", {}, "not a path"), ("jsonl", {}, "needs options"),
    ("jsonl", {"folder": "out"}, 'no option "folder"; it has directory'),
    ("jsonl", {"directory": "a/b/c"}, "cannot write"),
])
def test_a_wrong_name_or_option_is_refused_at_the_start(feedd, writer, options, words):
    configure(feedd, writer, options=options)
    feedd.write(priced(1))
    for process in (feedd.consumer(status=EXIT_USAGE), feedd.ctl("check", status=EXIT_USAGE),
                    feedd.producer("--all", "--direct", status=EXIT_USAGE)):
        assert words in process.stderr


def test_a_consumer_loads_only_what_its_own_configuration_names(feedd, product):
    configure(feedd, "jsonl", options={"directory": "out"})
    run = feedd.publish(priced(1))
    feedd.configure()
    feedd.drain()
    assert "no resource product with the writer jsonl" in feedd.status(run)["error"]


def test_options_are_neither_shown_nor_stored(feedd, db, broker):
    configure(feedd, "jsonl", options={"directory": "hunter2"}, accept_json=True)
    publish(broker, {"a": 1}, {})
    feedd.load(priced(1))
    for command in ("check", "resources", "status"):
        feedd.ctl(command)
    assert not any("hunter2" in process.stdout + process.stderr for process in feedd.processes)
    assert "hunter2" not in db.ledger_runs()


def test_jsonl_stays_json_with_numbers_that_json_lacks(feedd):
    feedd.direct = True
    configure(feedd, "jsonl", options={"directory": "out"}, columns={"n": {"type": "numeric"}})
    feedd.load("n\n.5\nNaN\n-Infinity\n", status=EXIT_REJECTS)
    assert written(feedd) == [{"n": 0.5}]
