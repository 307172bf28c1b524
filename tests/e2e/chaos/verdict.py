"""Holds every write that the table ever had against the model, so that no later run can hide a wrong one."""
from collections import Counter

from harness import model
from harness.broker import Broker
from harness.feedd import EXIT_FAILED, EXIT_REJECTS, OUTCOMES


def take_writes(audit, run):
    """A run's writes are the next ones in the audit trail, unless runs have mingled. Its removals come last."""
    def take(count):
        writes = {row[:2]: None if deleted else row[2:] for deleted, row in audit[:count]}
        del audit[:count]
        assert len(writes) == count, f"run {run['id']} counts {count} writes, but wrote {len(writes)} keys"
        return writes

    return take(run["inserted"] + run["updated"]), take(run["removed"])


def check_completed(db, run, expected, upserts, removals):
    assert upserts == expected.upserts, f"run {run['id']} did not write what the model does"
    assert removals == expected.removals, f"run {run['id']} did not remove what the model does"
    assert bool(run["hold"]) == expected.is_held, f"run {run['id']}: {run['hold']}"
    assert {name: run[name] for name in expected.counts} == expected.counts, f"run {run['id']} is miscounted"
    stored = db.rows("SELECT line FROM feedd.reject WHERE run = %s ORDER BY ordinal", run["id"])
    assert [line for line, in stored] == expected.rejected_lines, f"run {run['id']} has wrong rejects"


def check_failed(run, launch, expected, upserts, removals):
    """Which of its rows landed is chance, so the model takes that over."""
    assert "its producer died or lost the database" in run["error"], f"run {run['id']}: {run['error']}"
    assert sum(run[outcome] for outcome in OUTCOMES) <= run["read"], f"run {run['id']} is miscounted"
    offered = set(map(model.typed, model.deciding_rows(launch.rows).values()))
    written = {(key, values and values[:-1]) for key, values in upserts.items() - expected.upserts.items()}
    assert written <= offered, f"the failed run {run['id']} wrote rows that are not its own"
    assert not removals or upserts == expected.upserts and removals.items() <= expected.removals.items(), (
        f"the failed run {run['id']} removed too much, or too early")


def check_exit_status(run, launch, expected):
    if run["status"] == "failed":
        allowed = {EXIT_FAILED}
    else:
        # A producer knows only what has happened by its exit, and a later run may have voided a hold by then.
        allowed = {0, expected.exit_status, *([EXIT_REJECTS] if expected.rejected_lines else [])}
    assert launch.killed or launch.process.wait() in allowed, f"run {run['id']}: {launch.process.stderr}"


def check_history(site, launches):
    """Return how many runs ended in which way."""
    db, table = site.db, {}
    runs = [run for run, in db.rows("SELECT to_jsonb(r) FROM feedd.run r ORDER BY id")]
    audit = [(row[0], row[1:]) for row in db.rows(f"SELECT deleted, {model.COLUMNS} FROM audit ORDER BY place")]
    endings = Counter()
    for run in runs:
        launch = launches[run["source"].rpartition("/")[2].removesuffix(".csv")]
        assert not run["dead"], f"run {run['id']} has dead letters: {run['error']}"
        expected = model.Run(table, launch.rows, launch.rules)
        upserts, removals = take_writes(audit, run)
        if run["status"] in ("completed", "held"):
            check_completed(db, run, expected, upserts, removals)
            endings["held" if expected.is_held else "completed with removals" if removals else "completed"] += 1
        else:
            check_failed(run, launch, expected, upserts, removals)
            endings["failed in part" if upserts else "failed unwritten"] += 1
            endings["failed with a living producer"] += not launch.killed
        assert model.stored_history(db, run["id"]) == model.history_of(table, upserts | removals), (
            f"run {run['id']} has a wrong history")
        model.store(table, upserts | removals)
        check_exit_status(run, launch, expected)
    assert not audit, "there are writes that no run has counted"
    assert model.stored_table(db) == table
    return endings


def check_queues(site):
    broker = Broker(f"{site.broker_urls[0]}/%2F")
    broker.await_depth(0)
    assert broker.depth("import.product.error") == 0
    broker.close()
