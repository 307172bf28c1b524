import secrets
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from .servers import connect, run_sql, url_of_database
from .waiting import wait_until


class Database:
    """A new database, seen as its superuser."""

    def __init__(self, server_url):
        self.server_url = server_url
        self.name = f"test_{secrets.token_hex(6)}"
        self.url = url_of_database(server_url, self.name)
        self.roles = []
        run_sql(server_url, f"CREATE DATABASE {self.name}")
        self.connect()

    def connect(self):
        self.connection = connect(self.url)

    def drop(self):
        self.connection.close()
        run_sql(self.server_url, f"DROP DATABASE {self.name} WITH (FORCE)", *(f"DROP ROLE {r}" for r in self.roles))

    def execute(self, sql, *parameters):
        cursor = self.connection.cursor()
        cursor.execute(sql, parameters or None)
        return cursor

    def rows(self, sql, *parameters):
        return self.execute(sql, *parameters).fetchall()

    def value(self, sql, *parameters):
        [(value,)] = self.rows(sql, *parameters)
        return value

    def table(self, name="product", columns="*"):
        return self.rows(f"SELECT {columns} FROM {name} ORDER BY 1")

    def ledger_runs(self):
        """All that the ledger has on its runs, as one text."""
        return str(self.rows("""SELECT * FROM feedd.run LEFT JOIN feedd.run_plan USING (id)
                                LEFT JOIN feedd.run_removal USING (id) LEFT JOIN feedd.run_request USING (id)"""))

    def row_versions(self, name="product"):
        """Changes when a row is written, or merely locked."""
        return self.rows(f"SELECT tableoid, ctid, xmin, xmax FROM {name} ORDER BY 1, 2")

    def create_role(self):
        """Return the name and URL of a new role that may create feedd's schema, and nothing else."""
        role, password = f"{self.name}_{len(self.roles)}", secrets.token_hex(8)
        self.roles.append(role)
        self.execute(f"CREATE ROLE {role} LOGIN PASSWORD %s", password)
        self.execute(f"GRANT CREATE ON DATABASE {self.name} TO {role}")
        parts = urlsplit(self.url)
        return role, parts._replace(netloc=f"{role}:{password}@{parts.hostname}:{parts.port}").geturl()

    @contextmanager
    def writes_blocked(self, table="product"):
        """Holds every writer of the table in mid-chunk; readers pass."""
        with closing(connect(self.url)) as connection:
            connection.cursor().execute(f"BEGIN; LOCK {table} IN SHARE MODE")
            yield

    def insert_blocked(self, condition):
        return self.rows_blocked("product", "INSERT", condition)

    @contextmanager
    def rows_blocked(self, table, event, condition):
        """Holds only the writer of a row that meets the condition."""
        self.execute(f"""CREATE OR REPLACE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
                             AS 'BEGIN LOCK turnstile IN ROW EXCLUSIVE MODE; RETURN coalesce(NEW, OLD); END';
                         CREATE TABLE IF NOT EXISTS turnstile ();
                         CREATE OR REPLACE TRIGGER hold BEFORE {event} ON {table}
                             FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION hold()""")
        with self.writes_blocked("turnstile"):
            yield

    def blocked_writers(self):
        """Their server processes."""
        waiting = """SELECT pid FROM pg_stat_activity
                     WHERE datname = current_database() AND wait_event = 'relation'"""
        return {pid for pid, in self.rows(waiting)}

    def await_blocked_writers(self, count=1):
        wait_until(lambda: len(self.blocked_writers()) >= count, f"{count} writers to reach the lock")

    def await_rows(self, count):
        wait_until(lambda: self.value("SELECT count(*) FROM product") == count, f"{count} products")
