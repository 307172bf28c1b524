"""Globs, ages and commands."""
import gzip
import os
import time
from pathlib import Path

import pytest

from harness.feedd import EXIT_REJECTS, EXIT_USAGE, counts
from harness.sourcing import FEED, assert_fails, assert_imports, needs_product, run
from harness.waiting import wait_until

pytestmark = needs_product


def write_aged(feedd, content, name, hours):
    then = time.time() - hours * 3600
    os.utime(feedd.write(content, name), (then, then))


def write_parts(feedd, *parts):
    feedd.configure(source="in/*")
    for number, part in reversed(list(enumerate(parts, 1))):
        feedd.write(part, f"in/part-{number}")


def test_a_glob_is_one_run_in_name_order(feedd, db):
    write_parts(feedd, "sku,price\nA,9\nB,2\n", gzip.compress(b"Price;note;SKU\n1;x;A\n"),
                '[{"price": 3, "sku": "C"}]')
    (feedd.folder / "in/done").mkdir()
    assert counts(run(feedd)) == {"inserted": 3, "superseded": 1}
    assert db.table() == [("A", 1), ("B", 2), ("C", 3)]


@pytest.mark.parametrize("empty", ["[]", "sku,price\n"])
def test_parts_without_records_are_passed_over(feedd, empty):
    write_parts(feedd, empty, '[{"sku": "A", "price": 1}]', empty, '[{"sku": "B", "price": 2}]')
    assert_imports(feedd)


def test_a_reject_tells_its_file_and_line(feedd):
    write_parts(feedd, FEED, "sku,price\nC,3\nD,x\n")
    number = run(feedd, status=EXIT_REJECTS)["run"]
    [reject] = feedd.rejects(number)
    assert (reject["file"], reject["line"]) == (2, 3)
    assert "\n3 of file 2," in feedd.ctl("rejects", number).stdout


def test_offset_and_limit_span_the_files(feedd):
    write_parts(feedd, "sku,price\nX,0\nA,1\n", "sku,price\nB,2\nY,0\n", "sku,price\nZ,0\n")
    assert_imports(feedd, "--offset=1", "--limit=2")


@pytest.mark.parametrize("parts, cause", [
    ([FEED, "sku\nC\n"], 'part-2: it lacks the field "price"'),
    (["sku\nC\n", FEED], 'part-2: it has the field "price"'),
    ([FEED, gzip.compress(FEED)[:-3]], "part-2: the gzip data is cut short"),
    ([], "no file matches"),
])
def test_one_bad_part_fails_the_run(feedd, parts, cause):
    write_parts(feedd, *parts)
    assert_fails(feedd, cause)


def test_a_field_named_without_letters_is_noticed_in_a_later_part(feedd):
    write_parts(feedd, "sku,other\nA,x\n", "sku,%\nB,2\n")
    feedd.configure(source="in/*", columns={"sku": "sku", "price": {"from": "%", "optional": True}})
    assert_fails(feedd, 'part-2: it has the field "%"')


def test_a_name_with_brackets_means_itself(feedd):
    feedd.write("sku,price\nX,0\n", "feed1.csv")
    assert_imports(feedd, f"--file={feedd.write(FEED, 'feed[1].csv')}")


def test_pick_takes_the_newest(feedd):
    feedd.configure(source="*.csv", pick="newest", max_age="2h")
    write_aged(feedd, "sku,price\nX,0\n", "a.csv", hours=5)
    write_aged(feedd, FEED, "b.csv", hours=1)
    write_aged(feedd, "sku,price\nY,0\n", "c.csv", hours=3)
    assert_imports(feedd)


def test_max_age_refuses_a_stale_source_but_not_a_named_file(feedd):
    feedd.configure(max_age="36h")
    write_aged(feedd, FEED, "product.csv", hours=37)
    assert_fails(feedd, "37.0 hours old, older than `max_age`")
    assert_imports(feedd, "--file=product.csv")


def test_a_command_runs_in_the_configurations_folder_with_no_shell(feedd):
    feedd.write("sku,price\n", "$HOME; head")
    feedd.write("A,1\nB,2\n", "rows")
    feedd.configure(source=None, command=["cat", "$HOME; head", "rows", "rows"])
    assert counts(run(feedd, cwd="/")) == {"inserted": 2, "superseded": 2}


@pytest.mark.parametrize("command, cause", [
    (["sh", "-c", "cat product.csv; exit 7"], "exit status 7"),
    (["sh", "-c", "gzip -c product.csv; exit 7"], "exit status 7"),
    (["sh", "-c", "zstd -c product.csv; exit 7"], "exit status 7"),
    (["sh", "-c", "cat product.csv; kill -KILL $$"], "signal 9"),
    (["true"], "empty"),
    (["cat product.csv"], "cannot be started"),
])
def test_a_failing_command_changes_nothing(feedd, command, cause):
    feedd.write(FEED)
    feedd.configure(source=None, command=command)
    assert_fails(feedd, cause)


def test_a_stopped_run_ends_its_command(feedd):
    feedd.configure(source=None, command=["sh", "-c", "sleep 100 & echo $! > pid; echo started >&2; wait"])
    producer = feedd.start("feedd-producer", "--all", "--direct")
    producer.await_log("started")
    arguments = Path(f"/proc/{int((feedd.folder / 'pid').read_text())}/cmdline")
    producer.signal(15)
    assert producer.wait() != 0

    def has_ended():
        try:
            return not arguments.read_bytes()
        except OSError:
            return True
    wait_until(has_ended, "the command's child to end")


@pytest.mark.parametrize("settings, cause", [
    ({"command": ["true"]}, "both set"),
    ({"source": None, "command": ["true"], "max_age": "1h"}, "no age"),
    ({"headers": ["hunter2"]}, "item 1 of `headers`"),
    ({"headers": ["A: b", "C: hunter2\r\nE: f"]}, "item 2 of `headers`"),
])
def test_contradicting_settings_are_refused(feedd, settings, cause):
    feedd.configure(**settings)
    message = feedd.producer("--all", status=EXIT_USAGE).stderr
    assert cause in message and "hunter2" not in message


def test_only_the_producer_needs_the_secrets(feedd):
    feedd.configure(source="${FEED_URL}", headers=["${FEED_HEADER}"])
    feedd.drain()
    assert "FEED_" in feedd.producer("--all", status=EXIT_USAGE).stderr


def test_a_command_reads_a_format_of_ones_own(feedd, db):
    feedd.write("A-1         000007\nB 2         000012\n", "stock.dat")
    feedd.configure(source=None, delimiter="|", header=["sku", "price"],
                    command=["awk", '{ print substr($0, 1, 12) "|" substr($0, 13, 6) }', "stock.dat"])
    run(feedd)
    assert db.table() == [("A-1", 7), ("B 2", 12)]
