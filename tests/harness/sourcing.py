"""What the tests of sources share."""
import pytest

from .feedd import EXIT_FAILED, counts

FEED = b"sku,price\nA,1\nB,2\n"
ROWS = [("A", 1), ("B", 2)]

needs_product = pytest.mark.usefixtures("product")


def run(feedd, *arguments, **options):
    [summary] = feedd.producer("--resource=product", "--direct", "--json", *arguments, **options).json_lines
    return summary


def assert_imports(feedd, *arguments, rows=ROWS, **options):
    counts(run(feedd, *arguments, **options))
    assert feedd.database.table() == rows


def assert_fails(feedd, cause, *arguments, **options):
    """The run fails for that cause, and writes nothing."""
    before = feedd.database.row_versions()
    summary = run(feedd, *arguments, status=EXIT_FAILED, **options)
    assert summary["status"] == "failed"
    assert cause in summary["error"]
    assert feedd.database.row_versions() == before
