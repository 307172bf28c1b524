"""The table does not depend on the order, or the number, of deliveries."""
import pytest

from harness.feedd import counts, csv_text, priced


def test_chunks_applied_in_reverse(feedd, db, broker, product):
    feedd.configure(chunk_size=1)
    run = feedd.publish("sku,price\nA,1\nB,1\nA,2\n")
    broker.publish(*reversed(broker.take_all()))
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 2, "superseded": 1}
    assert db.table() == [("A", 2), ("B", 1)]


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("rows", ["A,new\nB,lamp\n", "B,lamp\nA,new\n"])
def test_unique_slug_moves_between_rows_in_different_chunks(feedd, db, broker, rows, order):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, slug text UNIQUE);
                  INSERT INTO product VALUES ('A', 'lamp'), ('B', 'old')""")
    feedd.configure(key=["sku"], chunk_size=1)
    run = feedd.publish("sku,slug\n" + rows)
    broker.publish(*order(broker.take_all()))
    feedd.drain()
    assert counts(feedd.status(run)) == {"updated": 2}
    assert db.table() == [("A", "new"), ("B", "lamp")]


def test_chunk_with_a_bad_row_delivered_five_times(feedd, db, broker, product):
    run = feedd.publish("sku,price\nA,1\nB,-1\nC,3\n")
    [chunk] = broker.take_all()
    broker.publish(*[chunk] * 5)
    for consumer in [feedd.start("feedd-consumer", "--until-empty", "--prefetch=1") for _ in range(3)]:
        consumer.expect(0)
    assert counts(feedd.status(run)) == {"inserted": 2, "rejected": 1}
    assert [reject["line"] for reject in feedd.rejects(run)] == [3]
    assert db.table() == [("A", 1), ("C", 3)]
    assert broker.depth() == broker.depth("import.product.error") == 0


def test_redelivery_within_a_run_is_counted_once(feedd, db, broker, product):
    feedd.configure(chunk_size=1)
    run = feedd.publish(priced(2))
    first, second = broker.take_all()
    broker.publish(first, first, first)
    feedd.drain()
    assert feedd.status(run)["status"] == "running"
    broker.publish(second)
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 2}


def test_late_redelivery_does_not_undo_a_newer_run(feedd, db, broker, product):
    feedd.publish("sku,price\nA,1\n")
    [old] = broker.take_all()
    broker.publish(old)
    feedd.drain()
    feedd.load("sku,price\nA,2\n")
    feedd.stop_consumers()
    broker.publish(old)
    feedd.drain()
    assert db.table() == [("A", 2)]
    assert broker.depth() == broker.depth("import.product.error") == 0


def test_later_run_wins_when_it_reverts_a_queued_one(feedd, db, product):
    db.execute("INSERT INTO product VALUES ('A', 1)")
    runs = [feedd.publish(f"sku,price\nA,{price}\n") for price in (2, 1)]
    feedd.drain()
    assert [counts(feedd.status(run)) for run in runs] == [{"updated": 1}] * 2
    assert db.table() == [("A", 1)]


@pytest.mark.parametrize("existing", [False, True], ids=["inserting", "updating"])
def test_two_resources_write_the_same_keys_in_opposite_orders(feedd, db, existing):
    db.execute("""
        CREATE TABLE product (sku text PRIMARY KEY, price integer, stock integer);
        -- Slow enough that each writer holds its first key when it asks for the other's.
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_sleep(0.1); RETURN NEW; END';
        CREATE TRIGGER dawdle BEFORE INSERT OR UPDATE ON product FOR EACH ROW EXECUTE FUNCTION dawdle()""")
    if existing:
        db.execute("INSERT INTO product VALUES ('A'), ('B')")
    feedd.configure_resources({"prices": {"table": "product"}, "stock": {"table": "product"}})
    runs = [feedd.publish("sku,price\nA,1\nB,2\n", "prices"), feedd.publish("sku,stock\nB,4\nA,3\n", "stock")]
    with db.writes_blocked():
        consumers = [feedd.start("feedd-consumer", f"--resource={name}", "--until-empty")
                     for name in ("prices", "stock")]
        db.await_blocked_writers(2)
    for consumer in consumers:
        consumer.expect(0)
    for run in runs:
        assert set(counts(feedd.status(run))) <= {"inserted", "updated"}
    assert db.table() == [("A", 1, 3), ("B", 2, 4)]


def test_resource_after_another_has_the_last_word_every_night(feedd, db, product, both_transports):
    nightly = {"table": "product", "groups": ["nightly"], "chunk_size": 10}
    feedd.configure_resources({
        "discount": {**nightly, "after": ["list"]},
        "list": nightly,
        "outsider": {"table": "product"},
    })
    feedd.write(priced(50, price=100), "list.csv")
    feedd.write(priced(50, price=80), "discount.csv")
    for _ in range(3):
        summaries = feedd.run_to_end("--group=nightly", "--json").json_lines
        assert sorted(summary["resource"] for summary in summaries) == ["discount", "list"]
        assert db.rows("SELECT price, count(*) FROM product GROUP BY 1") == [(80, 50)]


def test_after_holds_when_the_second_resource_is_consumed_first(feedd, db, product):
    feedd.configure_resources({"discount": {"table": "product", "after": ["list"]},
                               "list": {"table": "product"}})
    db.execute("INSERT INTO product VALUES ('A', 80)")
    feedd.write("sku,price\nA,100\n", "list.csv")
    feedd.write("sku,price\nA,80\n", "discount.csv")
    runs = [summary["run"] for summary in feedd.producer("--all", "--json").json_lines]
    early = feedd.start("feedd-consumer", "--resource=discount")
    feedd.broker.await_depth(0, "import.discount")
    early.stop()
    feedd.drain()
    assert [counts(feedd.status(run)) for run in runs] == [{"updated": 1}] * 2
    assert db.table() == [("A", 80)]


def test_the_same_100_rows_400_times_leave_a_smallserial_at_100(feedd, db):
    db.execute("CREATE TABLE product (id smallserial PRIMARY KEY, sku text UNIQUE, price integer)")
    # One producer makes 20 runs, so that starting processes does not take most of the time.
    names = [f"copy{index}" for index in range(20)]
    feedd.configure_resources({name: {"source": "product.csv", "table": "product"} for name in names})
    feedd.write(priced(100))
    summaries = []
    while len(summaries) < 400:
        summaries += feedd.producer("--all", "--direct", "--parallel=1", "--json").json_lines
    assert [counts(summary) for summary in summaries] == [{"inserted": 100}] + [{"unchanged": 100}] * 399
    assert db.value("SELECT last_value FROM product_id_seq") == 100


def test_file_order_decides_a_unique_value_across_reversed_chunks(feedd, db, broker):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, slug text UNIQUE)")
    feedd.configure(key=["sku"], chunk_size=1)
    run = feedd.publish(csv_text(["sku", "slug"], ["first", "lamp"], ["second", "lamp"]))
    broker.publish(*reversed(broker.take_all()))
    feedd.drain()
    assert counts(feedd.status(run)) == {"inserted": 1, "rejected": 1}
    assert db.table() == [("first", "lamp")]


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("mode, sku", [("insert", "old"), ("update", "new")])
def test_a_skipped_rows_reference_does_not_count_behind_an_open_run(feedd, db, mode, sku, create):
    """No scan can tell the producer then that the row is to be skipped."""
    db.execute("""CREATE TABLE brand (id serial PRIMARY KEY, code text UNIQUE);
                  CREATE TABLE product (sku text PRIMARY KEY, brand integer);
                  INSERT INTO product VALUES ('old', 1)""")
    feedd.configure(mode=mode, columns={
        "sku": "sku", "brand": {"lookup": {"table": "brand", "by": "code", "create": create}}})
    feedd.publish("sku,brand\nold,\nfirst,\n")
    run = feedd.publish(f"sku,brand\n{sku},acme\n")
    feedd.drain()
    assert (counts(feedd.status(run)), feedd.status(run)["sent"], db.table("brand")) == ({"skipped": 1}, 1, [])
