"""Random feeds leave the table, counts and rejects that applying their rows one by one would."""
import random
from collections import Counter

import pytest

from harness import model
from harness.feedd import EXIT_REJECTS, counts

RUNS, SKUS = 6, 40


@pytest.mark.parametrize("seed", range(8))
def test_random_feeds_match_the_model(feedd, db, both_transports, seed):
    rng = random.Random(seed)
    db.execute(model.SCHEMA)
    table, rows = {}, []
    for _ in range(RUNS):
        mode = model.random_mode(rng)
        feedd.configure(key=["shop", "sku"], mode=mode, chunk_size=rng.choice([1, 3, 20, 1000]))
        if not feedd.direct:
            feedd.start_consumers(rng.randint(2, 4))
        rows = model.random_feed(rng, rows, SKUS)
        outcomes = model.apply_feed(table, rows, mode)
        rejected = model.rejected_lines(outcomes)

        summary = feedd.load(model.feed_text(rows), status=EXIT_REJECTS if rejected else 0)

        assert counts(summary) == Counter(outcomes.values())
        assert [reject["line"] for reject in feedd.rejects(summary["run"])] == rejected
        assert model.stored_table(db) == table
