"""A feed whose pages are joined by Link headers is one feed."""
import gzip
import json
from urllib.parse import quote

import pytest

from harness.feedd import EXIT_REJECTS, counts
from harness.service import Service
from harness.sourcing import assert_fails, assert_imports, needs_product, run
from harness.supplier import Supplier, answer

pytestmark = needs_product
SECRET = "hunter2"
ROWS = [("A", 1), ("B", 2), ("C", 3)]


@pytest.fixture
def supplier(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Supplier() as supplier:
        yield supplier


def records(rows):
    return [{"sku": sku, **({} if price is None else {"price": price})} for sku, price in rows]


def as_csv(rows):
    return "".join(f"{sku},{price}\n" for sku, price in [("sku", "price"), *rows]).encode()


def as_xml(rows):
    items = ("".join(f"<{name}>{value}</{name}>" for name, value in record.items()) for record in records(rows))
    return f"<items>{''.join(f'<item>{item}</item>' for item in items)}</items>".encode()


TREES = {
    "json": lambda rows: json.dumps({"meta": {"size": len(rows)}, "data": records(rows)}).encode(),
    "json list": lambda rows: json.dumps(records(rows)).encode(),
    "jsonl": lambda rows: "".join(json.dumps(record) + "\n" for record in records(rows)).encode(),
    "xml": as_xml,
}
FORMATS = {**TREES, "csv": as_csv, "gzip": lambda rows: gzip.compress(as_csv(rows))}


def page(body, target):
    return answer(body, Link=f'<{target}>; rel="next"')


def serve_pages(supplier, *bodies, path="/feed"):
    paths = [path] + [f"{path}?page={number}" for number in range(2, len(bodies) + 1)]
    urls = [supplier.serve(page(body, following) if following else answer(body), path=own)
            for body, own, following in zip(bodies, paths, paths[1:] + [None])]
    return urls[0]


@pytest.mark.parametrize("form", FORMATS)
def test_rows_of_later_pages_are_not_missing(feedd, db, supplier, form):
    db.execute("INSERT INTO product VALUES ('C', 3)")
    parts = [ROWS[:2], ROWS[2:]] + ([] if form == "jsonl" else [[]])
    feedd.configure(source=serve_pages(supplier, *map(FORMATS[form], parts)), missing="delete")
    assert counts(run(feedd)) == {"inserted": 2, "unchanged": 1}
    assert db.table() == ROWS and len(supplier.requests) == len(parts)


@pytest.mark.parametrize("form", TREES)
@pytest.mark.parametrize("columns", [None, {"sku": "sku", "price": "price"}], ids=["by name", "mapped"])
def test_a_field_may_be_absent_from_whole_pages(feedd, supplier, form, columns):
    rows = [("A", None), ("B", None), ("C", 3), ("D", None)]
    feedd.configure(source=serve_pages(supplier, *map(TREES[form], [rows[:2], rows[2:3], rows[3:]])), columns=columns)
    assert_imports(feedd, rows=rows)


def test_a_selection_may_be_absent_from_a_page_but_not_from_all(feedd, supplier):
    bodies = [f'<items><item><sku>{sku}</sku><p n="{name}">2</p></item></items>'.encode()
              for sku, name in [("A", "x"), ("B", "price"), ("C", "x")]]
    url = serve_pages(supplier, *bodies)
    feedd.configure(source=url, columns={"sku": "sku", "price": "p[@n='price']"})
    assert_imports(feedd, rows=[("A", None), ("B", 2), ("C", None)])
    feedd.configure(source=url, columns={"sku": "sku", "price": "p[@n='cost']"})
    assert_fails(feedd, "cost")


@pytest.mark.parametrize("link", [
    "<2>; rel=next",
    '</a,b>; rel="prev"; title="a, <b>; rel=next", </2>;REL="last Next"',
    '</0>; rel="next-archive"\r\nLink: </2>; type="text/csv"; rel = "next"',
    "/2; rel='next'",
])
def test_links_are_spelt_in_many_ways(feedd, supplier, link):
    supplier.serve(answer(as_csv(ROWS[2:]), Link='</feed>; rel="first"; title="next"'), path="/2")
    feedd.configure(source=supplier.serve(answer(as_csv(ROWS[:2]), Link=link)))
    assert_imports(feedd, rows=ROWS)


def test_a_page_is_retried_alone_and_its_link_starts_where_it_was_found(feedd, supplier):
    cut = answer(as_csv([("X", 0)]), Content_Length=100)
    supplier.serve(cut, answer(b"moved", 302, Location="/new/2"), path="/2")
    supplier.serve(page(as_csv(ROWS[1:2]), "?page=3"), path="/new/2")
    supplier.serve(answer(as_csv(ROWS[2:])), path="/new/2?page=3")
    feedd.configure(source=supplier.serve(page(as_csv(ROWS[:1]), "/2")))
    assert_imports(feedd, rows=ROWS)
    assert [request.path for request in supplier.requests] == ["/feed", "/2", "/2", "/new/2", "/new/2?page=3"]


def test_credentials_go_only_to_the_sources_server(feedd, supplier):
    with Supplier() as mirror:
        last = supplier.serve(answer(as_csv(ROWS[2:])), path="/3")
        mirror.serve(page(as_csv(ROWS[1:2]), last))
        url = supplier.serve(page(as_csv(ROWS[:1]), f"//{mirror.address}/feed"), login="me:pass@")
        feedd.configure(source=url, headers=[f"X-Key: {SECRET}"])
        assert_imports(feedd, rows=ROWS)
    for server, expected in (supplier, [("Basic bWU6cGFzcw==", SECRET)] * 2), (mirror, [(None, None)]):
        assert [(sent.headers["Authorization"], sent.headers["X-Key"]) for sent in server.requests] == expected


@pytest.mark.parametrize("form, second, cause", [
    ("csv", answer(status=404), "page 2: the server answered with HTTP status 404"),
    ("csv", answer(b"sku\nC\n"), 'page 2: it lacks the field "price", which an earlier page has'),
    ("csv", page(as_csv([]), f"/{SECRET}"), "page 2: its link to the next page leads to one already fetched"),
    ("csv", page(as_csv([]), "file:///absent.csv"), "page 2: its link to the next page is not"),
    ("json", answer(b"Slow down\n"), "page 2: "),
    ("json", answer(b'{"errors": []}'), "page 2: the feed has nothing at"),
    ("json list", answer(b'{"error": "slow down"}'), "page 2: it has none of the fields"),
], ids=["404", "other header", "circle", "file", "text", "no list", "error"])
def test_a_bad_page_changes_nothing(feedd, db, supplier, form, second, cause):
    supplier.serve(second, path=f"/2?key={SECRET}")
    url = supplier.serve(page(FORMATS[form](ROWS[:2]), f"/2?key={SECRET}"), path=f"/{SECRET}")
    feedd.configure(source=url)
    assert_fails(feedd, cause)
    assert SECRET not in feedd.processes[-1].stderr + db.ledger_runs()


def test_a_server_that_links_on_for_ever_is_given_up(feedd, supplier):
    feedd.configure(source=serve_pages(supplier, as_csv(ROWS), *[as_csv([])] * 200))
    assert_fails(feedd, "the last 100 pages are the same")
    assert len(supplier.requests) == 101


def test_the_last_row_wins_and_a_reject_names_its_page(feedd, db, supplier):
    feedd.configure(source=serve_pages(supplier, as_csv(ROWS[:2]), as_csv([("A", 7), ("C", "x")])))
    assert counts(run(feedd, status=EXIT_REJECTS)) == {"inserted": 2, "superseded": 1, "rejected": 1}
    assert db.table() == [("A", 7), ("B", 2)] and "3 of file 2" in feedd.ctl("rejects", 1).stdout


def test_resources_share_all_pages(feedd, db, supplier):
    db.execute("CREATE TABLE other (LIKE product INCLUDING ALL)")
    url = serve_pages(supplier, as_xml(ROWS[:2]), as_xml(ROWS[2:]))
    feedd.configure_resources({"product": {"source": url}, "other": {"source": url}})
    feedd.producer("--all", "--direct")
    assert db.table() == db.table("other") == ROWS and len(supplier.requests) == 2


def test_pages_stay_under_allow_urls(feedd, db, supplier):
    supplier.serve(answer(as_csv(ROWS)), path="/private")
    astray = supplier.serve(page(as_csv(ROWS), "../private"), path="/feeds/astray")
    url = serve_pages(supplier, as_csv(ROWS[:2]), as_csv(ROWS[2:]), path="/feeds/good")
    feedd.configure(allow_urls=[f"http://{supplier.address}/feeds/"])
    with Service(feedd, "--direct") as service:
        summary = service.await_end(service.upload(query=f"url={quote(astray)}"))
        assert "page 2: it is not under the resource's allow_urls" in summary["error"]
        assert db.table() == [] and len(supplier.requests) == 1
        assert service.await_counts(service.upload(query=f"url={quote(url)}")) == {"inserted": 3}


def test_init_learns_from_all_pages(feedd, supplier):
    url = serve_pages(supplier, *map(TREES["json"], [[("A", None), ("B", None)], [("C", 3)]]))
    assert '"price" bigint' in feedd.ctl("init", url, "--sql").stdout


@pytest.mark.parametrize("more", [{"sale": records(ROWS[2:])},
                                  {"data": [{"sku": "B", "price": 2, "data": records(ROWS[2:])}]}])
def test_records_elsewhere_on_a_later_page_fail_the_run(feedd, supplier, more):
    pages = [{"data": records(ROWS[:1])}, {"data": records(ROWS[1:2]), **more}]
    feedd.configure(source=serve_pages(supplier, *(json.dumps(each).encode() for each in pages)))
    assert_fails(feedd, "several lists that could be its records")
