"""Holds every write that the table ever had against the model, so that no later run can hide a wrong one."""
from collections import Counter

from harness import model
from harness.broker import Broker
from harness.feedd import EXIT_FAILED, EXIT_REJECTS, OUTCOMES

from .site import POPULAR_SKUS_END_IN, REVIEWS_IF_POPULAR


def take_writes(audit, run):
    """A run's writes are the next ones in the audit trail, unless runs have mingled. Its removals come last."""
    def take(count):
        writes = {row[:2]: None if deleted else row[2:] for _, deleted, row in audit[:count]}
        transactions = {transaction for transaction, _, _ in audit[:count]}
        del audit[:count]
        assert len(writes) == count, f"run {run['run']} counts {count} writes, but wrote {len(writes)} keys"
        return writes, transactions

    upserts, _ = take(run["inserted"] + run["updated"])
    removals, transactions = take(run["removed"])
    assert len(transactions) <= 1, f"run {run['run']} removed rows in several transactions"
    return upserts, removals


def follow_decisions(launch, expected, reviews):
    """Return what became of a run's removals, and add the reviews that were written while they were held."""
    fate = "held" if expected.is_held else "completed with removals" if expected.removals else "completed"
    for decision in launch.decisions:
        run = decision.shown["run"]
        assert fate in ("held", "held again"), f"run {run} is held, and in the model it is {fate}"
        assert model.reported_losses(decision.shown) == expected.losses(reviews), f"run {run} showed wrong losses"
        reviews.update(decision.new_reviews)
        if not decision.is_accepted:
            fate = "too late to decide"
        elif decision.command == "cancel":
            fate = "cancelled"
        elif expected.lost_reviews(decision.new_reviews):
            fate = "held again"
        else:
            fate = "approved" if fate == "held" else "approved twice"
    return fate


def check_written(site, run, expected, upserts):
    assert upserts == expected.upserts, f"run {run['run']} did not write what the model does"
    assert {name: run[name] for name in expected.counts} == expected.counts, f"run {run['run']} is miscounted"
    lines = [reject["line"] for reject in site.ask("rejects", run["run"])]
    assert lines == expected.rejected_lines, f"run {run['run']} has wrong rejects"


def check_removed(run, fate, expected, reviews, removals):
    where = f"run {run['run']}, {fate} in the model and {run['status']} in fact ({run['hold']})"
    assert (run["status"] == "cancelled") == (fate == "cancelled"), where
    if fate.startswith(("completed", "approved")):
        assert (run["status"], run["hold"]) == ("completed", None), where
        assert removals == expected.removals, f"{where}, did not remove what the model does"
        assert model.reported_losses(run) == expected.losses(reviews), f"{where}, reports wrong losses"
    else:
        assert run["hold"] and not removals, where


def check_failed(run, launch, expected, upserts, removals):
    """Which of its rows landed is chance, so the model takes that over."""
    assert "its producer died or lost the database" in run["error"], f"run {run['run']}: {run['error']}"
    assert sum(run[outcome] for outcome in OUTCOMES) <= run["read"], f"run {run['run']} is miscounted"
    offered = set(map(model.typed, model.deciding_rows(launch.rows).values()))
    written = {(key, values and values[:-1]) for key, values in upserts.items() - expected.upserts.items()}
    assert written <= offered, f"the failed run {run['run']} wrote rows that are not its own"
    assert not removals, f"the failed run {run['run']} removed rows"


def check_exit_status(run, launch, expected):
    if run["status"] == "failed":
        allowed = {EXIT_FAILED}
    else:
        # A producer knows only what has happened by its exit, and a later run may have voided a hold by then.
        allowed = {0, expected.exit_status, *([EXIT_REJECTS] if expected.rejected_lines else [])}
    assert launch.killed or launch.process.wait() in allowed, f"run {run['run']}: {launch.process.stderr}"


def check_voiding(runs):
    """Removals are held until a later run has been planned, whatever its resource, and no longer."""
    for place, run in enumerate(runs):
        later = {other["status"] for other in runs[place + 1:]}
        assert run["status"] != "held" or later <= {"failed"}, f"a later run has not voided run {run['run']}"
        assert run["status"] != "completed" or not run["hold"] or later, f"nothing can have voided run {run['run']}"


def check_history(site, launches):
    """Return how many runs ended in which way."""
    db, table, reviews = site.db, {}, Counter()
    runs = [site.summary(run) for run, in db.rows("SELECT id FROM feedd.run ORDER BY id")]
    audit = [(*row[:2], row[2:])
             for row in db.rows(f"SELECT transaction, deleted, {model.COLUMNS} FROM audit ORDER BY place")]
    endings = Counter()
    for run in runs:
        launch = launches[run["source"].rpartition("/")[2].removesuffix(".csv")]
        assert not run["dead_chunks"], f"run {run['run']} has dead letters: {run['error']}"
        expected = model.Run(table, reviews, launch.rows, launch.rules)
        upserts, removals = take_writes(audit, run)
        if run["status"] == "failed":
            assert not launch.decisions, f"run {run['run']} failed after it was held: {run['error']}"
            check_failed(run, launch, expected, upserts, removals)
            endings["failed in part" if upserts else "failed unwritten"] += 1
            endings["failed with a living producer"] += not launch.killed
        else:
            fate = follow_decisions(launch, expected, reviews)
            check_written(site, run, expected, upserts)
            check_removed(run, fate, expected, reviews, removals)
            endings[fate] += 1
        assert model.stored_history(db, run["run"]) == model.history_of(table, upserts | removals), (
            f"run {run['run']} has a wrong history")
        reviews.update({key: REVIEWS_IF_POPULAR for key in upserts.keys() - table.keys()
                        if key[1].endswith(POPULAR_SKUS_END_IN)})
        model.store(table, reviews, upserts | removals)
        check_exit_status(run, launch, expected)
    assert not audit, "there are writes that no run has counted"
    assert (model.stored_table(db), model.stored_reviews(db)) == (table, reviews)
    check_voiding(runs)
    return endings


def check_queues(site):
    broker = Broker(f"{site.broker_urls[0]}/%2F")
    for resource in model.RESOURCES:
        broker.await_depth(0, f"import.{resource}")
        assert broker.depth(f"import.{resource}.error") == 0
    broker.close()
