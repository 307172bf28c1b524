"""Quotes that are not meant as CSV's, and bytes after a text's end."""
import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, counts


@pytest.fixture(autouse=True)
def table(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, name text, price text)")
    feedd.direct = True
    feedd.configure()


def stored(db):
    return sorted(map(tuple, db.table()))


@pytest.mark.parametrize("delimiter, end", [("\t", "\n"), (",", "\r\n"), ("; ", "\n")])
@pytest.mark.parametrize("rows", [
    ['B|"Big sale|2', "C|plain|3", 'D|Screen 24"|4'],
    ['B|"Big sale|2', 'C|24"|3'],
    ["A|Saw|1", 'B|"|2', 'C|"|3'],
    ["A|Saw|1", 'B|File|"', 'C|Rasp|"'],
    ['B|"Big sale|2', 'C|plain|3"'],
], ids=["inch", "neighbours", "ditto", "last ditto", "other column"])
def test_quotes_that_swallow_rows_fail_the_run(feedd, db, rows, delimiter, end):
    feed = end.join(["sku|name|price", *rows, "E|plain|5", ""]).replace("|", delimiter).encode()
    assert "set `quote`" in feedd.load(feed, status=EXIT_FAILED)["error"]
    assert stored(db) == []


def test_the_setting_settles_what_quotes_mean(feedd, db):
    feed = 'sku,name,price\nB,"Big sale,2\nD,Screen 24",4\n'
    assert "lines 2 to 3" in feedd.load(feed, status=EXIT_FAILED)["error"]
    feedd.configure(quote='"')
    feedd.load(feed)
    assert stored(db) == [("B", "Big sale,2\nD,Screen 24", "4")]
    feedd.configure(quote="none")
    feedd.load(feed)
    assert stored(db) == [("B", '"Big sale', "2"), ("D", 'Screen 24"', "4")]


@pytest.mark.parametrize("names", [
    ["12 Main St, Apt 4\nSpringfield, IL", "1,5 m\n2,5 m", 'a,2\nb,24" c'],
    ["\nx\n\ny\n", "S,M\nin stock\nL,XL", "Soft, warm\nred, green, blue\nWash, dry", "by chance,2\nB,fitting"],
])
def test_real_values_of_several_lines_are_read(feedd, db, names):
    feedd.load("sku,name,price\n" + "".join('P{},"{}",1\n'.format(place, name.replace('"', '""'))
                                            for place, name in enumerate(names)))
    assert [name.strip() for _, name, _ in stored(db)] == [name.strip() for name in names]


@pytest.mark.parametrize("header", ["sku,name,price", "'sku','name','price'"])
def test_single_quoted_values_ask_for_the_setting(feedd, db, header):
    feed = header + "\n'A','10\" pipe',1.5\n'B','Tee, red',2.5\n"
    assert "set `quote` to \"'\"" in feedd.load(feed, status=EXIT_FAILED)["error"]
    feedd.configure(quote="'")
    feedd.load(feed)
    assert stored(db) == [("A", '10" pipe', "1.5"), ("B", "Tee, red", "2.5")]


@pytest.mark.parametrize("names", [["'Allo'", "'Tis'", "Saw"], ["'80s", "'90s"], ["\"'a'\"", "\"'b'\""]])
def test_apostrophes_are_text(feedd, db, names):
    feedd.load("sku,name,price\n" + "".join(f"P{place},{name},1\n" for place, name in enumerate(names)))
    assert [name for _, name, _ in stored(db)] == [name.strip('"') for name in names]


TEXTS = {"csv": "sku,name\r\nA,x\r\nB,y\r\n",
         "json": '[{"sku": "A", "name": "x"}, {"sku": "B", "name": "y"}]',
         "jsonl": '{"sku": "A", "name": "x"}\n{"sku": "B", "name": "y"}\n',
         "xml": "<r><p><sku>A</sku><name>x</name></p><p><sku>B</sku><name>y</name></p></r>"}


@pytest.mark.parametrize("extension", TEXTS)
def test_padding_at_the_end_is_no_text(feedd, db, extension):
    text = TEXTS[extension]
    feeds = [(text + tail).encode() for tail in ("\x1a", "\x1a\r\n", "\x1a\0\0", "\0" * 200_000)]
    feeds += [(text.strip() + "\x1a").encode(), (text + "\x1a\0").encode("utf-16"),
              (text + "\n").encode("utf-16") + b"\x1a"]
    for feed in feeds:
        assert sum(counts(feedd.load_file(feed, f"product.{extension}")).values()) == 2
        assert stored(db) == [("A", "x", None), ("B", "y", None)]


def test_nuls_within_the_text_or_a_value_still_reject(feedd, db):
    feed = b"sku,name,price\nA,x,1\n" + b"\0" * 200_000 + b"\nB,y,2\nC,z,1" + b"\0" * 99
    assert counts(feedd.load(feed, status=EXIT_REJECTS)) == {"inserted": 2, "rejected": 2}
