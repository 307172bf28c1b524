"""Builds release 0.1.0, lets it work, and writes what it has stored to the folder 0.1.0.

This is needed only to add a state to the recording. In a clone with its history, and with the pg_dump of
PostgreSQL 15, whose output every later server reads:

    eval "$(scripts/servers up)" && PYTHONPATH=tests:tests/e2e /usr/bin/python3 -m upgrade.record
"""
import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from harness.broker import Broker, Message, create_vhost
from harness.database import Database, connect
from harness.feedd import EXIT_HELD, EXIT_REJECTS, Feedd, csv_text, priced
from harness.service import Service
from harness.supplier import Supplier, answer
from harness.waiting import wait_until

from .site import STORED, TABLES, message_as_json, resources

RELEASE = "5c97340"
LAST_PASS, SURVEY = 0, 1 << 30


def build(folder):
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[3])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run(["make", "--silent", "-j2", "-C", folder, "CFLAGS=-O0"], check=True)
    return folder / "build" / "bin"


class Recorder:
    def __init__(self, feedd):
        self.feedd, self.db, self.broker = feedd, feedd.database, feedd.broker
        self.runs = {}

    def load(self, resource, feed, status=0):
        return self.feedd.load(feed, resource=resource, status=status)["run"]

    def drain(self, resource):
        self.feedd.drain(f"--resource={resource}")

    def consume_until(self, resource, condition, run):
        consumer = self.feedd.start("feedd-consumer", f"--resource={resource}")
        wait_until(lambda: self.db.value(f"SELECT {condition} FROM feedd.run WHERE id = %s", run), condition)
        consumer.stop()

    @contextmanager
    def chunk_taken(self, run, number):
        """Consumers leave the chunk alone, as they do while another applies it."""
        with closing(connect(self.db.url)) as connection:
            connection.cursor().execute("SELECT pg_advisory_lock(feedd.lock_key(%s))", [f"chunk {run} {number}"])
            yield

    def hold(self, resource, whole, part):
        self.load(resource, whole)
        self.runs[resource] = run = self.feedd.publish(part, resource)
        self.drain(resource)
        assert self.feedd.status(run)["status"] == "held"
        return run

    def totals(self):
        for price in 1, 2, 3:
            self.load("pruned", priced(5, price))
        self.db.execute("SELECT feedd.prune('0', 'pruned')")

    def chunks(self):
        self.load("queued", priced(31))
        self.runs["queued"] = self.feedd.publish(priced(30, 2), "queued")
        self.feedd.consumer("--resource=queued", "--limit=10")

        self.runs["ahead"] = self.feedd.publish(priced(20), "parked")
        ahead = self.broker.take_all("import.parked")
        self.runs["parked"] = run = self.feedd.publish(priced(19, 2), "parked")
        self.consume_until("parked", "(SELECT count(*) FROM feedd.chunk WHERE run = id AND state = 'parked') = 2", run)
        self.broker.publish(*ahead, queue="import.parked")

        self.feedd.write("name\nAcme\nBolt\n", "brand.csv")
        self.feedd.write("sku,brand\nA,Bolt\nB,Acme\n", "branded.csv")
        for summary in self.feedd.producer("--group=catalogue", "--json").json_lines:
            self.runs[summary["resource"]] = summary["run"]

    def deferred_rows(self):
        self.load("swapped", "sku,slug\nA,a\nB,b\n")
        self.runs["swapped"] = run = self.feedd.publish("sku,slug\nA,b\nB,c\n", "swapped")
        with self.chunk_taken(run, LAST_PASS):
            self.consume_until("swapped", "deferred > 0 AND deferred + updated = read", run)

    def dead_letters(self):
        self.runs["dead"] = self.feedd.publish(priced(30), "dead")
        self.feedd.consumer("--resource=dead", "--limit=10")
        self.db.execute("ALTER TABLE dead RENAME TO elsewhere")
        self.drain("dead")
        self.db.execute("ALTER TABLE elsewhere RENAME TO dead")

    def removals(self):
        self.hold("held", priced(10), priced(4))
        self.feedd.ctl("approve", self.hold("approved", priced(10), priced(4)))
        self.load("marked", priced(10))
        self.runs["marked"] = self.load("marked", priced(4), EXIT_HELD)

        self.load("cascading", priced(20))
        self.db.execute("INSERT INTO review (sku) SELECT 'P00019' FROM generate_series(1, 9) UNION ALL SELECT 'P00000'")
        self.hold("cascading", priced(20), priced(19))

        run = self.hold("half_removed", csv_text(["id"], *zip(range(2010))), "id\n0\n")
        self.feedd.ctl("approve", run)
        with self.chunk_taken(run, SURVEY + 2):
            self.consume_until("half_removed", "removed > 0", run)

    def rejects(self):
        self.runs["rejected"] = run = self.load("rejected", 'sku;price\nA;1,50\nB;-2,50\n=C;zwölf\n', EXIT_REJECTS)
        (STORED / "rejects.csv").write_text(self.feedd.ctl("rejects", run).stdout)

    def history(self):
        self.load("logged", priced(10))
        self.runs["logged"] = self.feedd.publish(priced(9).replace("P00000,1", "P00000,2"), "logged")

    def messages(self):
        self.broker.channel.queue_declare("import.streamed", durable=True)
        self.broker.publish(Message(None, '[{"sku": "A", "price": 1}, {"sku": "B", "price": -1}]'),
                            queue="import.streamed")
        self.drain("streamed")
        self.runs["streamed"] = self.db.value("SELECT id FROM feedd.run WHERE resource = 'streamed'")

    def service(self):
        """Returns the stored preview and the metrics."""
        service = Service(self.feedd, "--direct")
        preview = service.await_end(service.upload(priced(2), "dry_run=1", "uploaded"))
        metrics = service.metrics()
        with self.db.writes_blocked("uploaded"):
            self.runs["begun"] = service.upload(priced(3), resource="uploaded")
            self.db.await_blocked_writers()
            self.runs["uploaded"] = service.upload(priced(2, 2), "name=prices.csv", "uploaded")
            service.process.kill()
        shutil.copytree(service.folder, STORED / "state")
        return {"preview": preview, "metrics": metrics}

    def notice(self):
        self.runs["noticed"] = self.load("noticed", priced(1))

    def dump(self):
        options = ["--no-owner", "--no-privileges", "--rows-per-insert=100"]
        sql = subprocess.check_output(["pg_dump", *options, self.db.url], text=True)
        return re.sub(r"^(--.*|\\(un)?restrict .*|)\n", "", sql, flags=re.MULTILINE)

    def record(self):
        for step in (self.totals, self.chunks, self.deferred_rows, self.dead_letters, self.removals, self.rejects,
                     self.history, self.messages):
            step()
        facts = self.service()
        self.notice()
        facts["runs"] = {name: self.feedd.status(run) for name, run in self.runs.items()}
        facts["queues"] = {queue: [message_as_json(message) for message in self.broker.take_all(queue)]
                           for queue in sorted(filter(self.broker.exists, self.broker.queues))}
        facts["recorded_at"] = self.db.value("SELECT now()::text")
        self.db.execute("UPDATE feedd.batch SET owner = 'process 1 on importer'")
        for name, text in ("database.sql", self.dump()), ("facts.json", json.dumps(facts, indent=1) + "\n"):
            (STORED / name).write_text(text.replace(str(self.feedd.folder), "/srv/feeds"))


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["FEEDD_TEST_PROGRAMS"] = str(build(folder))
        db = Database(os.environ.pop("FEEDD_DATABASE_URL"))
        stack.callback(db.drop)
        broker = stack.enter_context(closing(Broker(create_vhost(os.environ.pop("FEEDD_BROKER_URL")))))
        feedd = stack.enter_context(closing(Feedd(folder, db, broker)))
        shop = stack.enter_context(Supplier())
        db.execute(TABLES)
        feedd.configure_resources(resources(shop.serve(answer(status=503))))
        feedd.direct = True
        shutil.rmtree(STORED, ignore_errors=True)
        STORED.mkdir()
        Recorder(feedd).record()


if __name__ == "__main__":
    main()
