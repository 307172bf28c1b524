"""One wide table, beside merge.sql."""
from contest import Workload, compare
from makefeed import COLUMNS
from rig import HERE, Options, cached_feed


def run(options: Options) -> None:
    compare(Workload(
        title=f"{options.rows:,} products",
        schema=HERE / "schema.sql", script=HERE / "merge.sql", config=HERE / "feedd.conf",
        feed=lambda changed: cached_feed(options.feeds, options.rows, changed),
        producer_arguments=lambda feed: ["--resource=product", f"--file={feed}"],
        contents=[f"SELECT {', '.join(COLUMNS)} FROM product"],
    ), options)
