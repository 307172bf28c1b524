"""An installation in the middle of its work. Each resource has its own table, and is left in another state."""
import base64
import json
import shutil
from pathlib import Path

import pika

from harness.broker import Message

STORED = Path(__file__).parent / "0.1.0"

TABLES = """
    CREATE TABLE queued (sku text PRIMARY KEY, price integer CHECK (price >= 0));
    CREATE TABLE parked (LIKE queued INCLUDING ALL);
    CREATE TABLE dead (LIKE queued INCLUDING ALL);
    CREATE TABLE held (LIKE queued INCLUDING ALL);
    CREATE TABLE approved (LIKE queued INCLUDING ALL);
    CREATE TABLE logged (LIKE queued INCLUDING ALL);
    CREATE TABLE uploaded (LIKE queued INCLUDING ALL);
    CREATE TABLE noticed (LIKE queued INCLUDING ALL);
    CREATE TABLE streamed (LIKE queued INCLUDING ALL);
    CREATE TABLE pruned (LIKE queued INCLUDING ALL);
    CREATE TABLE marked (LIKE queued INCLUDING ALL, active boolean);
    CREATE TABLE swapped (sku text PRIMARY KEY, slug text UNIQUE);
    CREATE TABLE half_removed (id integer PRIMARY KEY);
    CREATE TABLE rejected (sku text PRIMARY KEY, price numeric CHECK (price >= 0));
    CREATE TABLE cascading (LIKE queued INCLUDING ALL);
    CREATE TABLE review (id serial PRIMARY KEY, sku text REFERENCES cascading ON DELETE CASCADE);
    CREATE TABLE brand (id serial PRIMARY KEY, name text UNIQUE);
    CREATE TABLE branded (sku text PRIMARY KEY, brand_id integer REFERENCES brand)"""


def resources(notify_url):
    deleting = {"missing": "delete"}
    return {
        "queued": {"chunk_size": 10, **deleting},
        "parked": {"chunk_size": 10, **deleting},
        "dead": {"chunk_size": 10},
        "held": deleting,
        "approved": deleting,
        "logged": {"history": {"table": "log"}, **deleting},
        "uploaded": {},
        "noticed": {"notify_url": notify_url},
        "streamed": {"accept_json": True, "source": None},
        "pruned": {},
        "marked": {"missing": {"column": "active", "value": "false", "restore": "true"}},
        "swapped": {"key": ["sku"], "chunk_size": 1},
        "half_removed": deleting,
        "rejected": {},
        "cascading": deleting,
        "brand": {"key": ["name"], "groups": ["catalogue"]},
        "branded": {"groups": ["catalogue"], "columns": {
            "sku": "sku", "brand_id": {"from": "brand", "lookup": {"table": "brand", "by": "name"}}}},
    }


def message_as_json(message):
    properties = {name: value for name, value in vars(message.properties).items() if value is not None}
    return {"properties": properties, "body": base64.b64encode(message.body).decode()}


class Stored:
    """Puts the recording into a test's database and folder, as if it had been made a moment ago."""

    def __init__(self, feedd):
        self.feedd, self.db = feedd, feedd.database
        self.facts = json.loads((STORED / "facts.json").read_text())
        self.db.execute((STORED / "database.sql").read_text())
        self.db.execute("RESET ALL")
        self.age(self.db.value("SELECT %s::timestamptz - now()", self.facts["recorded_at"]))
        shutil.copytree(STORED / "state", feedd.folder / "state")

    def age(self, interval):
        """Move every time in the ledger into the past. Call it before the upgrade."""
        for table, column in self.db.rows("""SELECT table_name, column_name FROM information_schema.columns
                                             WHERE table_schema = 'feedd' AND udt_name = 'timestamptz'"""):
            self.db.execute(f"UPDATE feedd.{table} SET {column} = {column} - %s::interval", interval)

    def configure(self, *names, notify_url=None):
        """Configure these resources, and fill their queues."""
        self.feedd.configure_resources({name: resources(notify_url)[name] for name in names})
        for queue in (f"import.{name}{suffix}" for name in names for suffix in ("", ".error")):
            self.feedd.broker.channel.queue_declare(queue, durable=True, arguments={"x-queue-type": "quorum"})
            for message in self.facts["queues"].get(queue, []):
                properties = pika.BasicProperties(**message["properties"])
                self.feedd.broker.publish(Message(properties, base64.b64decode(message["body"])), queue=queue)

    def summary(self, name):
        """As release 0.1.0 gave it."""
        return self.facts["runs"][name]

    def run(self, name):
        return self.summary(name)["run"]
