"""Random faults in the middle of random work leave what the model does. `make chaos` runs this at length.

The seed fixes the feeds and the order of the faults. Where exactly each one lands is up to the scheduler.
"""
import os
import random
import time

import pytest

from chaos import verdict
from chaos.faults import Faults
from chaos.site import Site
from chaos.workload import Workload

SEED = int(os.environ.get("FEEDD_CHAOS_SEED") or random.SystemRandom().randrange(10 ** 6))
FAULTS = int(os.environ.get("FEEDD_CHAOS_FAULTS", 20))
NODES = int(os.environ.get("FEEDD_CHAOS_NODES", 1))


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, NODES)
    try:
        site.open()
        yield site
    finally:
        site.close()


def print_open_runs(site):
    for process in filter(lambda process: process.running, site.processes):
        print(f"$ {process.command}", *process.stderr.splitlines()[-5:], sep="\n")
    print(*site.db.rows("""SELECT id, status, chunks, feedd.outstanding(r),
                                  ARRAY(SELECT (kind, number, state, attempts)::text FROM feedd.chunk
                                        WHERE run = r.id AND state <> 'applied' LIMIT 5)
                           FROM feedd.run r WHERE finished_at IS NULL ORDER BY id"""), sep="\n")


def test_faults_leave_what_the_model_does(site):
    print(f"\nseed {SEED}; to repeat it: make chaos SEED={SEED} FAULTS={FAULTS} NODES={NODES}", flush=True)
    started = time.monotonic()
    workload = Workload(site, SEED)
    faults = Faults(site, workload, random.Random(SEED))
    try:
        faults.inflict(FAULTS)
        workload.finish()
    except AssertionError:
        print_open_runs(site)
        raise
    finally:
        for kind, hits in faults.hits.most_common():
            print(f"{kind.replace('_', ' '):<22}{hits:>4} hit work in flight, {faults.misses[kind]} missed")
        print(f"{faults.hits.total()} faults in {time.monotonic() - started:.0f} s")

    endings = verdict.check_history(site, workload.launches)
    site.await_servers()
    verdict.check_queues(site)
    workload.set_consumers(0)
    print("runs:", ", ".join(f"{count} {ending}" for ending, count in endings.items()))
