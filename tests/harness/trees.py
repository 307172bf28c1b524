"""What the tests of JSON and XML feeds share."""
import csv
import io

from .feedd import EXIT_FAILED, counts, memory_cap


def load(feedd, feed, name, *arguments, status=0, env=None):
    """Import a feed under a file name of its own, without the broker, and return the summary."""
    path = feedd.write(feed, name)
    [summary] = feedd.producer("--resource=product", "--direct", "--json", f"--file={path}", *arguments,
                               status=status, env=env).json_lines
    return summary


def refusal(feedd, feed, name):
    """Return the error of a feed that must fail, under a memory cap, and leave the table alone."""
    before = feedd.database.row_versions()
    summary = load(feedd, feed, name, status=EXIT_FAILED, env=memory_cap())
    assert feedd.database.row_versions() == before
    return summary["error"]


def reasons(feedd, summary):
    return {reject["line"]: reject["error"] for reject in feedd.rejects(summary["run"])}


def correct(feedd, summary, corrections):
    """Import a run's rejects with these cells changed, and return the counts."""
    rows = list(csv.DictReader(io.StringIO(feedd.ctl("rejects", summary["run"]).stdout[1:], newline="")))
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0].keys())
    writer.writeheader()
    writer.writerows({**row, **corrections} for row in rows)
    return counts(load(feedd, text.getvalue(), "rejects.csv", "--partial"))
