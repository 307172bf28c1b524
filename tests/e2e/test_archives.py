"""Compressed feeds and archives: whole, broken and oversized."""
import bz2
import gzip
import io
import json
import lzma
import random
import re
import subprocess
import tarfile
import zipfile

import pytest

from harness.feedd import counts, memory_cap, priced
from harness.sourcing import FEED, assert_fails, assert_imports, needs_product, run
from harness.workbook import column_of, zipped

pytestmark = needs_product
LONG_FEED = priced(30000).encode()


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, stdout=subprocess.PIPE, check=True).stdout


def tar_gz(content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("export/feed")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


STREAMS = {"gzip": gzip.compress, "zstd": zstd, "bzip2": bz2.compress, "xz": lzma.compress}
PACKERS = {**STREAMS, "tar.gz": tar_gz,
           "zip": lambda content: zipped({"feed": content}),
           "stored zip": lambda content: zipped({"feed": content}, zipfile.ZIP_STORED)}
each_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
each_stream = pytest.mark.parametrize("pack", STREAMS.values(), ids=STREAMS)


@each_packer
def test_a_packed_feed_is_read_from_a_file_or_a_pipe(feedd, pack):
    feedd.write(pack(LONG_FEED))
    assert counts(run(feedd)) == {"inserted": 30000}
    rows = [{"sku": f"P{index:05}", "price": 1} for index in range(30000)]
    path = feedd.write(pack(json.dumps(rows).encode()))
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        assert counts(run(feedd, "--file=-", stdin=cat.stdout)) == {"unchanged": 30000}


@each_stream
def test_joined_streams_are_all_read(feedd, pack):
    first, second = pack(FEED[:14]), pack(FEED[14:])
    feedd.write(first + b"?" + second[1:])
    assert_fails(feedd, "corrupt")
    feedd.write(first + second)
    assert_imports(feedd)


@each_packer
def test_a_cut_archive_changes_nothing(feedd, pack):
    packed = pack(LONG_FEED)
    for length in (20, len(packed) // 2, len(packed) - 4):
        feedd.write(packed[:length])
        assert_fails(feedd, "cut short")


@each_packer
def test_a_flipped_bit_changes_nothing_even_with_a_limit(feedd, pack):
    draw = random.Random(1)
    packed = pack(b"sku,price\n" + b"".join(b"%d,1\n" % draw.getrandbits(60) for _ in range(30000)))
    for arguments in ([], [], ["--limit=1"]):
        damaged = bytearray(packed)
        damaged[draw.randrange(len(packed) * 3 // 4, len(packed) - 200)] ^= 1
        feedd.write(bytes(damaged))
        assert_fails(feedd, "corrupt", *arguments)


def test_what_comes_along_with_a_feed_needs_no_member(feedd):
    feedd.write(zipped({"a/": "", "a/1.JPG": "x", "README.txt": "x", "__MACOSX/._f.csv": "x", "f.csv": FEED}))
    assert_imports(feedd)


@pytest.mark.parametrize("member", ["größe.csv", "new/größe.csv", "gr*.csv"])
def test_member_chooses(feedd, member):
    feedd.write(zipped({"old.csv": "sku,price\nX,0\n", "new/größe.csv": FEED}))
    feedd.configure(member=member)
    assert_imports(feedd)


@pytest.mark.parametrize("member", [None, "c.csv", "*.csv"])
def test_several_candidates_ask_for_member(feedd, member):
    feedd.write(zipped({"a.csv": FEED, "b.csv": FEED}))
    feedd.configure(member=member)
    assert_fails(feedd, 'set `member` to one of "a.csv", "b.csv"')


def test_deflate64_is_named_with_its_remedy(feedd):
    # Without long matches, a Deflate stream is a Deflate64 stream too, so only the method's number changes.
    packed = bytearray(zipped({"feed.csv": FEED}, zipfile.ZIP_DEFLATED))
    packed[8] = packed[packed.index(b"PK\x01\x02") + 10] = 9
    feedd.write(bytes(packed))
    assert_fails(feedd, "packed with Deflate64, which feedd cannot read; unpack it with `command`")


def test_deflate64_is_named_in_a_workbook_too(feedd):
    packed = bytearray(zipped(column_of(["<c><v>1</v></c>"]), zipfile.ZIP_DEFLATED))
    for signature, offset in [(b"PK\x03\x04", 8), (b"PK\x01\x02", 10)]:
        for header in re.finditer(signature, bytes(packed)):
            packed[header.start() + offset] = 9
    feedd.configure(source=str(feedd.write(bytes(packed), "feed.xlsx")))
    assert_fails(feedd, "the workbook is packed with Deflate64, which feedd cannot read; save it again")


def test_a_workbook_is_no_archive(feedd):
    feedd.write(zipped({"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>", "f.csv": FEED}))
    feedd.configure(member="f.csv", format="csv")
    assert_fails(feedd, "xlsx workbook")


def test_layers_are_limited(feedd):
    thrice = gzip.compress(zipped({"feed.csv.gz": gzip.compress(FEED)}))
    feedd.write(gzip.compress(thrice))
    assert_fails(feedd, "limit of 3 layers")
    feedd.write(thrice)
    assert_imports(feedd)


def assert_refused_under_a_cap(feedd, packed):
    feedd.write(packed)
    assert_fails(feedd, "more than the limit of 500 times", env=memory_cap())


@each_stream
def test_a_stream_of_16_gib_is_refused_under_a_memory_cap(feedd, pack):
    blank_rows = (b" " * 16383 + b"\n") * 256
    assert_refused_under_a_cap(feedd, pack(FEED) + pack(blank_rows) * 4096)


def test_an_oversized_member_is_refused_under_a_memory_cap(feedd):
    assert_refused_under_a_cap(feedd, zipped({"feed.csv": FEED + b"\n" * (160 << 20)}))
