"""Keeps a site at work: overlapping runs of random feeds and resources, each repeated until it has not failed."""
import random
from dataclasses import dataclass, field

from harness import model
from harness.process import Process
from harness.waiting import wait_until

from .approver import Approver

SKUS = 100


@dataclass
class Launch:
    """One start of the producer."""
    name: str
    rows: list
    rules: dict
    process: Process
    killed: bool = False
    decisions: list = field(default_factory=list)


class Workload:
    def __init__(self, site, seed):
        self.site = site
        # Apart, so that a seed gives the same feeds however many of them need repeating.
        self.feed_rng, self.rng = random.Random(f"feeds {seed}"), random.Random(f"options {seed}")
        self.launches, self.unfinished, self.consumers = {}, [], {}
        self.approver = Approver(self, random.Random(f"decisions {seed}"))
        self.rows = []
        self.overlap = 1

    def start_consumer(self, role):
        self.consumers[role] = self.site.start("feedd-consumer", role,
                                               f"--prefetch={self.rng.choice([1, 2, 10])}", role=role)

    def set_consumers(self, count):
        for role in self.site.roles[count:]:
            if role in self.consumers:
                self.consumers.pop(role).await_main().stop()
        for role in self.site.roles[:count]:
            if role not in self.consumers:
                self.start_consumer(role)

    def _launch(self, rows, rules, **options):
        name = f"feed_{len(self.launches)}"
        (self.site.folder / f"{name}.csv").write_text(model.feed_text(rows), encoding="utf-8")
        manner = self.rng.choices([[], ["--wait"], ["--direct", "--jobs=2"]], [4, 4, 1])[0]
        options.setdefault("chunk_size", self.rng.choice([1, 2, 4, 10, 25]))
        resource = self.rng.choice(model.RESOURCES)
        process = self.site.start("feedd-producer", name, f"--resource={resource}", *manner, **rules, **options)
        self.launches[name] = Launch(name, rows, rules, process)
        self.unfinished.append(self.launches[name])
        return self.launches[name]

    def launch_new_feed(self, rules=None, **options):
        self.rows = model.random_feed(self.feed_rng, self.rows, SKUS)
        return self._launch(self.rows, model.random_rules(self.feed_rng, SKUS) | (rules or {}), **options)

    def progress_of(self, launch):
        """Its run's status and whether that is published in full; no status before it has a run."""
        found = self.site.db.rows("SELECT status, chunks IS NOT NULL FROM feedd.run WHERE source LIKE %s",
                                  f"%/{launch.name}.csv")
        return found[0] if found else (None, False)

    def _follow_up(self):
        for consumer in self.consumers.values():
            assert consumer.running, f"{consumer.command} ended by itself:\n{consumer.stderr}"
        for launch in [launch for launch in self.unfinished if not launch.process.running]:
            status, _ = self.progress_of(launch)
            assert status or launch.killed, f"{launch.process.command} began no run:\n{launch.process.stderr}"
            if status == "held" and self.approver.decide(launch):
                continue
            if status in (None, "failed", "completed", "held"):
                self.unfinished.remove(launch)
            if status in (None, "failed"):
                self._launch(launch.rows, launch.rules)

    def work_until(self, condition, what):
        def work():
            self._follow_up()
            while len(self.unfinished) < self.overlap:
                self.launch_new_feed()
            return condition()
        return wait_until(work, what)

    def finish(self):
        self.overlap = 0
        while left := len(self.unfinished):
            self.work_until(lambda: len(self.unfinished) < left, "the last runs to end")
