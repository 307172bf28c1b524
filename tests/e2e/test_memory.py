"""A consumer runs for months, so nothing may stay behind after a chunk."""
import os

from harness.feedd import EXIT_REJECTS, counts, csv_text
from harness.process import status_field

CHUNKS_PER_RUN, WARM_UP_RUNS, RUNS = 500, 2, 20
# ASan itself would keep freed memory, stack frames and the stack of every allocation.
NO_HOARDING = ("quarantine_size_mb=0:thread_local_quarantine_size_kb=0:detect_stack_use_after_return=0:"
               "malloc_context_size=0")
# Allows for the cache of the last 64 runs' mappings, but not for a leak of 32 bytes a chunk.
MOST_GROWTH_KB = 256


def heap_kb(process):
    return int(status_field(process.pid, "RssAnon"))


def test_consumer_memory_is_flat_over_10000_chunks(feedd, product):
    feedd.configure(chunk_size=1)
    options = f"{os.environ['ASAN_OPTIONS']}:{NO_HOARDING}"
    feedd.consumers.append(consumer := feedd.start("feedd-consumer", env={"ASAN_OPTIONS": options}))
    sizes = []
    for price in range(WARM_UP_RUNS + RUNS):
        rows = ([f"P{index}", -1 if index % 50 == 0 else price] for index in range(CHUNKS_PER_RUN))
        feedd.write(csv_text(["sku", "price"], *rows))
        [summary] = feedd.producer("--resource=product", "--wait", "--json", status=EXIT_REJECTS).json_lines
        assert counts(summary) == {"updated" if price else "inserted": 490, "rejected": 10}
        sizes.append(heap_kb(consumer))

    print("kB after each run:", *sizes)
    assert sizes[-1] - sizes[WARM_UP_RUNS - 1] < MOST_GROWTH_KB
