"""notify_url hears of every run's end, whichever program is there to tell it."""
import json

import pytest

from harness.feedd import EXIT_HELD, counts, priced
from harness.openapi import check
from harness.service import Service
from harness.supplier import Supplier, answer
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("product")


@pytest.fixture
def shop():
    with Supplier() as server:
        yield server


def heard(shop, db):
    """What has arrived, once nothing is left to send."""
    wait_until(lambda: shop.requests and not db.value("SELECT count(*) FROM feedd.notice"), "the notices")
    return [json.loads(request.body) for request in shop.requests]


def test_the_producer_tells_of_an_end_and_of_a_hold(feedd, db, shop):
    feedd.direct = True
    feedd.configure(notify_url=shop.serve(answer(status=204)), missing="delete")
    feedd.load(priced(100), "--dry-run")
    summaries = [feedd.load(priced(100)), feedd.load(priced(1), status=EXIT_HELD)]
    assert heard(shop, db) == summaries
    assert shop.requests[0].headers["Content-Type"] == "application/json"


def test_a_consumer_goes_on_where_the_producer_failed(feedd, db, shop):
    feedd.configure(notify_url=shop.serve(answer(status=500), answer(), path="/hook?key=hush", login="shop:hush@"))
    feedd.write(priced(1))
    log = feedd.producer("--all", "--direct").stderr
    assert "status 500" in log and "hush" not in log and len(shop.requests) == 1
    feedd.start_consumers()
    assert [counts(summary) for summary in heard(shop, db)] == [{"inserted": 1}] * 2


def test_a_consumer_from_cron_tells_before_it_exits(feedd, shop):
    feedd.configure(notify_url=shop.serve(answer()))
    run = feedd.publish(priced(1))
    assert shop.requests == []
    feedd.drain()
    assert [json.loads(request.body) for request in shop.requests] == [feedd.status(run)]


def test_a_notice_is_retried_and_survives_a_kill(feedd, db, shop):
    feedd.configure(notify_url=shop.serve(answer(status=503)))
    with Service(feedd, "--direct") as service:
        summary = service.await_end(service.upload(priced(1)))
        wait_until(lambda: len(shop.requests) >= 2, "a second try")
        service.process.kill()
        shop.serve(answer())
        shop.requests.clear()
        db.execute("UPDATE feedd.notice SET due_at = now()")
        service.start()
        assert heard(shop, db) == [summary]


def test_a_batch_is_told_of_once_when_all_of_it_has_ended(feedd, db, shop):
    db.execute("CREATE TABLE stock (sku text PRIMARY KEY)")
    member = {"groups": ["shop"], "source": "product.csv", "notify_url": shop.serve(answer())}
    feedd.configure_resources({"product": member, "stock": member})
    with Service(feedd) as service:
        first, second = service.post("/api/groups/shop/runs?ref=7", priced(2), status=202).json["runs"]
        wait_until(lambda: not service.files(), "the publishing")
        feedd.drain(f"--resource={first['resource']}")
        assert service.await_counts(first["run"]) and shop.requests == []
        feedd.drain(f"--resource={second['resource']}")
        [batch] = heard(shop, db)
        check(batch, "Batch")
        assert (batch["ref"], counts(batch)) == ("7", {"inserted": 4})
