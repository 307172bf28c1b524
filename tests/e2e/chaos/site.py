"""Servers that one test may kill, with a relay before each, and the programs that use them."""
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from harness import model
from harness.database import Database, connect
from harness.instance import Instance
from harness.libconfig import settings_text
from harness.process import Process
from harness.relay import Relay

MOST_CONSUMERS = 8
# Without synchronous_commit, kill -9 loses each recent commit that feedd has not made durable itself.
POSTGRES = ["fsync = off", "synchronous_commit = off", "deadlock_timeout = 100ms", "max_connections = 200"]
# A tenth of the products come with reviews, so that some deletions are held for their cascade alone.
POPULAR_SKUS_END_IN, REVIEWS_IF_POPULAR = "0", 30
TRIGGERS = f"""
    CREATE TABLE audit (LIKE product, deleted boolean, transaction xid8 DEFAULT pg_current_xact_id(), place bigserial);
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO audit SELECT (coalesce(NEW, OLD)).*, TG_OP = ''DELETE''; RETURN NULL; END';
    CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON product FOR EACH ROW EXECUTE FUNCTION audit();

    CREATE FUNCTION review() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO review SELECT NEW.id FROM generate_series(1, {REVIEWS_IF_POPULAR}); RETURN NULL; END';
    CREATE TRIGGER review AFTER INSERT ON product
        FOR EACH ROW WHEN (NEW.sku LIKE '%{POPULAR_SKUS_END_IN}') EXECUTE FUNCTION review();

    -- Keeps a deletion uncommitted for a while, and its lock shows who is making it.
    CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(feedd.lock_key(''deleting'')), pg_sleep(0.2); RETURN NULL; END';
    CREATE TRIGGER linger AFTER DELETE ON product EXECUTE FUNCTION linger();

    -- Keeps chunks in flight for long enough to be hit, without using the processor.
    CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.003); RETURN NULL; END';
    CREATE TRIGGER dawdle BEFORE INSERT OR UPDATE OR DELETE ON product EXECUTE FUNCTION dawdle()"""


class Site:
    def __init__(self, folder, node_count):
        self.folder = folder
        self.nodes = ["rabbitmq", *(f"rabbitmq{number}" for number in range(2, node_count + 1))]
        self.relays, self.processes = [], []
        self._starting = None
        self.servers = Instance(folder / "servers", f"--nodes={node_count}",
                                *(f"--postgres={line}" for line in POSTGRES))

    def open(self):
        urls = self.servers.environment
        self.broker_urls = [url for name, url in urls.items() if name.startswith("FEEDD_BROKER_URL")]
        self.db = Database(urls["FEEDD_DATABASE_URL"])
        self.db.execute(f"{model.SCHEMA}; {TRIGGERS}")
        # A role for each consumer tells whose transactions are whose.
        self.roles = [f"consumer_{number}" for number in range(MOST_CONSUMERS)]
        for role in self.roles:
            self.db.execute(f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD %s", urlsplit(self.db.url).password)
        self.relays = [Relay(url) for url in (self.db.url, *self.broker_urls)]
        self.database_relay, *self.broker_relays = self.relays
        self.ctl("migrate").expect()
        self.db.execute("CHECKPOINT")

    def close(self):
        for process in self.processes:
            process.kill()
        for relay in self.relays:
            relay.close()
        with self.servers:
            self.await_servers()

    def start_database(self):
        self.servers("start", "postgres")
        self.db.connection.close()
        self.db.connection = connect(self.db.url)

    def start_in_background(self, node):
        self._starting = ThreadPoolExecutor().submit(self.servers, "start", node)

    def await_servers(self):
        if self._starting:
            self._starting.result()

    def start(self, program, name, *arguments, role=None, database_url=None, broker_relays=None, **settings):
        """Start a program with a configuration of its own; `settings` are each resource's."""
        config = self.folder / f"{name}.conf"
        config.write_text(settings_text({
            "database": (database_url or self.database_relay.url) + (f"?user={role}" if role else ""),
            "broker": [relay.url for relay in broker_relays or self.broker_relays],
            "heartbeat": "5s",
            "resources": dict.fromkeys(model.RESOURCES, {"source": f"{name}.csv", **model.SETTINGS, **settings}),
        }))
        command = [Path(os.environ["FEEDD_TEST_PROGRAMS"], program), f"--config={config}", *map(str, arguments)]
        self.processes.append(Process(command, self.folder, os.environ))
        return self.processes[-1]

    def ctl(self, *arguments):
        """It bypasses the relay, so that its exit status always tells what it has done."""
        return self.start("feeddctl", "feeddctl", *arguments, database_url=self.db.url)

    def ask(self, command, run):
        lines = self.ctl(command, run, "--json").expect().json_lines
        self.processes.pop()  # closes its files
        return lines

    def summary(self, run):
        [summary] = self.ask("status", run)
        return summary

    def run_of(self, name):
        return self.db.value("SELECT id FROM feedd.run WHERE source LIKE %s", f"%/{name}.csv")

    def _roles_with_lock(self, name):
        return [role for role, in self.db.rows("""
            SELECT DISTINCT usename FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = feedd.lock_key(%s)
              AND usename = ANY (%s) ORDER BY 1""", name, self.roles)]

    def busy_roles(self):
        """The roles of the consumers that are in the middle of a chunk."""
        return self._roles_with_lock("busy")

    def deleting_roles(self):
        """The roles of the consumers that have deleted rows and not yet committed."""
        return self._roles_with_lock("deleting")
