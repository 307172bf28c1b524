import re

import pytest

from harness.feedd import EXIT_REJECTS, EXIT_USAGE, counts, priced

pytestmark = pytest.mark.usefixtures("product")


@pytest.mark.parametrize("arguments", [[], ["absent"], ["rejects"], ["status", "first"]], ids=str)
def test_bad_usage(feedd, arguments):
    assert feedd.ctl(*arguments, status=EXIT_USAGE).stderr


@pytest.mark.parametrize("command", ["status", "rejects"])
def test_unknown_run(feedd, command):
    feedd.ctl("migrate")
    ctl = feedd.start("feeddctl", command, 4711)
    assert ctl.wait() in (1, 2) and "4711" in ctl.stderr


def test_status_of_a_run_equals_the_producers_summary(feedd):
    summary = feedd.load("sku,price\nA,1\nA,2\nB,-1\n", status=EXIT_REJECTS)
    status = feedd.status(summary["run"])
    assert counts(status) == counts(summary) == {"inserted": 1, "superseded": 1, "rejected": 1}
    assert (status["run"], status["resource"]) == (summary["run"], "product")


def test_status_of_a_run_in_words(feedd):
    text = feedd.ctl("status", feedd.load(priced(37))["run"]).stdout
    assert "product" in text and "completed" in text and "37" in text


def test_status_lists_runs_with_queue_depths(feedd):
    feedd.configure(chunk_size=2)
    feedd.publish(priced(74))
    text = feedd.ctl("status").stdout
    assert re.search(r"product.*queued", text)
    assert re.search(r"product.*\b37\b", text)


def test_status_before_the_first_run(feedd):
    assert "product" in feedd.ctl("status").stdout


def test_resources_needs_no_server(feedd, closed_address):
    feedd.configure_resources(
        {"prices": {"table": "shop.price"}, "stock": {"source": "levels.csv"}},
        top={"database": f"postgresql://{closed_address}/x", "broker": f"amqp://{closed_address}"})
    text = feedd.ctl("resources").stdout
    assert re.search(r"prices.*shop\.price", text) and re.search(r"stock.*levels\.csv", text)


def test_migrate_creates_only_feedds_schema_and_can_be_repeated(feedd, db):
    relations = """SELECT relnamespace::regnamespace::text, oid FROM pg_class
                   WHERE relnamespace <> 'pg_toast'::regnamespace"""
    before = set(db.rows(relations))
    feedd.ctl("migrate")
    after = set(db.rows(relations))
    assert {schema for schema, _ in after - before} == {"feedd"}
    feedd.ctl("migrate")
    assert set(db.rows(relations)) == after


def test_programs_that_start_together_create_the_schema_once(feedd):
    for ctl in [feedd.start("feeddctl", "migrate") for _ in range(6)]:
        ctl.expect(0)
    assert counts(feedd.load(priced(1))) == {"inserted": 1}


def failed_check(feedd):
    ctl = feedd.start("feeddctl", "check")
    assert ctl.wait() in (1, 2)
    return ctl.stdout + ctl.stderr


def test_check_passes(feedd, db):
    feedd.write(priced(1))
    assert "product" in feedd.ctl("check").stdout
    assert db.table() == []


@pytest.mark.parametrize("settings, named", [
    ({"table": "absent"}, "absent"),
    ({"key": ["price"]}, "unique index"),
    ({"columns": {"sku": "sku", "absent": "price"}}, "absent"),
], ids=str)
def test_check_finds_a_wrong_resource(feedd, settings, named):
    feedd.write(priced(1))
    feedd.configure(**settings)
    assert named in failed_check(feedd)


@pytest.mark.parametrize("server, scheme", [("database", "postgresql"), ("broker", "amqp")])
def test_check_finds_an_absent_server(feedd, closed_address, server, scheme):
    feedd.write(priced(1))
    feedd.configure(top={server: f"{scheme}://feedd@{closed_address}/x"})
    assert closed_address.split(":")[1] in failed_check(feedd)


def test_check_finds_a_missing_privilege(feedd, db):
    role, url = db.create_role()
    db.execute(f"GRANT SELECT, INSERT ON product TO {role}")
    feedd.write(priced(1))
    feedd.configure(top={"database": url})
    assert "UPDATE" in failed_check(feedd)
    db.execute(f"GRANT UPDATE ON product TO {role}")
    feedd.ctl("check")
