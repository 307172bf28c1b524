"""Decides about held removals at random, as a person with feeddctl would, and notes what came of it."""
from dataclasses import dataclass

from harness import model
from harness.feedd import EXIT_FAILED, EXIT_HELD


@dataclass
class Decision:
    shown: dict        # the run's summary before it
    new_reviews: dict  # written between that summary and the command
    command: str
    is_accepted: bool


class Approver:
    def __init__(self, workload, rng):
        self.workload, self.site, self.rng = workload, workload.site, rng

    def decide(self, launch):
        """Return whether the run goes on."""
        shown = self.site.summary(self.site.run_of(launch.name))
        command = self.rng.choices(["approve", "cancel", None], [6, 1, 1])[0]
        if shown["status"] != "held" or not command:
            return False
        new_reviews = {}
        if self.workload.unfinished == [launch]:
            new_reviews = self.rng.choice([self._do_nothing, self._review_missing_row, self._start_rival])(launch)
        is_accepted = self._give(command, shown["run"])
        launch.decisions.append(Decision(shown, new_reviews, command, is_accepted))
        return is_accepted and command == "approve"

    def _do_nothing(self, launch):
        return {}

    def _review_missing_row(self, launch):
        """No other run is open, so the model knows which runs see these reviews."""
        key = self.rng.choice(sorted(model.find_missing(model.stored_table(self.site.db), launch.rows, launch.rules)))
        new_reviews = {key: self.rng.choice([1, launch.rules["max_missing"] + 1])}
        model.write_reviews(self.site.db, new_reviews)
        return new_reviews

    def _start_rival(self, launch):
        """The command races with the next run."""
        if self.workload.overlap:
            self.workload.launch_new_feed()
        return {}

    def _later_statuses(self, run):
        return {status for status, in self.site.db.rows("SELECT status FROM feedd.run WHERE id > %s", run)}

    def _give(self, command, run):
        is_overtaken = self._later_statuses(run) - {"reading", "failed"}
        process = self.site.ctl(command, run)
        status = process.wait()
        if status == EXIT_FAILED:
            assert self._later_statuses(run), f"{process.command} is refused without a later run:\n{process.stderr}"
            return False
        assert status in (0, EXIT_HELD), f"{process.command} exited {status}:\n{process.stderr}"
        assert command == "cancel" or not is_overtaken, f"run {run} was approved after a later run was planned"
        return True
