"""The service runs the same pipeline as the command line."""
import pytest

from harness.feedd import counts, priced
from harness.service import Service

pytestmark = pytest.mark.usefixtures("product")


@pytest.mark.parametrize("arguments", [(), ("--direct",)])
def test_an_upload_is_previewed_imported_and_corrected(feedd, db, arguments):
    feedd.start_consumers()
    with Service(feedd, *arguments) as service:
        feed = priced(3) + "B,-1\n"
        preview = service.await_end(service.upload(feed, "dry_run=1"))
        assert counts(preview) == {"inserted": 3, "rejected": 1} and len(preview["samples"]) == 3
        assert db.table() == [] and service.get("/api/runs").json == {"runs": [], "next": None}
        summary = service.await_end(service.upload(feed, "name=monday.csv"))
        assert counts(summary) == counts(preview)
        assert (summary["source"], summary["percent"]) == ("upload monday.csv", 100)
        rejects = service.get(f"/api/runs/{summary['run']}/rejects.csv").body
        assert counts(service.await_end(service.upload(rejects.replace(b"-1", b"7")))) == {"inserted": 1}
        assert service.get("/api/resources").json["resources"][0]["last_run"]["inserted"] == 1
        assert b'feedd_rows_total{resource="product",outcome="inserted"} 4\n' in service.get("/metrics").body


def test_an_accepted_upload_goes_on_after_a_kill(feedd, db):
    feedd.configure(chunk_size=10)
    with Service(feedd, "--direct") as service:
        with db.insert_blocked("NEW.sku = 'P00050'"):
            run = service.upload(priced(100))
            db.await_blocked_writers()
            service.process.kill()
        service.start()
        assert sum(counts(service.await_end(run)).values()) == len(db.table()) == 100
