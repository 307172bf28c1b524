"""The programs finish what release 0.1.0 stored. upgrade/record.py shows how each state came about."""
import json

import pytest

from harness.broker import Message
from harness.feedd import EXIT_FAILED, EXIT_USAGE, OUTCOMES, counts, priced
from harness.service import Service
from harness.supplier import Supplier, answer
from harness.waiting import wait_until
from upgrade.site import STORED, Stored


@pytest.fixture
def stored(feedd):
    return Stored(feedd)


def products(count, price=1):
    return [(f"P{index:05}", price) for index in range(count)]


def outcome(feedd, run):
    summary = feedd.status(run)
    return counts(summary) | ({"removed": summary["removed"]} if summary["removed"] else {})


def test_runs_keep_their_summaries(feedd, stored):
    fields = ("resource", "status", "error", "source", "table", "read", *OUTCOMES, "removed", "missing", "hold",
              "missing_sample", "dead_chunks", "reject_groups", "waiting_for")
    for before in stored.facts["runs"].values():
        after = feedd.status(before["run"])
        assert {name: after[name] for name in fields} == {name: before[name] for name in fields}


def test_queued_chunks_land_and_then_the_removals(feedd, db, broker, stored):
    stored.configure("queued")
    feedd.drain()
    assert outcome(feedd, stored.run("queued")) == {"updated": 30, "removed": 1}
    assert db.table("queued") == products(30, 2)
    broker.assert_drained("import.queued")


def test_a_new_run_waits_for_a_queued_one(feedd, db, stored):
    stored.configure("queued")
    run = feedd.publish(priced(30, 3), "queued")
    assert feedd.status(run)["waiting_for"] == stored.run("queued")
    feedd.drain()
    assert db.table("queued") == products(30, 3)


def test_parked_chunks_land_after_the_run_ahead(feedd, db, stored):
    stored.configure("parked")
    feedd.drain()
    assert outcome(feedd, stored.run("ahead")) == {"inserted": 20}
    assert outcome(feedd, stored.run("parked")) == {"updated": 19, "removed": 1}
    assert db.table("parked") == products(19, 2)


def test_a_child_still_waits_for_its_parent(feedd, db, stored):
    stored.configure("branded", "brand")
    feedd.drain("--resource=branded")
    feedd.drain()
    assert outcome(feedd, stored.run("branded")) == {"inserted": 2}
    assert db.table("branded JOIN brand ON id = brand_id", "sku, name") == [("A", "Bolt"), ("B", "Acme")]


def test_deferred_rows_get_their_last_pass(feedd, db, stored):
    stored.configure("swapped")
    feedd.drain()
    assert outcome(feedd, stored.run("swapped")) == {"updated": 2}
    assert db.table("swapped") == [("A", "b"), ("B", "c")]


def test_dead_letters_are_retried(feedd, db, stored):
    stored.configure("dead")
    feedd.ctl("retry", stored.run("dead"))
    feedd.drain()
    assert outcome(feedd, stored.run("dead")) == {"inserted": 30}
    assert db.table("dead") == products(30)


@pytest.mark.parametrize("resource, kept, removed, reviews", [("held", 4, 6, 10), ("cascading", 19, 1, 1)])
def test_held_removals_are_approved(feedd, db, stored, resource, kept, removed, reviews):
    stored.configure(resource)
    feedd.drain()
    assert db.table(resource) == products(kept + removed)
    feedd.ctl("approve", stored.run(resource))
    feedd.drain()
    assert outcome(feedd, stored.run(resource)) == {"unchanged": kept, "removed": removed}
    assert (db.table(resource), len(db.table("review"))) == (products(kept), reviews)


def test_held_marks_of_a_direct_run_are_approved(feedd, db, stored):
    stored.configure("marked")
    feedd.ctl("approve", stored.run("marked"))
    assert outcome(feedd, stored.run("marked")) == {"unchanged": 4, "removed": 6}
    assert [active for _, _, active in db.table("marked")] == [True] * 4 + [False] * 6


@pytest.mark.parametrize("resource, rows", [("held", 10), ("cascading", 20)])
def test_held_removals_are_cancelled(feedd, db, stored, resource, rows):
    stored.configure(resource)
    feedd.ctl("cancel", stored.run(resource))
    feedd.ctl("approve", stored.run(resource), status=EXIT_FAILED)
    feedd.drain()
    assert feedd.status(stored.run(resource))["status"] == "cancelled"
    assert (db.table(resource), len(db.table("review"))) == (products(rows), 10)


def test_a_new_run_voids_held_removals(feedd, db, stored):
    stored.configure("held")
    assert counts(feedd.load(priced(10), resource="held")) == {"unchanged": 10}
    feedd.ctl("approve", stored.run("held"), status=EXIT_FAILED)
    assert outcome(feedd, stored.run("held")) == {"unchanged": 4}
    assert db.table("held") == products(10)


def test_approved_removals_are_finished(feedd, db, stored):
    stored.configure("approved", "half_removed")
    feedd.drain()
    assert outcome(feedd, stored.run("approved")) == {"unchanged": 4, "removed": 6}
    assert outcome(feedd, stored.run("half_removed")) == {"unchanged": 1, "removed": 2009}
    assert (db.table("approved"), db.table("half_removed")) == (products(4), [(0,)])


def test_rejects_are_listed_and_their_export_is_corrected(feedd, db, stored):
    stored.configure("rejected")
    assert [(reject["line"], reject["row"]) for reject in feedd.rejects(stored.run("rejected"))] == [
        (3, {"sku": "B", "price": "-2,50"}), (4, {"sku": "=C", "price": "zwölf"})]
    exported = (STORED / "rejects.csv").read_bytes().decode()
    assert feedd.ctl("rejects", stored.run("rejected")).stdout == exported
    # Only the stored run can tell that this comma is a decimal mark.
    corrected = feedd.write(exported.replace("-2,50", "2,500").replace("zwölf", "12"), "corrected.csv")
    feedd.producer("--resource=rejected", f"--file={corrected}", "--partial", "--direct")
    assert dict(db.table("rejected")) == {"A": 1.5, "B": 2.5, "=C": 12}


def test_history_goes_on(feedd, db, stored):
    stored.configure("logged")
    feedd.drain()
    feedd.load(priced(9), resource="logged")
    assert db.rows("SELECT sku, change, old_price, new_price FROM log ORDER BY run, sku") == [
        *((sku, "insert", None, 1) for sku, _ in products(10)),
        ("P00000", "update", 1, 2), ("P00009", "delete", 1, None), ("P00000", "update", 2, 1)]


@pytest.mark.parametrize("downtime", ["0", "1 day"])
def test_accepted_uploads_go_on(feedd, db, stored, downtime):
    stored.age(downtime)
    stored.configure("uploaded")
    with Service(feedd, "--direct") as service:
        wait_until(lambda: not service.files(), "the uploads to be done")
        assert service.await_counts(stored.run("begun")) == {"inserted": 3}
        assert service.await_counts(stored.run("uploaded")) == {"updated": 2}
    assert db.table("uploaded") == [*products(2, 2), ("P00002", 1)]


def test_a_pending_notice_is_sent(feedd, stored):
    stored.age("1 minute")
    with Supplier() as shop:
        stored.configure("noticed", notify_url=shop.serve(answer()))
        feedd.drain()
    assert [json.loads(request.body) for request in shop.requests] == [feedd.status(stored.run("noticed"))]


def test_the_service_keeps_its_preview_and_its_counters(feedd, stored):
    stored.configure("uploaded", "pruned")
    preview = stored.facts["preview"]
    counters = {name: value for name, value in stored.facts["metrics"].items()
                if "_total{" in name and "uploaded" not in name}
    assert counters['feedd_rows_total{resource="pruned",outcome="updated"}'] == 10
    with Service(feedd, "--direct") as service:
        assert service.get(f"/api/runs/{preview['run']}").json.items() >= preview.items()
        metrics = service.metrics()
    assert {name: metrics.get(name) for name in counters} == counters


def test_the_counts_of_plain_messages_go_on(feedd, db, broker, stored):
    stored.configure("streamed")
    broker.publish(Message(None, '{"sku": "A", "price": 2}'), queue="import.streamed")
    feedd.drain()
    assert db.table("streamed") == [("A", 2)]
    assert [reject["row"]["sku"] for reject in feedd.rejects(stored.run("streamed"))] == ["B"]
    with Service(feedd, "--direct") as service:
        metrics = service.metrics()
    for name in "inserted", "updated", "rejected":
        assert metrics[f'feedd_rows_total{{resource="streamed",outcome="{name}"}}'] == 1


def test_programs_that_start_together_upgrade_once(feedd, db, stored):
    stored.configure("queued")
    with db.writes_blocked("feedd.version"):
        programs = [feedd.start("feeddctl", "migrate") for _ in range(3)]
        programs += [feedd.start("feedd-consumer", "--until-empty") for _ in range(2)]
        waiting = """SELECT count(*) FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event_type = 'Lock'"""
        wait_until(lambda: db.value(waiting) == len(programs), "all to want the upgrade")
    for program in programs:
        program.expect(0)
    assert outcome(feedd, stored.run("queued")) == {"updated": 30, "removed": 1}


def ledger_shape(db):
    return db.rows("""
        SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'feedd'::regnamespace
        UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'feedd'
        UNION ALL SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default)
                  FROM information_schema.columns WHERE table_schema = 'feedd'
        ORDER BY 1""")


def test_an_upgraded_schema_is_the_same_as_a_new_one(feedd, db, stored):
    feedd.ctl("migrate")
    upgraded = ledger_shape(db)
    db.execute("DROP SCHEMA feedd CASCADE")
    feedd.ctl("migrate")
    assert upgraded == ledger_shape(db)


@pytest.mark.parametrize("release, is_replaced", [("0.1.9", True), (None, True), ("10.0.0", False)])
def test_other_functions_are_replaced_unless_a_later_release_made_them(feedd, db, release, is_replaced):
    feedd.ctl("migrate")
    own = ledger_shape(db)
    db.execute("""CREATE OR REPLACE FUNCTION feedd.lock_key(name text) RETURNS bigint LANGUAGE sql AS 'SELECT 1';
                  UPDATE feedd.version SET functions = functions # 1, release = coalesce(%s, release)""", release)
    feedd.ctl("status")
    assert (ledger_shape(db) == own) == is_replaced


def test_a_role_that_does_not_own_the_schema_is_told_who_can_upgrade_it(feedd, db, stored):
    stored.configure("queued")
    role, url = db.create_role()
    db.execute(f"""GRANT USAGE ON SCHEMA feedd TO {role};
                   GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA feedd, public TO {role}""")
    as_role = {"env": {"FEEDD_DATABASE_URL": url}}
    for command in ("feeddctl", "status"), ("feedd-consumer", "--until-empty"), ("feedd-producer", "--all"):
        refusal = feedd.start(*command, **as_role).expect(EXIT_USAGE).stderr
        assert "only its owner" in refusal and "feeddctl migrate" in refusal
    feedd.ctl("migrate")
    feedd.consumer("--until-empty", **as_role)
    assert outcome(feedd, stored.run("queued")) == {"updated": 30, "removed": 1}


def test_runs_and_jobs_get_their_kinds(feedd, db, stored):
    feedd.ctl("migrate")
    assert db.rows("SELECT id, kind FROM feedd.run WHERE kind <> 'import' ORDER BY kind") == [
        (stored.facts["preview"]["run"], "dry_run"), (stored.run("streamed"), "messages")]
    assert db.rows("SELECT run, kind, number FROM feedd.chunk WHERE kind <> 'chunk' ORDER BY run") == [
        (stored.run("swapped"), "deferred", 0), (stored.run("approved"), "removals", 0),
        (stored.run("half_removed"), "removals", 0)]


def test_pruning_leaves_nothing_of_a_run(feedd, db, stored):
    feedd.ctl("migrate")
    db.execute("UPDATE feedd.run SET resource = 'one', finished_at = now() - interval '1 day'")
    db.execute("INSERT INTO feedd.run (token, resource, instance, source) VALUES (1, 'one', '', 'the latest')")
    tables = ["feedd.run_plan", "feedd.run_removal", "feedd.run_request", "feedd.chunk", "feedd.keys"]
    assert all(db.table(table) for table in tables)
    db.execute("SELECT feedd.prune('0 s', NULL)")
    assert not any(db.table(table) for table in tables)
