"""The application changes a row while the import's UPDATE waits for it."""
from contextlib import closing

import pytest

from harness.feedd import counts
from harness.servers import connect
from harness.waiting import wait_until

DELETE = "DELETE FROM product WHERE sku = 'A'"
TRIGGER = """CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
             CREATE TRIGGER pass BEFORE UPDATE ON product FOR EACH ROW EXECUTE FUNCTION pass()"""


@pytest.mark.parametrize("change, outcome, schema, settings", [
    (DELETE, "inserted", "", {}),
    (DELETE, "inserted", "", {"history": {"table": "log"}}),
    (DELETE, "inserted", TRIGGER, {}),
    (DELETE, "skipped", "", {"mode": "update"}),
    (f"{DELETE}; INSERT INTO product VALUES ('A', 9)", "updated", "", {}),
    ("UPDATE product SET price = 2 WHERE sku = 'A'", "unchanged", "", {}),
], ids=["deleted", "history", "trigger", "mode update", "replaced", "same change"])
def test_the_row_is_written_and_counted_by_what_is_there_afterwards(feedd, db, product, change, outcome, schema,
                                                                    settings):
    db.execute(f"INSERT INTO product VALUES ('A', 1); {schema}")
    feedd.configure(**settings)
    feedd.write("sku,price\nA,2\n")
    with closing(connect(db.url)) as application:
        application.cursor().execute(f"BEGIN; {change}")
        producer = feedd.start("feedd-producer", "--resource=product", "--direct", "--json")
        wait_until(lambda: db.value("""SELECT count(*) FROM pg_stat_activity
                                       WHERE datname = current_database() AND wait_event = 'transactionid'"""),
                   "the update to wait for the row")
        application.cursor().execute("COMMIT")
    [summary] = producer.expect(0).json_lines
    assert counts(summary) == {outcome: 1}
    assert db.table() == ([] if outcome == "skipped" else [("A", 2)])
