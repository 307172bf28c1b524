"""Files as people save them, and as they break them: each gives the right table or names the cause."""
import datetime
import os
import re
from decimal import Decimal

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, counts, memory_cap

MIB = 1 << 20
MOST_ROW_BYTES, MOST_FIELDS = 4 * MIB, 16384


@pytest.fixture(autouse=True)
def table(db, feedd):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, name text, price numeric, since date)")
    feedd.direct = True


def sole_reject(feedd, feed):
    [reject] = feedd.rejects(feedd.load(feed, status=EXIT_REJECTS)["run"])
    return reject


def names(db):
    return dict(db.table(columns="sku, name"))


@pytest.mark.parametrize("header", ["sku,name", '"sku","name"'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_no_part_of_the_header(feedd, db, header, encoding):
    assert counts(feedd.load(f"\ufeff{header}\nA,é\n".encode(encoding))) == {"inserted": 1}
    assert names(db) == {"A": "é"}


def test_a_nul_in_json_rejects_its_row(feedd, db):
    feedd.configure(format="json")
    reject = sole_reject(feedd, r'[{"sku": "A", "name": "a\u0000b"}, {"sku": "B", "name": "x"}]')
    assert "NUL" in reject["error"]
    assert names(db) == {"B": "x"}


def test_a_late_byte_of_another_encoding_points_to_the_setting(feedd, db):
    feed = b"sku,name\n" + b"".join(b"P%d,plain\n" % index for index in range(10000)) + b"Z,it\x92s\n"
    reject = sole_reject(feedd, feed)
    assert reject["line"] == 10002 and "`encoding`" in reject["error"]
    feedd.configure(encoding="windows-1252")
    assert counts(feedd.load(feed)) == {"inserted": 1, "unchanged": 10000}
    assert names(db)["Z"] == "it\u2019s"


def test_a_decimal_comma(feedd, db):
    feedd.load("sku;price\nA;4,20\n")
    assert db.table(columns="price") == [(Decimal("4.20"),)]


def test_a_serial_number_is_named_and_not_taken_for_a_date(feedd):
    assert "serial number" in sole_reject(feedd, "sku,since\nA,2024-01-31\nB,45322\n")["error"]


def test_the_servers_date_order_counts_for_nothing(feedd, db):
    db.execute(f"ALTER DATABASE {db.value('SELECT quote_ident(current_database())')} SET datestyle = 'SQL, MDY'")
    feedd.load("sku,since\nA,20/07/2000\n")
    assert "`date_format`" in sole_reject(feedd, "sku,since\nB,03/04/2000\nC,\n")["error"]
    assert dict(db.table(columns="sku, since")) == {"A": datetime.date(2000, 7, 20), "C": None}


def test_a_quoted_line_break_stays_in_its_row_and_counts_as_a_line(feedd, db, both_transports):
    db.execute("ALTER TABLE product ADD CHECK (price >= 0)")
    feedd.configure(chunk_size=1)
    assert sole_reject(feedd, 'sku,name,price\nA,"two\nlines",1\nB,x,-1\nC,y,2\n')["line"] == 4
    assert names(db) == {"A": "two\nlines", "C": "y"}


def test_a_misplaced_quote_swallows_no_neighbour(feedd, db):
    reject = sole_reject(feedd, 'sku,name\nA,"x"\nB,"24" TV"\nC,y\nD,"z"\n')
    assert reject["line"] == 3 and "quote" in reject["error"]
    assert names(db) == {"A": "x", "C": "y", "D": "z"}


@pytest.mark.parametrize("settings, feed", [
    ({"quote": "'"}, "sku,name\nA,'\"x\", y'\n"),
    ({"quote": "none"}, 'sku\tname\nA\t"x", y\n'),
    ({"escape": "\\"}, 'sku,name\nA,"\\"x\\", y"\n'),
    ({"skip_lines": 2}, '"never closed\nsku,name,price\nsku;name\nA;"""x"", y"\n'),
    ({"header": True}, 'sku;name\nA;"""x"", y"\n'),
    ({"header": False, "columns": {"sku": "#2", "name": "#1"}}, '"""x"", y";A\n'),
    ({"header": ["", "sku", "", "name"]}, '1;A;2;"""x"", y"\n'),
])
def test_settings_override_the_layout(feedd, db, settings, feed):
    feedd.configure(**settings)
    assert counts(feedd.load(feed)) == {"inserted": 1}
    assert names(db) == {"A": '"x", y'}


@pytest.mark.parametrize("setting, value", [("quote", "ab"), ("escape", "n"), ("header", "no"), ("header", []),
                                            ("skip_lines", -1)])
def test_an_unusable_layout_setting_is_named(feedd, setting, value):
    feedd.configure(**{setting: value})
    assert setting in feedd.producer("--all", "--direct", status=EXIT_USAGE).stderr


def test_joined_exports_are_one_feed_only_if_their_headers_agree(feedd, db):
    first = '\ufeff"sku","name"\r\nA,x\r\n'
    assert "line 3" in feedd.load(first + "name,sku\ny,B\n", status=EXIT_FAILED)["error"]
    assert names(db) == {}
    assert counts(feedd.load(first + first.replace("A,x", "B,y"))) == {"inserted": 2}
    assert names(db) == {"A": "x", "B": "y"}


def test_a_total_is_rejected_until_a_setting_says_what_it_is(feedd, db):
    feed = "sku,name,price\nSUM,Summer hat,2\nTotal,,2\n"
    reject = sole_reject(feedd, feed)
    assert reject["line"] == 3 and "`totals`" in reject["error"]
    feedd.configure(totals="skip")
    assert counts(feedd.load(feed)) == {"unchanged": 1}
    feedd.configure(totals="import")
    assert counts(feedd.load(feed)) == {"unchanged": 1, "inserted": 1}


def test_text_that_is_wrapped_for_excel_is_unwrapped(feedd, db):
    feedd.load('sku,name\n="007","=""a,b"""\nB,="a"&"b"\nC,=""\n')
    assert names(db) == {"007": "a,b", "B": '="a"&"b"', "C": None}


def test_a_broken_row_comes_back_from_the_rejects_only_once_it_is_looked_at(feedd, db):
    summary = feedd.load("sku,price,name\nA,1,5,tv\nB,2,x\nC,3\nTotal,6,\n", status=EXIT_REJECTS)
    rejects = feedd.ctl("rejects", summary["run"]).stdout.replace('"5","1"', '"tv","1.5"')
    rejects = re.sub(r'\n4,,".*","C"', '\n4,,,"C"', rejects)
    summary = feedd.load(rejects, status=EXIT_REJECTS)
    assert names(db) == {"A": "tv", "B": "x", "C": None}
    [reject] = feedd.rejects(summary["run"])
    assert reject["row"]["sku"] == "Total" and "unchanged" in reject["error"]


def load_under_a_memory_cap(feedd, status):
    [summary] = feedd.producer("--all", "--direct", "--json", env=memory_cap(), status=status).json_lines
    return summary


def test_rows_at_the_limits_land_under_a_memory_cap(feedd, db):
    rest = ",1" * (MOST_FIELDS - 2) + "\n"
    name = "x" * (MOST_ROW_BYTES - len("A,") - len(rest))
    feedd.write("sku,name" + "".join(f",f{index}" for index in range(2, MOST_FIELDS)) + f"\nA,{name}{rest}")
    assert counts(load_under_a_memory_cap(feedd, 0)) == {"inserted": 1}
    assert names(db) == {"A": name}


@pytest.mark.parametrize("start, cause", [
    pytest.param("sku,name\nA,x\nB," + "x" * 5000, "line 3 is longer than the limit of 4 MiB", id="field"),
    pytest.param("sku,name\n" + "A,x\n" * 200 + 'B,"' + "x,y\n" * 2 * MIB, "line 202 is not closed within 4 MiB",
                 id="open quote"),
    pytest.param("sku,name" * MIB, "line 1 is longer than the limit of 4 MiB", id="no line ends"),
    pytest.param("sku" + ",name" * MOST_FIELDS + "\n", "line 1 has more than the limit of 16384", id="header"),
    pytest.param("sku,name\n" + "A,x\n" * 200 + "," * 3 * MIB + "\n", "line 202 has more than the limit of 16384",
                 id="fields"),
])
def test_a_feed_past_a_limit_is_refused_under_a_memory_cap(feedd, db, start, cause):
    os.truncate(feedd.write(start), 1 << 30)  # the rest is a hole, which takes no disk
    assert cause in load_under_a_memory_cap(feedd, EXIT_FAILED)["error"]
    assert names(db) == {}
