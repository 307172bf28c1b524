"""The service runs the same pipeline as the command line."""
import gzip
import io
import re
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from harness.feedd import counts, priced
from harness.openapi import DESCRIPTION, OPERATIONS, SERVICE, resolved
from harness.service import Service
from harness.supplier import Supplier, answer
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("product")

RUNS = "/api/resources/product/runs"
SIGNALS = pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])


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


def end(service, ending):
    service.process.signal(ending)
    service.process.expect(0 if ending == signal.SIGTERM else -ending)


def test_the_description_names_the_calls_and_parameters_that_the_server_has(feedd):
    routes = re.findall(r'{ "([A-Z]+)", "(/[^*"][^"]*)"', (SERVICE / "routes.c").read_text())
    assert {(method, path.replace("*", "{name}").replace("#", "{id}")) for method, path in routes} == set(OPERATIONS)
    read = {name for file in SERVICE.glob("*.c")
            for name in re.findall(r'http_(?:parameter|flag|number)\(\s*exchange,\s*"(\w+)"', file.read_text())}
    assert read == {parameter["name"] for operation in OPERATIONS.values()
                    for parameter in map(resolved, operation.get("parameters", ())) if parameter["in"] == "query"}
    with Service(feedd) as service:
        assert service.get("/api/openapi.json").json == DESCRIPTION
        for (method, path), operation in OPERATIONS.items():
            target = path.format(name="absent", id=99)
            service.call(method, target, token=None, status=200 if operation.get("security") == [] else 401)
            service.call(method, target, status=404 if "{" in path else int(min(operation["responses"])))
        assert service.call("PUT", "/api/runs", status=405).json == {"error": "this path takes GET"}


def test_five_feeds_are_read_at_once_and_the_rest_wait(feedd, db):
    feedd.configure(source=None, command=["sh", "-c", f"cd '{feedd.folder}'; echo >>begun; "
                                          "timeout 60 sh -c 'until [ -e go ]; do sleep 0.1; done'; cat product.csv"])
    feedd.write(priced(1))
    begun = feedd.write("", "begun")
    with Service(feedd, "--direct") as service:
        runs = [service.upload() for _ in range(7)]
        wait_until(lambda: len(begun.read_text()) >= 5, "five commands")
        assert service.post(f"/api/runs/{runs[5]}/cancel").json["status"] == "cancelled"
        assert service.metrics()["feedd_waiting_requests"] == 2 and len(begun.read_text()) == 5
        feedd.write("", "go")
        assert [service.await_counts(run) for run in runs[:5] + runs[6:]] == [{"inserted": 1}] + [{"unchanged": 1}] * 5
        wait_until(lambda: not service.files(), "an empty state folder")
        assert len(begun.read_text()) == 6


@SIGNALS
def test_uploads_that_are_applied_or_wait_go_on_after_a_restart(feedd, db, ending):
    feedd.configure(top={"parallel": 1}, chunk_size=10)
    name = 'a "${FEEDD_API_TOKEN}" \\ ü.csv.gz'
    with Service(feedd, "--direct") as service:
        with db.insert_blocked("NEW.sku = 'P00050'"):
            first = service.upload(priced(100))
            second = service.upload(gzip.compress(priced(60, 2).encode()), f"name={quote(name)}")
            preview = service.upload(priced(101), "dry_run=1")
            db.await_blocked_writers()
            end(service, ending)
        service.start()
        assert sum(service.await_counts(first).values()) == 100
        assert service.await_counts(second) == {"updated": 60}
        assert service.await_counts(preview) == {"inserted": 1, "updated": 60, "unchanged": 40}
        assert "${FEEDD_API_TOKEN}" in service.await_end(second)["source"]
        assert service.metrics()['feedd_rows_total{resource="product",outcome="inserted"}'] == 100


@SIGNALS
def test_a_download_starts_again_after_a_restart(feedd, ending):
    with Supplier() as supplier:
        url = supplier.serve(None, answer(priced(2).encode()), path="/feed?${FEEDD_API_TOKEN}")
        feedd.configure(allow_urls=[url.partition("?")[0]])
        with Service(feedd, "--direct") as service:
            run = service.upload(query=f"url={quote(url)}")
            wait_until(lambda: supplier.requests, "the download")
            end(service, ending)
            service.start()
            assert service.await_counts(run) == {"inserted": 2}
        assert [request.path for request in supplier.requests] == ["/feed?${FEEDD_API_TOKEN}"] * 2


@SIGNALS
def test_a_restart_in_mid_publish_counts_each_row_once(relays, feedd, db, broker, ending):
    feedd.configure(top={"broker": relays["broker"].url}, chunk_size=10)
    with Service(feedd) as service:
        relays["broker"].before(b"P00500", lambda link: link.freeze())
        run = service.upload(priced(1000))
        wait_until(lambda: broker.exists("import.product") and broker.depth() > 10, "some chunks")
        feedd.consumer("--limit=50")
        assert db.value("SELECT chunks FROM feedd.run") is None
        end(service, ending)
        service.start()
        feedd.start_consumers()
        assert sum(service.await_counts(run).values()) == len(db.table()) == 1000
        feedd.stop_consumers()
        assert broker.depth("import.product.error") == 0


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_uploads_outlast_their_lease_unless_a_later_run_was_planned(feedd, db, is_overtaken):
    feedd.direct = True
    with Service(feedd, "--direct") as service:
        with db.writes_blocked():
            runs = [service.upload(f"sku,price\nA,{price}\nP{price},1\n") for price in range(6)]
            service.process.kill()
        db.execute("UPDATE feedd.batch SET lease = '-1 s'; SELECT feedd.expire(); UPDATE feedd.batch SET lease = '1 h'")
        if is_overtaken:
            feedd.load("sku,price\nA,9\n")
        service.start()
        wait_until(lambda: not service.files(), "the uploads to be dealt with")
        assert {service.await_end(run)["status"] for run in runs} == {"failed" if is_overtaken else "completed"}
        assert db.table() == ([("A", 9)] if is_overtaken else [("A", 5)] + [(f"P{each}", 1) for each in range(6)])


def test_a_group_starts_reports_and_cancels_as_one(feedd, db):
    db.execute("CREATE TABLE stock (sku text PRIMARY KEY REFERENCES product)")
    feedd.configure_resources({"stock": {"groups": ["shop"], "source": "product.csv"},
                               "product": {"groups": ["shop", "mixed"]},
                               "one": {"groups": ["mixed", "commands"], "source": None, "command": ["true"]},
                               "two": {"groups": ["commands"], "source": None, "command": ["false"]}})
    with Service(feedd) as service:
        for group in ("mixed", "commands"):
            assert "different sources" in service.post(f"/api/groups/{group}/runs", "x", status=400).json["error"]
        batch = service.post("/api/groups/shop/runs?ref=job+7", priced(2), status=202).json
        assert (batch["group"], batch["ref"], len(batch["runs"])) == ("shop", "job 7", 2)
        cancelled = service.post(f"/api/batches/{batch['batch']}/cancel").json
        assert [each["status"] for each in (cancelled, *cancelled["runs"])] == ["cancelled"] * 3
        service.post(f"/api/batches/{batch['batch']}/cancel", status=409)
        feedd.start_consumers(1)
        for query in ("dry_run=1", ""):
            accepted = service.post(f"/api/groups/shop/runs?{query}", priced(3), status=202)
            ended = service.await_end(accepted.json["batch"], "batches")
            assert ended == service.get(accepted.headers["Location"]).json
        assert counts(ended) == {"inserted": 6} and len(db.table("stock")) == 3


def test_a_group_takes_an_archive_with_a_member_for_each(feedd, db):
    db.execute("CREATE TABLE stock (sku text PRIMARY KEY)")
    feedd.configure_resources({name: {"groups": ["shop"], "member": f"{name}.csv"} for name in ("product", "stock")})
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("product.csv", priced(2))
        archive.writestr("stock.csv", "sku\nA\n")
    with Service(feedd) as service:
        batch = service.post("/api/groups/shop/runs", packed.getvalue(), status=202).json["batch"]
        wait_until(lambda: service.metrics()['feedd_queue_messages{resource="stock"}'] == 1, "the chunk")
        assert service.metrics()['feedd_runs_open{resource="stock"}'] == 1
        feedd.start_consumers(1)
        assert counts(service.await_end(batch, "batches")) == {"inserted": 3} and db.table("stock") == [("A",)]
        wait_until(lambda: service.metrics()['feedd_queue_consumers{resource="stock"}'] == 1, "the consumer")


def test_instances_are_a_batch_and_runs_from_cron_are_listed(feedd, db):
    feedd.configure(source="${name}.csv", instances=({"name": "acme"}, {"name": "bolt"}))
    feedd.write("sku,price\nA,1\n", "acme.csv")
    feedd.write("sku,price\nB,1\n", "bolt.csv")
    with Service(feedd, "--direct") as service:
        assert "?instance=" in service.post(RUNS, priced(1), status=400).json["error"]
        service.post(f"{RUNS}?instance=cork", priced(1), status=404)
        assert counts(service.await_end(service.post(RUNS, status=202).json["batch"], "batches")) == {"inserted": 2}
        assert service.await_end(service.upload(priced(1), "instance=bolt"))["instance"] == "bolt"
        feedd.producer("--all", "--instance=acme", "--direct")

        def listed(query):
            page = service.get(f"/api/runs?{query}").json
            return [run["run"] for run in page["runs"]], page["next"]
        assert [listed(query) for query in ("limit=3", "after=2", "instance=acme", "resource=other")] == [
            ([4, 3, 2], 2), ([1], None), ([4, 1], None), ([], None)]
        service.get("/api/runs?limit=1001", status=400)
        assert service.get("/api/resources").json["resources"][0]["instances"] == ["acme", "bolt"]


def test_held_removals_are_approved_but_not_those_of_a_dry_run(feedd, db):
    feedd.configure(missing="delete")
    with Service(feedd, "--direct") as service:
        service.await_end(service.upload(priced(100)))
        assert service.await_end(service.upload(priced(1), "partial=1"))["missing"] == 0
        held, preview = (service.await_end(service.upload(priced(1, 2), query)) for query in ("", "dry_run=1"))
        assert held["status"] == preview["status"] == "held" and held["missing_sample"] and preview["missing_sample"]
        for action in ("approve", "cancel"):
            assert "dry run" in service.post(f"/api/runs/{preview['run']}/{action}", status=409).json["error"]
        assert service.post(f"/api/runs/{held['run']}/approve").json["removed"] == 99
        service.post(f"/api/runs/{held['run']}/approve", status=409)


def test_events_follow_a_run_for_each_listener(feedd, db):
    feedd.configure(chunk_size=10)
    with Service(feedd) as service:
        run = service.upload(priced(40))
        streams = [service.events(run) for _ in range(3)]
        for stream in streams:
            next(event for event in stream if event["status"] == "queued")
        wait_until(lambda: not service.files(), "the publishing")
        feedd.consumer("--limit=10", "--prefetch=1")
        for stream in streams:
            event = next(event for event in stream if event["processed"])
            assert (event["processed"], event["total"], event["percent"]) == (10, 40, 25)
        feedd.drain()
        assert [list(stream)[-1]["percent"] for stream in streams] == [100] * 3


def test_no_counter_falls_through_a_retry_or_a_prune(feedd, db):
    feedd.configure(top={"retention": "1s"})
    with Service(feedd) as service:
        def lasting():
            return {name: value for name, value in service.metrics().items() if "_total" in name or "success" in name}
        run = feedd.publish(priced(2))
        db.execute("ALTER TABLE product RENAME TO elsewhere")
        feedd.drain()
        db.execute("ALTER TABLE elsewhere RENAME TO product")
        assert service.metrics()['feedd_error_queue_messages{resource="product"}'] == 1
        service.post(f"/api/runs/{run}/retry")
        feedd.drain()
        assert service.await_end(service.upload("", "name=empty.csv"))["status"] == "failed"
        before = lasting()
        assert before['feedd_runs_total{resource="product",status="failed"}'] == 2
        assert before['feedd_last_success_timestamp_seconds{resource="product"}'] > 0
        db.execute("SELECT feedd.prune('0 s', NULL)")
        service.get(f"/api/runs/{run}", status=404)
        assert lasting() == before


def test_outages_are_answered_and_waited_out(relays, feedd, db):
    feedd.configure(top={name: relay.url for name, relay in relays.items()})
    for relay in relays.values():
        relay.refuse()
    with Service(feedd) as service:
        service.get("/healthz", token=None)
        assert "database" in service.post(RUNS, priced(1), status=503).json["error"]
        assert service.files() == []
        relays["database"].restore()
        run = service.upload(priced(2))
        assert service.metrics()["feedd_broker_up"] == 0
        assert service.get("/api/resources").json["resources"][0]["queue"] is None
        events = service.events(run)
        next(events)
        relays["database"].cut()
        relays["broker"].restore()
        feedd.start_consumers(1)
        assert counts(list(events)[-1]) == {"inserted": 2}
        feedd.stop_consumers()
        wait_until(lambda: service.metrics()["feedd_broker_up"], "the broker's return")
        relays["broker"].freeze(new_too=True)
        wait_until(lambda: not service.metrics()["feedd_broker_up"], "the broker's silence to show")


def test_a_request_whose_commit_is_unanswered_holds_up_no_other(relays, feedd, db):
    feedd.configure(top={"database": relays["database"].url})
    with Service(feedd, "--direct") as service, ThreadPoolExecutor() as caller:
        service.get("/api/runs")
        links = []
        relays["database"].before(b"WITH named AS", lambda _: relays["database"].before(
            b"COMMIT", lambda link: (link.deafen(), links.append(link))))
        refused = caller.submit(service.post, RUNS, priced(5), status=503)
        wait_until(lambda: db.value("SELECT count(*) FROM feedd.run"), "the commit")
        links[0].cut()
        refused.result()
        assert service.await_counts(service.upload(priced(1))) == {"inserted": 1}
