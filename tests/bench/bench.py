"""Time feedd beside what a user could do without it. `make bench` runs this."""
import argparse
import os
from pathlib import Path

import catalogue
import formats
import growth
import messages
import reference
import service
import shapes
from rig import TRIAL, Options, database_url

PARTS = {"reference": reference.run, "shapes": shapes.run, "growth": growth.run, "catalogue": catalogue.run,
         "formats": formats.run, "messages": messages.run, "service": service.run}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=Path, required=True, help="the folder that caches generated feeds")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the reference; the others scale with it")
    parser.add_argument("--repeats", type=int, default=1, help="measurements of which to take the median")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--only", nargs="+", metavar="CASE", help="the cases of a part to run, as in: few all")
    parser.add_argument("--rivals", nargs="*", choices=reference.RIVALS, default=list(reference.RIVALS),
                        help="what else the reference measures; name none to leave them out")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw the reference's times")
    args = parser.parse_args()
    os.environ["FEEDD_DATABASE_URL"] = database_url(TRIAL)
    print(f"{os.cpu_count()} cores; median time of {args.repeats}, peak memory.")
    for part in args.parts:
        PARTS[part](Options(args.feeds.resolve(), args.rows, args.repeats, args.only, args.rivals, args.chart))


if __name__ == "__main__":
    main()
