"""The shapes of feed and table that `shapes` measures, each with the SQL that does the same job."""
import csv
import gzip
import random
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Callable, Iterable

from harness.servers import output_of
from makefeed import COLUMNS
from rig import HERE, Options, cached_feed, caching, psql_command

Rows = list[list[str]]
COPY = "\\copy s FROM '{feed}' CSV HEADER"
DOCUMENT = "\\set document `cat '{feed}'`\n"
PRICE = COLUMNS.index("price")
GROUP = 50


@dataclass(frozen=True)
class Shape:
    """In its SQL, {table} is the target and {feed} the file that psql reads."""
    title: str
    rows: int
    schema: str
    columns: list[str]
    feed: Callable[[], Path]
    # The key is this many of the first columns.
    key_length: int = 1
    # The script fills the temporary table s with `load`, and merges `source`.
    load: str = COPY
    source: str = "s"
    script_feed: Callable[[], Path] | None = None
    # Brings the table to where a measurement starts. Without it, the shape is a first load.
    before: str = ""
    # The rows to compare.
    where: str = "true"
    rejected: int = 0
    tables: int = 1


def products(options: Options, title: str, rows: int) -> Shape:
    schema = (HERE / "schema.sql").read_text().replace(" product", " {table}")
    return Shape(title, rows, schema, COLUMNS, partial(cached_feed, options.feeds, rows))


def edited(options: Options, name: str, rows: int, edit: Callable[[Rows], Iterable[list[str]]]) -> Callable[[], Path]:
    def feed() -> Path:
        path = options.feeds / f"shape-{name}-{rows}.csv"
        if not path.exists():
            with cached_feed(options.feeds, rows).open(encoding="utf-8", newline="") as source:
                records = list(csv.reader(source))
            with caching(path) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as out:
                csv.writer(out, lineterminator="\n").writerows(edit(records))
        return path
    return feed


def generated(options: Options, name: str, title: str, rows: int, columns: dict[str, tuple[str, str]],
              key_length: int = 1) -> Shape:
    """Each column has a type, and an expression in the row's number n."""
    def feed() -> Path:
        path = options.feeds / f"shape-{name}-{rows}.csv"
        if not path.exists():
            values = ", ".join(f"{value} AS {column}" for column, (_, value) in columns.items())
            with caching(path) as unfinished:
                query = f"SELECT {values} FROM generate_series(1::bigint, {rows}) n"
                output_of(*psql_command("postgres"), f"--command=\\copy ({query}) TO '{unfinished}' CSV HEADER")
        return path
    definitions = ", ".join(f"{column} {kind}" for column, (kind, _) in columns.items())
    schema = f"CREATE TABLE {{table}} ({definitions}, PRIMARY KEY ({', '.join(list(columns)[:key_length])}))"
    return Shape(title, rows, schema, list(columns), feed, key_length)


def few_into_many(options: Options) -> Shape:
    stored, rows = options.rows * 10, 1000
    step = stored // rows
    shape = generated(options, f"every-{step}", f"into a table of {stored:,}", rows,
                      {"id": ("bigint", f"n * {step}"), "stock": ("integer", "n")})
    # Filling the table again, or reading all of it, would take far longer than what is measured.
    keys = f"id = ANY (ARRAY(SELECT generate_series({step}, {stored}, {step})))"
    return replace(shape, where=keys, before=f"UPDATE {{table}} SET stock = 0 WHERE {keys};", schema=f"""
        CREATE TABLE {{table}} AS SELECT id, 0 AS stock FROM generate_series(1::bigint, {stored}) id;
        ALTER TABLE {{table}} ADD PRIMARY KEY (id)""")


def two_columns(options: Options, rows: int) -> Shape:
    def edit(records: Rows) -> Rows:
        stock = COLUMNS.index("stock")
        return [["sku", "stock"], *([row[0], str(int(row[stock]) + 1)] for row in records[1:])]
    return replace(products(options, "two columns of a wide table", rows), columns=["sku", "stock"],
                   feed=edited(options, "narrow", rows, edit), before=f"""TRUNCATE {{table}};
                   \\copy {{table}} ({', '.join(COLUMNS)}) FROM '{cached_feed(options.feeds, rows)}' CSV HEADER""")


def table_shapes(options: Options, rows: int) -> dict[str, Shape]:
    sku = {"sku": ("text", "'SKU-' || n * 2654435761 % 10000000000")}
    plain = {"name": ("text", "md5(n::text)"), "price": ("numeric(10, 2)", "round(n * 7919 % 250000 / 100.0, 2)"),
             "stock": ("integer", "n % 900")}
    kinds = [("text", "left(md5((n + {})::text), 8)"), ("integer", "n * {} % 9973"),
             ("numeric(10, 2)", "round(n * {} % 99991 / 100.0, 2)"),
             ("date", "date '2020-01-01' + (n + {})::int % 999")]
    many = {f"c{place}": (kinds[place % 4][0], kinds[place % 4][1].format(place)) for place in range(1, 200)}
    long = "(SELECT string_agg(md5((n * 2000 + word)::text), ' ') FROM generate_series(1, 1515) word)"
    nested = {
        "attributes": ("jsonb", "json_build_object('colour', left(md5(n::text), 6), 'grams', n % 9000, "
                                "'box', json_build_object('sides', ARRAY[n % 7, n % 11], 'fragile', n % 2 = 0))"),
        "tags": ("text[]", "ARRAY['tag ' || n % 50, left(md5(n::text), 5), 'sale']"),
        "sizes": ("integer[]", "ARRAY[n % 40, n % 45, n % 50]")}
    make = partial(generated, options)
    return {
        "columns": make("columns", "200 columns", rows // 5, sku | many),
        "long": make("long", "50 kB descriptions", max(rows // 100, 1), sku | {"description": ("text", long)}),
        "composite": make("composite", "composite key", rows, {"shop": ("integer", "n % 20")} | sku | plain, 2),
        "uuid": make("uuid", "uuid key", rows, {"id": ("uuid", "md5(n::text)::uuid")} | plain),
        "jsonb": make("jsonb", "jsonb and arrays", rows, sku | nested),
        "partitioned": partitioned(make("partitioned", "16 hash partitions", rows, sku | plain), 16),
    }


def partitioned(shape: Shape, count: int) -> Shape:
    return replace(shape, schema=f"{shape.schema} PARTITION BY HASH (sku);" + "".join(
        f"CREATE TABLE {{table}}_{part} PARTITION OF {{table}} FOR VALUES WITH (MODULUS {count}, REMAINDER {part});"
        for part in range(count)))


def format_shapes(options: Options, clean: Shape) -> dict[str, Shape]:
    def compressed() -> Path:
        path = clean.feed().with_suffix(".csv.gz")
        if not path.exists():
            with caching(path) as unfinished:
                unfinished.write_bytes(gzip.compress(clean.feed().read_bytes(), compresslevel=1))
        return path

    def saved_as(form: str) -> Callable[[], Path]:
        return partial(cached_feed, options.feeds, clean.rows, form=form)

    types = {"price": "numeric", "stock": "integer", "active": "boolean", "weight_kg": "numeric",
             "updated_at": "timestamptz"}
    fields = ", ".join(f"{column} {types.get(column, 'text')}" for column in COLUMNS)
    return {
        "json": replace(clean, title="JSON (SQL: json_populate_recordset)", feed=saved_as("json"), load=DOCUMENT + """
            INSERT INTO s SELECT * FROM json_populate_recordset(NULL::s, :'document'::json -> 'products');"""),
        "xml": replace(clean, title="XML (SQL: xmltable)", feed=saved_as("xml"), load=DOCUMENT + f"""
            INSERT INTO s SELECT * FROM xmltable('/products/product' PASSING (:'document'::xml) COLUMNS {fields});"""),
        "xlsx": replace(clean, title="xlsx (SQL: the same rows as CSV)", feed=saved_as("xlsx"), script_feed=clean.feed),
        "gzip": replace(clean, title="gzip", feed=compressed,
                        load="\\copy s FROM PROGRAM 'gzip -dc \"{feed}\"' CSV HEADER"),
    }


def repeated_keys(options: Options, clean: Shape) -> Shape:
    def edit(records: Rows) -> Rows:
        dice = random.Random(0)
        for place in range(5, len(records), 5):
            records[place][0] = records[dice.randrange(1, place)][0]
        return records
    return replace(clean, title="20% repeated keys", feed=edited(options, "repeated", clean.rows, edit),
                   load=f"ALTER TABLE s ADD line serial;\n\\copy s ({', '.join(COLUMNS)}) FROM '{{feed}}' CSV HEADER",
                   source="(SELECT DISTINCT ON (sku) * FROM s ORDER BY sku, line DESC)")


def bad_prices(options: Options, clean: Shape, title: str, every: int, price: str) -> Shape:
    """The script knows which column is bad, and keeps no record of what it drops."""
    def edit(records: Rows) -> Rows:
        for row in records[every::every]:
            row[PRICE] = price
        return records
    values = ", ".join("price::numeric(10, 2)" if column == "price" else column for column in COLUMNS)
    # The planner expects the pattern to keep few rows, and would pick a nested loop.
    load = f"ALTER TABLE s ALTER price TYPE text;\n{COPY}\nSET enable_nestloop = off;"
    return replace(clean, title=title, feed=edited(options, f"price-{price}-every-{every}", clean.rows, edit),
                   rejected=clean.rows // every, load=load,
                   source=f"(SELECT {values} FROM s WHERE price ~ '^[0-9]+([.][0-9]+)?$')")


def all_shapes(options: Options) -> dict[str, Shape]:
    rows = options.rows // 10
    clean = products(options, "clean CSV", rows)
    return {
        "tiny": products(options, "a small feed, above an idle psql call", 100),
        "big-table": few_into_many(options),
        "narrow": two_columns(options, rows),
        **table_shapes(options, rows),
        "clean": clean,
        **format_shapes(options, clean),
        "repeated": repeated_keys(options, clean),
        "bad-type": bad_prices(options, clean, "1% refused by the type", 100, "ask"),
        "bad-check": bad_prices(options, clean, "1% refused by a CHECK", 100, "-1.00"),
        "all-bad-type": bad_prices(options, clean, "all refused by the type", 1, "ask"),
        "all-bad-check": bad_prices(options, clean, "all refused by a CHECK", 1, "-1.00"),
        "group": replace(products(options, f"{GROUP} resources in a group", rows // GROUP), tables=GROUP),
    }
