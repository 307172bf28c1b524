"""Random feeds leave the table, counts, rejects and history that applying their rows one by one would."""
import random

import pytest

from harness import model

RUNS, SKUS = 6, 40


@pytest.mark.parametrize("seed", range(8))
def test_random_feeds_match_the_model(feedd, db, both_transports, seed):
    rng = random.Random(seed)
    db.execute(model.SCHEMA)
    table, rows = {}, []
    for _ in range(RUNS):
        rules = model.random_rules(rng, SKUS)
        feedd.configure(**model.SETTINGS, **rules, chunk_size=rng.choice([1, 3, 20, 1000]))
        if not feedd.direct:
            feedd.start_consumers(rng.randint(2, 4))
        rows = model.random_feed(rng, rows, SKUS)
        expected = model.Run(table, rows, rules)

        summary = feedd.load(model.feed_text(rows), status=expected.exit_status)

        assert {name: summary[name] for name in expected.counts} == expected.counts
        assert [reject["line"] for reject in feedd.rejects(summary["run"])] == expected.rejected_lines
        assert model.stored_history(db, summary["run"]) == model.history_of(table, expected.writes)
        model.store(table, expected.writes)
        assert model.stored_table(db) == table
