"""Holds every write that the table ever had against the model, so that no later run can hide a wrong one."""
from collections import Counter

from harness import model
from harness.broker import Broker
from harness.feedd import EXIT_FAILED, EXIT_REJECTS, OUTCOMES, counts


def take_writes(audit, run):
    """A run's writes are the next ones in the audit trail, unless runs have mingled."""
    count = run["inserted"] + run["updated"]
    writes = {row[:2]: row[2:] for row in audit[:count]}
    del audit[:count]
    assert len(writes) == count, f"run {run['id']} counts {count} writes, but wrote {len(writes)} keys"
    return writes


def check_completed(db, run, launch, table, writes):
    before = dict(table)
    outcomes = model.apply_feed(table, launch.rows, launch.mode)
    changes = {key: values for key, values in table.items() if before.get(key) != values}
    assert writes == changes, f"run {run['id']} did not write what the model does"
    assert counts(run) == Counter(outcomes.values()), f"run {run['id']} is miscounted"
    stored = db.rows("SELECT line FROM feedd.reject WHERE run = %s ORDER BY ordinal", run["id"])
    assert [line for line, in stored] == model.rejected_lines(outcomes), f"run {run['id']} has wrong rejects"


def check_failed(run, launch, table, writes):
    """Which of its rows landed is chance, so the model takes that over."""
    assert "its producer died or lost the database" in run["error"], f"run {run['id']}: {run['error']}"
    assert sum(run[outcome] for outcome in OUTCOMES) <= run["read"], f"run {run['id']} is miscounted"
    offered = set(map(model.typed, model.deciding_rows(launch.rows).values()))
    assert set(writes.items()) <= offered, f"the failed run {run['id']} wrote rows that are not its own"
    table.update(writes)


def check_exit_status(run, launch):
    allowed = (0, EXIT_REJECTS) if run["status"] == "completed" else (EXIT_FAILED,)
    assert launch.killed or launch.process.wait() in allowed, f"run {run['id']}: {launch.process.stderr}"


def check_history(site, launches):
    """Return how many runs ended in which way."""
    db, table = site.db, {}
    runs = [run for run, in db.rows("SELECT to_jsonb(r) FROM feedd.run r ORDER BY id")]
    audit = db.rows(f"SELECT {', '.join(model.HEADER)} FROM audit ORDER BY place")
    endings = Counter()
    for run in runs:
        launch = launches[run["source"].rpartition("/")[2].removesuffix(".csv")]
        assert not run["dead"], f"run {run['id']} has dead letters: {run['error']}"
        writes = take_writes(audit, run)
        if run["status"] == "completed":
            check_completed(db, run, launch, table, writes)
            endings["completed"] += 1
        else:
            check_failed(run, launch, table, writes)
            endings["failed in part" if writes else "failed unwritten"] += 1
            endings["failed with a living producer"] += not launch.killed
        check_exit_status(run, launch)
    assert not audit, "there are writes that no run has counted"
    assert model.stored_table(db) == table
    return endings


def check_queues(site):
    broker = Broker(f"{site.broker_urls[0]}/%2F")
    broker.await_depth(0)
    assert broker.depth("import.product.error") == 0
    broker.close()
