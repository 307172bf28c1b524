"""The rows that wait for their run's last pass."""
from contextlib import closing

from harness.database import connect
from harness.feedd import EXIT_REJECTS, counts, csv_text
from harness.waiting import wait_until

SLUGGED = "CREATE TABLE product (sku text PRIMARY KEY, price integer CHECK (price >= 0), slug text UNIQUE)"
HEADER = ["sku", "price", "slug"]


def test_value_freed_in_the_last_pass_goes_to_its_first_claimant(feedd, db, both_transports):
    db.execute(f"{SLUGGED}; INSERT INTO product VALUES ('mover', 1, 'lamp')")
    feedd.configure(key=["sku"])
    summary = feedd.load(csv_text(HEADER, ["bad", -1, "desk"], ["first", 1, "lamp"], ["mover", 1, "desk"],
                                  ["second", 1, "lamp"]), status=EXIT_REJECTS)
    assert counts(summary) == {"inserted": 1, "updated": 1, "rejected": 2}
    assert db.table(columns="sku, slug") == [("first", "lamp"), ("mover", "desk")]


def test_cancel_does_not_wait_for_the_last_pass(feedd, db):
    db.execute(f"{SLUGGED}; INSERT INTO product VALUES ('A', 1, 'a'), ('B', 1, 'b'), ('C', 1, 'c')")
    db.execute("""CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
                  CREATE TRIGGER pause AFTER UPDATE ON product FOR EACH ROW WHEN (NEW.sku = 'A')
                      EXECUTE FUNCTION pause()""")
    feedd.configure(key=["sku"], chunk_size=1)
    # A is a later claimant, so by its turn the last pass has locked B's deferred row.
    run = feedd.publish(csv_text(HEADER, ["bad", -1, "b"], ["A", 1, "b"], ["B", 1, "c"], ["C", 1, "d"]))
    with closing(connect(db.url)) as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(1)")
        feedd.start_consumers(1)
        waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND wait_event = 'advisory'"
        wait_until(lambda: db.value(waiting, db.name), "the last pass to reach A")
        feedd.ctl("cancel", run)
    feedd.stop_consumers()
    assert feedd.status(run)["status"] == "cancelled"
    assert db.table(columns="sku, slug") == [("A", "a"), ("B", "b"), ("C", "d")]
