"""Every type arrives as PostgreSQL itself would read it, and an equal value is never written again."""
import pytest

from harness.feedd import counts, csv_text

USER_TYPES = """
    CREATE EXTENSION citext;
    CREATE TYPE size AS ENUM ('small', 'extra large');
    CREATE TYPE dimensions AS (width integer, unit text);
    CREATE DOMAIN price AS numeric(8, 2) CHECK (VALUE >= 0);
    CREATE DOMAIN code AS varchar(5);
    CREATE DOMAIN document AS json
"""

# The values of a type all differ from each other.
VALUES = {
    "text": ["plain", 'a "quote", comma', "line\nbreak\r\ntab\t", "back\\slash", "\\N", "\\.", "NULL", "é😀"],
    "varchar(5)": ["abcde", "äöüßé", "a"],
    "char(4)": ["ab", "abcd", "é"],
    '"char"': ["a", "b"],
    "name": ["one", "two"],
    "citext": ["Lamp", "LAMP"],
    "smallint": ["-32768", "32767", "0"],
    "integer": ["-2147483648", "2147483647", "+5", "007"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "numeric": ["0", "1.5", "1.50", "-0.0001", "10000", "123456789012345678901234567890.0123456789", "1e3"],
    "numeric(10,2)": ["1", "1.5", "-99999999.99", "0.01", "0", "10000.10"],
    "real": ["0.1", "-1.5", "3.4e38", "Infinity"],
    "double precision": ["0.1", "1e-300", "0.30000000000000004", "-Infinity"],
    "money": ["12.34", "-5"],
    "boolean": ["true", "false"],
    "date": ["2024-02-29", "1999-12-31", "0001-01-01", "9999-12-31", "infinity"],
    "time": ["00:00", "23:59:59.999999"],
    "timetz": ["10:00:00+02", "10:00:00-05:30"],
    "timestamp": ["2024-02-29 12:30:00", "1969-07-20T20:17:40.5", "2000-01-01"],
    "timestamp(0)": ["2024-01-01 00:00:00.6", "1990-01-01 00:00:00.4"],
    "timestamptz": ["2024-06-01T12:00:00Z", "2024-06-01 12:00:00+05:30", "1950-01-01 08:00:00.000001"],
    "interval": ["1 day", "24 hours", "P1Y2M", "-00:00:01.5"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "B0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"],
    "bytea": ["\\x00ff", "\\x5c"],
    "json": ['{"b": 1,  "a": 2}', '{"a": 2, "b": 1}', "null"],
    "jsonb": ['{"b": 1,  "a": [2.0]}', '"text"', "null"],
    "xml": ["<a>1</a>", "<b c='d'/>"],
    "point": ["(1.5,2)", "3, 4"],
    "box": ["(0,0),(1,2)", "(0,0),(2,1)"],
    "circle": ["<(0,0),1>", "<(5,5),1>"],
    "polygon": ["((0,0),(1,1),(1,0))", "((0,0),(2,2),(2,0))"],
    "inet": ["192.0.2.1", "2001:DB8::1/64"],
    "cidr": ["192.0.2.0/24", "2001:db8::/32"],
    "macaddr": ["08-00-2B-01-02-03", "08:00:2b:01:02:04"],
    "bit(4)": ["1010", "0001"],
    "varbit(8)": ["1", "10101010"],
    "tsvector": ["b a", "lamp:1"],
    "int4range": ["[1,5]", "empty", "(,3)"],
    "tstzrange": ['["2024-01-01 00:00+02",)', "[2024-01-01,2024-02-01)"],
    "int4multirange": ["{[1,3),[2,5)}", "{}"],
    "integer[]": ["{1, 2,3}", "{}", "{{1,2},{3,NULL}}"],
    "text[]": ['{a,"b,c","d\\"e"}', '{NULL,"NULL"}'],
    "varchar(3)[]": ["{abc,d}", "{äöü}"],
    "numeric(5,2)[]": ["{1.5}", "{2,3}"],
    "json[]": ['{"{}",1}', "{2}"],
    "size": ["small", "extra large"],
    "size[]": ['{small,"extra large"}', "{small}"],
    "dimensions": ["(3,cm)", '(,"sq m")', "(,)"],
    "price": ["1.5", "20"],
    "code": ["abcde", "x"],
    "document": ["[1]", "[ 1 ]"],
}


def rotated(values):
    return values[1:] + values[:1]


@pytest.mark.parametrize("type_name", VALUES)
def test_value_is_inserted_kept_and_updated(feedd, db, type_name):
    db.execute(f"""{USER_TYPES}; CREATE TABLE product (id integer PRIMARY KEY, value {type_name});
                   CREATE TABLE expected (LIKE product)""")
    values = [*VALUES[type_name], None]

    for outcome, column in (("inserted", values), ("updated", rotated(values))):
        feed = csv_text(["id", "value"], *enumerate(column))
        db.execute("TRUNCATE expected")
        for row in enumerate(column):
            db.execute("INSERT INTO expected VALUES (%s, %s)", *row)

        assert counts(feedd.load(feed)) == {outcome: len(values)}
        assert db.table("product", "id, value::text") == db.table("expected", "id, value::text")
        versions = db.row_versions()
        assert counts(feedd.load(feed)) == {"unchanged": len(values)}
        assert db.row_versions() == versions


@pytest.mark.parametrize("type_name, spelling, same_key", [
    ("citext", "Lamp", "LAMP"),
    ("char(5)", "ab", '"ab  "'),
    ("numeric", "1.5", "1.50"),
    ("double precision", "0", "-0"),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"),
    ("timestamptz", "2024-01-01T12:00:00Z", "2024-01-01T14:00:00+02:00"),
    ("interval", "1 day", "24 hours"),
    ("inet", "2001:db8::1", "2001:DB8:0::1"),
    ("text COLLATE any_case", "Lamp", "LAMP"),
])
@pytest.mark.parametrize("chunk_size", [1, 100])
def test_two_spellings_of_one_key(feedd, db, type_name, spelling, same_key, chunk_size):
    db.execute(f"""CREATE EXTENSION citext;
                   CREATE COLLATION any_case
                       (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                   CREATE TABLE product (sku {type_name} PRIMARY KEY, price integer)""")
    feedd.configure(chunk_size=chunk_size)
    feed = f"sku,price\n{spelling},1\n{same_key},2\n"
    assert counts(feedd.load(feed)) == {"inserted": 1, "superseded": 1}
    assert db.table(columns="price") == [(2,)]

    versions = db.row_versions()
    assert counts(feedd.load(feed)) == {"unchanged": 1, "superseded": 1}
    assert db.row_versions() == versions

    assert counts(feedd.load(f"sku,price\n{spelling},3\n")) == {"updated": 1}
    assert db.table(columns="price") == [(3,)]


def test_database_settings_do_not_change_how_values_are_read(feedd, db):
    db.execute(f"""ALTER DATABASE {db.name} SET TimeZone = 'Asia/Tokyo';
                   ALTER DATABASE {db.name} SET DateStyle = 'German, DMY';
                   ALTER DATABASE {db.name} SET client_encoding = 'LATIN1';
                   CREATE TABLE product (sku text PRIMARY KEY, seen timestamptz, history timestamptz[])""")
    feed = "sku,seen,history\né€,2024-03-04 12:00:00,{2024-03-04 12:00:00}\n"
    assert counts(feedd.load(feed)) == {"inserted": 1}
    assert db.table(columns="sku, seen::text, history[1]::text") == [("é€", *["2024-03-04 12:00:00+00"] * 2)]
    assert counts(feedd.load(feed)) == {"unchanged": 1}


def test_rows_of_a_mebibyte(feedd, db):
    db.execute("CREATE TABLE product (sku integer PRIMARY KEY, text text)")
    rows = [(index, chr(ord("a") + index) * 2**20) for index in range(20)]
    assert counts(feedd.load(csv_text(["sku", "text"], *rows))) == {"inserted": 20}
    assert db.table() == rows
