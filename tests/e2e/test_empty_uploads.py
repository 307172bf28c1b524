"""An empty file is never taken for a request to import the configured source."""
import pytest

from harness.service import Service
from harness.sourcing import FEED, needs_product

pytestmark = needs_product
RUNS = "/api/resources/product/runs"
REMEDY = "to import the configured source, POST with no body"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # as curl --data-binary sends it


def test_a_type_or_chunking_without_bytes_is_an_empty_feed(feedd, db):
    feedd.write(FEED)
    with Service(feedd, "--direct") as service:
        for query, body, headers in [("", b"", FORM), ("", iter([]), {}), ("?name=a.json", None, {}),
                                     ("?dry_run=1", b"", FORM)]:
            summary = service.await_end(service.post(RUNS + query, body, headers, status=202).json["run"])
            assert summary["status"] == "failed" and "empty" in summary["error"] and REMEDY in summary["error"]
        assert db.table() == []
        assert service.await_counts(service.upload()) == {"inserted": 2}


@pytest.mark.parametrize("body, headers", [(b"", FORM), ([], {})], ids=["type", "chunked"])
def test_a_group_is_told_the_same(feedd, db, body, headers):
    feedd.write(FEED)
    feedd.configure_resources({"product": {"groups": ["all"]}, "other": {"groups": ["all"]}})
    with Service(feedd, "--direct") as service:
        assert REMEDY in service.post("/api/groups/all/runs", body, headers, status=400).json["error"]
    assert db.table() == []
