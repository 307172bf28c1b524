"""Random feeds leave the table, counts, rejects and history that applying their rows one by one would."""
import random
from collections import Counter

import pytest

from harness import model
from harness.feedd import EXIT_FAILED, EXIT_HELD

RUNS, SKUS = 6, 40


def add_reviews(db, reviews, new_reviews):
    model.write_reviews(db, new_reviews)
    reviews.update(new_reviews)


def approve(feedd, run):
    assert feedd.start("feeddctl", "approve", run).wait() in (0, EXIT_HELD)
    return feedd.await_end(run)


def decide(feedd, rng, summary, expected, reviews):
    """Approve or cancel a held run, or leave it. Return its summary."""
    run, choice = summary["run"], rng.choice(["approve", "approve too late", "cancel", "leave"])
    if choice == "approve too late":
        new_reviews = {rng.choice(sorted(expected.removals)): 1}
        add_reviews(feedd.database, reviews, new_reviews)
        if expected.lost_reviews(new_reviews):
            summary = approve(feedd, run)
            assert (summary["status"], model.reported_losses(summary)) == ("held", expected.losses(reviews))
    if choice.startswith("approve"):
        summary = approve(feedd, run)
        assert (summary["status"], model.reported_losses(summary)) == ("completed", expected.losses(reviews))
    elif choice == "cancel":
        feedd.ctl("cancel", run)
    return feedd.status(run)


@pytest.mark.parametrize("seed", range(8))
def test_random_feeds_match_the_model(feedd, db, both_transports, seed):
    rng = random.Random(seed)
    db.execute(model.SCHEMA)
    table, reviews, rows, unapproved = {}, Counter(), [], None
    for _ in range(RUNS):
        rules = model.random_rules(rng, SKUS)
        settings = {**model.SETTINGS, **rules, "chunk_size": rng.choice([1, 3, 20, 1000])}
        feedd.configure_resources(dict.fromkeys(model.RESOURCES, settings))
        if not feedd.direct:
            feedd.start_consumers(rng.randint(2, 4))
        rows = model.random_feed(rng, rows, SKUS)
        add_reviews(db, reviews, {key: rng.choice([1, SKUS]) for key in table if rng.random() < 0.2})
        expected = model.Run(table, reviews, rows, rules)

        summary = feedd.load(model.feed_text(rows), resource=rng.choice(model.RESOURCES), status=expected.exit_status)

        assert model.reported_losses(summary) == expected.losses(reviews)
        if unapproved:
            feedd.ctl("approve", unapproved, status=EXIT_FAILED)
        if expected.is_held:
            summary = decide(feedd, rng, summary, expected, reviews)
        unapproved = summary["status"] != "completed" and summary["run"]
        removals = {} if unapproved else expected.removals
        assert {name: summary[name] for name in expected.counts} == expected.counts
        assert summary["removed"] == len(removals)
        assert [reject["line"] for reject in feedd.rejects(summary["run"])] == expected.rejected_lines
        assert model.stored_history(db, summary["run"]) == model.history_of(table, expected.upserts | removals)
        model.store(table, reviews, expected.upserts | removals)
        assert (model.stored_table(db), model.stored_reviews(db)) == (table, reviews)
