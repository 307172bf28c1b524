"""Products and their images from one feed, with a lookup, jsonb, `each` and removals, beside catalogue.sql."""
import csv
import json
import os
import random
from pathlib import Path
from typing import Iterator

from contest import Workload, compare
from rig import HERE, Options, caching

ROWS_A_PRODUCT = 5
CATEGORIES = 500  # as in catalogue-schema.sql
# Of the changed products, this share leaves the feed, and as many new ones come.
REPLACED = 0.05
WORDS = "oak steel linen compact folding garden kitchen lamp shelf kettle sturdy light classic große café set".split()


def product(number: int, revised: bool) -> list[str]:
    """A revision changes the price, one attribute and every image."""
    dice = random.Random(number)
    sku = f"P{dice.randrange(16 ** 4):04X}-{number:07}"
    attributes = {"colour": dice.choice(WORDS), "material": dice.choice(WORDS), "grams": dice.randrange(9000) + revised,
                  "tags": dice.sample(WORDS, 2)}
    images = (f"https://img.example/{sku}/{dice.getrandbits(32) + revised:08x}.jpg" for _ in range(dice.randint(1, 5)))
    return [sku, " ".join(dice.choices(WORDS, k=4)), " ".join(dice.choices(WORDS, k=25)),
            f"category-{dice.randint(1, CATEGORIES)}", f"{dice.randrange(100, 99999) / 100 + revised:.2f}",
            json.dumps(attributes, ensure_ascii=False), "|".join(images)]


def products(count: int, changed: float) -> Iterator[list[str]]:
    dice = random.Random(0)
    for number in range(count):
        luck = dice.random()
        yield product(number + count if luck < changed * REPLACED else number, revised=luck < changed)


def cached_feed(folder: Path, count: int, changed: float) -> Path:
    feed = folder / f"catalogue-{count}-products-{changed:g}-changed.csv"
    if not feed.exists():
        with caching(feed) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as out:
            writer = csv.writer(out, lineterminator="\n")
            writer.writerow(["sku", "name", "description", "category", "price", "attributes", "images"])
            writer.writerows(products(count, changed))
    return feed


def select_feed(feed: Path) -> list[str]:
    """Both resources read it, and --file is for one."""
    os.environ["FEED"] = str(feed)
    return ["--all"]


def run(options: Options) -> None:
    count = options.rows // ROWS_A_PRODUCT
    compare(Workload(
        title=f"{count:,} products with one to five images each",
        schema=HERE / "catalogue-schema.sql", script=HERE / "catalogue.sql", config=HERE / "catalogue.conf",
        feed=lambda changed: cached_feed(options.feeds, count, changed),
        producer_arguments=select_feed,
        contents=["SELECT sku, name, description, category_id, price, attributes FROM product",
                  "SELECT sku, position, url FROM image JOIN product ON id = product_id"],
    ), options)
