"""A dry run fails for its rejects where the real run does, with or without a ledger."""
import pytest

from harness.feedd import EXIT_FAILED


@pytest.mark.parametrize("settings, feed, predicted, reported", [
    ({"max_rejects": 1}, "A,x\nB,x\nC,1\n", "than max_rejects allows (1)", "2 of 3 rows are rejected"),
    ({}, "A,x\nB,x\n", "every row would be rejected", "every row is rejected"),
])
def test_a_dry_run_predicts_the_failure(feedd, db, settings, feed, predicted, reported):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price integer)")
    feedd.configure(**settings)
    feedd.direct = True
    assert predicted in feedd.load("sku,price\n" + feed, "--dry-run", status=EXIT_FAILED)["error"]
    assert db.value("SELECT to_regnamespace('feedd')") is None
    assert reported in feedd.load("sku,price\n" + feed, status=EXIT_FAILED)["error"]
