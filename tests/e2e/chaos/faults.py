"""The faults. Each returns whether it hit work in flight."""
import signal
import time
from collections import Counter
from contextlib import ExitStack

from harness.relay import Link, Relay, hang_up

from .site import MOST_CONSUMERS

MOST_OVERLAP = 4


class Faults:
    def __init__(self, site, workload, rng):
        self.site, self.workload, self.rng = site, workload, rng
        self.hits, self.misses = Counter(), Counter()

    def _deck(self, count):
        """Shuffled rather than drawn, so that even a short test has every kind."""
        hand = (3 * [self.kill_consumer] + [self.kill_deleter] + 2 * [self.kill_producer]
                + 2 * [self.kill_half_published] + 2 * [self.kill_database] + 3 * [self.cut_database]
                + 2 * [self.lose_commit_reply] + 3 * [self.cut_broker] + [self.kill_approved_deleter])
        deck = []
        while len(deck) < count:
            is_whole_broker = len(self.site.nodes) == 1 or len(deck) % 100 == 0
            deck += [*hand, self.kill_broker if is_whole_broker else self.lose_broker_node]
        self.rng.shuffle(deck)
        return deck

    def inflict(self, count):
        """Go on until at least `count` faults have hit."""
        for place, fault in enumerate(self._deck(count)):
            if place % 3 == 0:
                self.workload.set_consumers(self.rng.randint(1, MOST_CONSUMERS))
                # Only a run that need not wait gets its chunks straight from the broker.
                self.workload.overlap = self.rng.choice([1, self.rng.randint(2, MOST_OVERLAP)])
            self._pause(0.4)
            while not fault():
                self.misses[fault.__name__] += 1
            self.hits[fault.__name__] += 1

    def _pause(self, longest_seconds):
        end = time.monotonic() + self.rng.uniform(0, longest_seconds)
        self.workload.work_until(lambda: time.monotonic() >= end, "a pause to end")

    def _await_busy_roles(self):
        return self.workload.work_until(self.site.busy_roles, "a consumer to take up a chunk")

    def _strike(self, blow, recover=lambda: None):
        """A hit: a consumer was in a chunk just before, and a run that was under way outlasted the blow."""
        self._await_busy_roles()
        before = time.time()
        blow()
        after = time.time()
        recover()
        return self.site.db.value("""SELECT count(*) > 0 FROM feedd.run WHERE started_at < to_timestamp(%s)
                                     AND coalesce(finished_at > to_timestamp(%s), true)""", before, after)

    def kill_consumer(self):
        return self._kill_role(self.rng.choice(self._await_busy_roles()))

    def kill_deleter(self):
        """A consumer dies between a deletion and its commit or rollback."""
        return self._kill_next_deleter(self._launch_victim(1, rules={"missing": "delete"}))

    def kill_approved_deleter(self):
        """No other run starts until the decision, since it would void the removals."""
        overlap = self.workload.overlap
        launch = self._launch_victim(0, rules={"missing": "delete", "max_missing": 1})
        self.workload.work_until(lambda: launch.decisions or launch not in self.workload.unfinished, "a decision")
        self.workload.overlap = overlap
        return self._kill_next_deleter(launch)

    def _kill_next_deleter(self, launch):
        def has_ended():
            return launch not in self.workload.unfinished

        self.workload.work_until(lambda: has_ended() or self.site.deleting_roles(), "a deletion")
        return not has_ended() and any(map(self._kill_role, self.site.deleting_roles()))

    def _kill_role(self, role):
        if role not in self.workload.consumers:
            return False
        victim = self.workload.consumers[role]
        victim.signal(signal.SIGSTOP)
        hit = role in self.site.busy_roles()
        victim.kill()
        self.workload.start_consumer(role)
        # Deaths in a row over one chunk are what max_attempts is for.
        self._await_progress()
        return hit

    def _launch_victim(self, most_ahead, **options):
        self.workload.overlap = min(self.workload.overlap, most_ahead)
        self.workload.work_until(lambda: len(self.workload.unfinished) <= most_ahead, "earlier runs to end")
        return self.workload.launch_new_feed(**options)

    def _kill_launch(self, launch):
        """A hit: its run still needed it."""
        launch.killed = launch.process.running
        launch.process.kill()
        status, published = self.workload.progress_of(launch)
        return launch.killed and status not in (None, "completed", "held") and not published

    def kill_producer(self):
        """While it reads, plans or publishes: milliseconds that wait_until would sleep through."""
        launch = self._launch_victim(MOST_OVERLAP)
        while launch.process.running and not self.workload.progress_of(launch)[0]:
            time.sleep(0.001)
        time.sleep(self.rng.uniform(0, 0.05))
        return self._kill_launch(launch)

    def kill_half_published(self):
        """Its publishing stalls, and it dies while its first chunks are being applied."""
        with ExitStack() as stack:
            relays = [stack.enter_context(Relay(relay.url)) for relay in self.site.broker_relays]
            for relay in relays:
                relay.before(b"-chunk-%d" % self.rng.randint(5, 30), Link.freeze)
            launch = self._launch_victim(1, broker_relays=relays, chunk_size=1)
            self.workload.work_until(
                lambda: self.workload.progress_of(launch)[0] not in (None, "reading", "queued"), "its turn")
            return self._kill_launch(launch)

    def cut_database(self):
        return self._strike(self.site.database_relay.cut)

    def cut_broker(self):
        return self._strike(lambda: [relay.cut() for relay in self.site.broker_relays])

    def lose_commit_reply(self):
        """The database commits a chunk, and whoever applied it never hears so."""
        lost = self.site.database_relay.before(b"SELECT feedd.record(", lambda link: hang_up(link.client))
        return self.workload.work_until(lost.is_set, "a chunk to be committed")

    def kill_database(self):
        return self._strike(lambda: self.site.servers("kill", "postgres"), self.site.start_database)

    def kill_broker(self):
        self.site.await_servers()
        return self._strike(lambda: self.site.servers("kill", *self.site.nodes),
                            lambda: self.site.servers("start", *self.site.nodes))

    def lose_broker_node(self):
        """The node stays away until a run that began without it has completed."""
        self.site.await_servers()
        node = self.rng.choice(self.site.nodes)
        hit = self._strike(lambda: self.site.servers("kill", node))
        last = self.site.db.value("SELECT max(id) FROM feedd.run")
        completed = "SELECT count(queue) FROM feedd.run WHERE id > %s AND status = 'completed' AND sent > 0"
        while not self.site.db.value(completed, last):
            self._await_progress()
        self.site.start_in_background(node)
        return hit

    def _await_progress(self):
        written = "SELECT max(place) FROM audit"
        before = self.site.db.value(written)
        self.workload.work_until(lambda: self.site.db.value(written) != before, "more rows to be written")
