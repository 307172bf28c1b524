import csv
import io
import os

from .libconfig import settings_text
from .programs import Programs
from .waiting import wait_until

EXIT_FAILED, EXIT_USAGE, EXIT_REJECTS, EXIT_HELD = 1, 2, 3, 4
OUTCOMES = ("inserted", "updated", "unchanged", "superseded", "skipped", "rejected")


def csv_text(*rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def priced(count, price=1):
    """A feed of `count` products with one price."""
    return csv_text(["sku", "price"], *([f"P{index:05}", price] for index in range(count)))


def memory_cap():
    """An environment in which ASan aborts a program that grows. It reserves too many addresses for `ulimit -v`."""
    cap = "hard_rss_limit_mb=160:max_allocation_size_mb=32:quarantine_size_mb=1"
    return {"ASAN_OPTIONS": f"{os.environ['ASAN_OPTIONS']}:{cap}"}


def counts(summary):
    """Return a completed run's outcomes, without the zeros, after checking that they add up."""
    assert (summary["status"], summary["error"]) == ("completed", None), summary
    assert summary["read"] == sum(summary[outcome] for outcome in OUTCOMES), summary
    return {outcome: summary[outcome] for outcome in OUTCOMES if summary[outcome]}


class Feedd(Programs):
    """The three programs, with a folder for their configuration and feeds."""

    def __init__(self, folder, database, broker):
        super().__init__(folder, folder / "feedd.conf")
        self.database = database
        self.broker = broker
        self.direct = False
        self.configure()

    def close(self):
        try:
            super().close()
        finally:
            for process in self.processes:
                print(f"$ {process.command}\n{process.stderr}", end="")  # pytest shows this after a failure

    # Files

    def configure(self, top=None, **settings):
        """Define the single resource `product`; `top` holds settings outside the resources."""
        self.configure_resources({"product": settings}, top)

    def configure_resources(self, resources, top=None):
        """Unless it says otherwise, resource NAME imports NAME.csv into table NAME."""
        self.stop_consumers()
        for name, settings in resources.items():
            self.broker.delete_after_test(settings.get("queue", f"import.{name}"))
        self.config.write_text(settings_text({
            "database": self.database.url,
            "broker": self.broker.url,
            **(top or {}),
            "resources": {name: {"source": f"{name}.csv", "table": name, **settings}
                          for name, settings in resources.items()},
        }))

    def write(self, content, name="product.csv"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    # Runs

    def run_to_end(self, *arguments, status=0):
        """Run the producer until its runs have ended, through two consumers or else --direct."""
        if not self.direct:
            self.start_consumers()
        return self.producer("--direct" if self.direct else "--wait", *arguments, status=status)

    def load(self, feed, *arguments, resource="product", status=0):
        """Import a feed and return the run's summary."""
        self.write(feed, f"{resource}.csv")
        [summary] = self.run_to_end(f"--resource={resource}", "--json", *arguments, status=status).json_lines
        return summary

    def load_file(self, content, name="product.xlsx", status=0):
        """Like `load`, for a feed whose name tells its format."""
        [summary] = self.run_to_end("--resource=product", f"--file={self.write(content, name)}", "--json",
                                    status=status).json_lines
        return summary

    def publish(self, feed, resource="product"):
        """Queue a feed and return the run's id."""
        self.write(feed, f"{resource}.csv")
        [summary] = self.producer(f"--resource={resource}", "--json").json_lines
        return summary["run"]

    def drain(self, *arguments):
        return self.consumer("--until-empty", *arguments)

    def status(self, run):
        [summary] = self.ctl("status", run, "--json").json_lines
        return summary

    def await_end(self, run):
        """Return the run's summary. Asks the ledger, since feeddctl would itself end an expired run."""
        wait_until(lambda: self.database.value("SELECT finished_at FROM feedd.run WHERE id = %s", run),
                   f"the end of run {run}")
        return self.status(run)

    def rejects(self, run):
        return self.ctl("rejects", run, "--json").json_lines
