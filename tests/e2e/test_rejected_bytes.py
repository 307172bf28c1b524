"""Bytes that are not text, on their way through the CSV of rejects."""
import pytest

from harness.feedd import EXIT_FAILED, counts
from test_corrections import exported, saved


@pytest.fixture(autouse=True)
def table(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, name text, price int)")
    db.execute("INSERT INTO product VALUES ('A', 'Café', 1)")
    feedd.direct = True
    feedd.configure()


@pytest.mark.parametrize("encoding, name, shown", [
    (None, b"Caf\xe9", "Caf<byte E9>"), (None, b"Caf\0", "Caf<byte 00>"), ("windows-1252", b"Caf\x81", "Caf<byte FF>")])
def test_a_stray_byte_is_rejected_until_it_is_corrected(feedd, db, encoding, name, shown):
    feedd.configure(encoding=encoding)
    [row] = exported(feedd, feedd.load(b"sku,name,price\nA," + name + b",2\n", status=EXIT_FAILED))
    assert row["name"] == shown
    [row] = exported(feedd, feedd.load(saved([{**row, "price": 3}]), status=EXIT_FAILED))
    assert row["name"] == shown
    assert db.table() == [("A", "Café", 1)]
    assert counts(feedd.load(saved([{**row, "name": "Café"}]))) == {"updated": 1}
    assert db.table() == [("A", "Café", 3)]


@pytest.mark.parametrize("name, encoding", [("Caf\ufffd", "utf-8"), ("Cafè", "windows-1252")])
def test_text_that_an_editor_spoilt_is_rejected(feedd, db, name, encoding):
    [row] = exported(feedd, feedd.load("sku,name,price\nA,Cafè,x\n", status=EXIT_FAILED))
    summary = feedd.load(saved([{**row, "name": name, "price": 2}], encoding=encoding), status=EXIT_FAILED)
    assert "save the file as UTF-8" in feedd.rejects(summary["run"])[0]["error"]
    assert db.table() == [("A", "Café", 1)]


@pytest.mark.parametrize("name", ["<byte E9> <byte", "the supplier's \ufffd", "'é'"])
def test_valid_text_comes_back_as_it_was(feedd, db, name):
    rows = exported(feedd, feedd.load(f'sku,name,price\nA,"{name}",x\nB,"{name}",x\n', status=EXIT_FAILED))
    feedd.load(saved([{**row, "price": 2} for row in rows]))
    assert db.table() == [("A", name, 2), ("B", name, 2)]
