"""XML feeds."""
import os
import re
import select
import socket
from decimal import Decimal
from pathlib import Path

from harness.feedd import EXIT_REJECTS, counts
from harness.trees import correct, load, reasons, refusal
from test_memory import NO_HOARDING

A, B = "<p><sku>A</sku><price>1</price></p>", "<p><sku>B</sku><price>2</price></p>"
GOOGLE = "http://base.google.com/ns/1.0"


def text_columns(feedd, db, **columns):
    db.execute(f"CREATE TABLE product ({' text, '.join(columns)} text, PRIMARY KEY (sku))")
    feedd.configure(columns=columns)


def test_records_are_found(feedd, db, product):
    for feed in [f"<list>{A}{B}</list>",
                 f'\n<?xml version="1.0"?><shop><tags><t id="1"/><t id="2"/></tags><all>{A}{B}</all></shop>',
                 '<list><p sku="A" price="1"/><!-- and --><p sku="B" price="2"/></list>',
                 f'<reply><list xmlns="urn:shop">{A}{B}</list></reply>']:
        db.execute("TRUNCATE product")
        load(feedd, feed, "feed.xml")
        assert db.table() == [("A", 1), ("B", 2)], feed
    feedd.configure(records="/reply/list/p")
    assert counts(load(feedd, feed, "feed.xml")) == {"unchanged": 2}
    assert counts(load(feedd, "<reply><list/></reply>", "feed.xml")) == {}


def test_another_list_does_not_stand_in_for_an_empty_one(feedd, product):
    assert "is empty" in refusal(feedd, f"<shop><samples>{A}{B}</samples><offers/></shop>", "feed.xml")


def test_the_columns_choose_among_lists(feedd, db):
    text_columns(feedd, db, sku="@id", name="#text")
    load(feedd, """<shop><groups><group id="1">Toys</group><group id="2">Tools</group></groups>
                   <offers><offer id="A"><price>1</price></offer></offers></shop>""", "feed.xml")
    assert db.table() == [("1", "Toys"), ("2", "Tools")]
    db.execute("ALTER TABLE product ALTER name TYPE jsonb USING NULL")
    load(feedd, '<groups><group id="1">Toys</group><group id="2">[1]</group></groups>', "feed.xml")
    assert db.table() == [("1", "Toys"), ("2", [1])]


def test_encodings(feedd, db, product):
    feed = '<?xml version="1.0" encoding="{}"?><list><p sku="€é"/></list>'
    for declared, actual in [("windows-1252", "windows-1252"), ("UTF-16", "utf-16"), ("UTF-8", "utf-16"),
                             ("windows-1252", "utf-8-sig")]:
        load(feedd, feed.format(declared).encode(actual), "feed.xml")
        assert db.table() == [("€é", None)], (declared, actual)
    mislabelled = feed.format("UTF-8").encode("windows-1252")
    assert "set `encoding`" in refusal(feedd, mislabelled, "feed.xml")
    feedd.configure(encoding="windows-1252")
    assert counts(load(feedd, mislabelled, "feed.xml")) == {"unchanged": 1}


def test_namespaces_are_kept_apart(feedd, db):
    text_columns(feedd, db, sku="g:id", id="id", maker="m:id", other="m~2:id", stray=":id")
    load(feedd, f"""<feed xmlns="urn:atom" xmlns:shop="{GOOGLE}" xmlns:m="urn:maker">
        <entry><id xmlns="urn:stray">0</id><id>1</id><shop:id>A</shop:id><m:id>2</m:id></entry>
        <entry xmlns:n="urn:maker" xmlns:m="urn:other"><id xmlns="{GOOGLE}">B</id><n:id>3</n:id><m:id>4</m:id>
        </entry></feed>""", "feed.xml")
    assert db.table() == [("A", "1", "2", None, "0"), ("B", None, "3", "4", None)]


def test_attributes_cdata_and_markup(feedd, db):
    text_columns(feedd, db, sku="@id", link="link/@href", price="price", unit="price/@unit", name="name",
                 body="body", colour="param[@name=Colour]")
    load(feedd, """<offers><offer id="007">
        <id>other</id><link href="/?a=1&amp;b=&#233;"/><price unit="EUR">
            12345678901234567890.10
        </price>
        <name>A &lt; <![CDATA[<b>&amp;</b>]]><!-- no --> C</name>
        <body>Very <b class="x">big</b> &amp; red</body>
        <param name="Size">L</param><param name="Colour">red</param></offer></offers>""", "feed.xml")
    assert db.table() == [("007", "/?a=1&b=é", "12345678901234567890.10", "EUR", "A < <b>&amp;</b> C",
                           'Very <b class="x">big</b> &amp; red', "red")]


def test_repeated_elements_are_a_list_or_a_reject(feedd, db):
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, name text, pic text[], tags text[], last text)")
    feedd.configure(columns={"sku": "@id", "name": "name", "pic": "pic", "tags": "tags", "last": "pic[2]"})
    summary = load(feedd, """<list>
        <p id="A"><pic>1</pic><name>a</name><pic size="L">2,3</pic><tags n="2"><t>x</t> <t>y</t></tags></p>
        <p id="B"><pic>4</pic><tags><t>z</t></tags></p>
        <p
           id="C"><name>c</name><name>d</name></p></list>""", "feed.xml", status=EXIT_REJECTS)
    assert db.table() == [("A", "a", ["1", "2,3"], ["x", "y"], "2,3"), ("B", None, ["4"], ["z"], None)]
    assert '"name" has 2 values' in reasons(feedd, summary)[4]


def test_rejects_come_back_with_their_lists_and_subtrees(feedd, db):
    db.execute("""CREATE TABLE product (sku text PRIMARY KEY, stock int, net numeric, pic text[], data jsonb,
                                        colour text)""")
    feedd.configure(columns={"sku": "@id", "stock": "stock", "net": "price/net", "pic": "pic", "data": "data",
                             "colour": "param[@name=Colour]"})
    summary = load(feedd, """<list><p id="A"><price><net>4,20</net></price></p>
        <p id="007"><stock>many</stock><price><net>1.234</net></price><pic>=a</pic><pic>"b", c</pic>
        <data v="1"><size unit="cm">3</size><tag>x</tag><tag>y</tag></data><param name="Colour">red</param>
        </p></list>""", "feed.xml", status=EXIT_REJECTS)
    assert correct(feedd, summary, {"stock": 2}) == {"inserted": 1}
    data = {"@v": "1", "size": {"@unit": "cm", "#text": "3"}, "tag": ["x", "y"]}
    assert db.table()[0] == ("007", 2, Decimal(1234), ["=a", '"b", c'], data, "red")


def test_a_doctype_is_accepted_and_nothing_external_is_loaded(feedd, db):
    text_columns(feedd, db, sku="@id", name="name")
    # Whoever opened this would wait for ever.
    os.mkfifo(fifo := feedd.folder / "outside")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for outside in [fifo, f"http://127.0.0.1:{server.getsockname()[1]}/"]:
            db.execute("TRUNCATE product")
            summary = load(feedd, f"""<!DOCTYPE list SYSTEM "{outside}" [<!ENTITY own "A &amp; B">
                <!ENTITY far SYSTEM "{outside}"><!ENTITY % more SYSTEM "{outside}">%more;]>
                <list><p id="&own;"><name>&own;, &own;</name><unused>&far;</unused></p>
                <p id="B"><name>&far;</name></p>
                <p id="C"><name>a&nbsp;b</name></p></list>""", "feed.xml", status=EXIT_REJECTS)
            assert db.table() == [("A & B", "A & B, A & B")]
            found = reasons(feedd, summary)
            assert "&far;" in found[4] and "&nbsp;" in found[5]
        assert not select.select([server], [], [], 0)[0]


def test_a_broken_file_changes_nothing(feedd, product):
    load(feedd, '<list><p sku="A" price="9"/></list>', "feed.xml")
    for feed, cause in [(f"<list>{A}{B}", "cut short"), (f"<list>{A}<p><sk", "cut short"), ("", "empty"),
                        (f"<list>{A}\n<p>R & D</p></list>", "line 2: the XML is malformed (an &"),
                        ("<list><p>/?a&b=1;</p></list>", "&amp;"),
                        (f"<list>{A}</list><list>{B}</list>", "malformed"),
                        (f"<list>{A}<p><sku>&nbsp;</sku></p></list>", "nbsp"),
                        ('<?xml version="1.0"?><html><body>502</body></html>', "HTML"),
                        ("<Error><Code>AccessDenied</Code></Error>", "Code"),
                        ('<error code="401"/>', "@code")]:
        assert cause in refusal(feedd, feed, "feed.xml"), feed


def test_input_past_the_limits_is_refused(feedd, product):
    attributes = " ".join(f'a{number}=""' for number in range(300_000))
    spaces = "".join(f'<n:a xmlns:n="urn:{number}"/>' for number in range(300))
    for content, cause in [("<a>" * 1_000_000, "deeper than 64"), ("x" * 9_000_000, "larger than 4 MB"),
                           ("<![CDATA[" + "x" * 9_000_000, "larger than 4 MB"),
                           (f"<a {attributes}/>", "16384 attributes"), (spaces, "256 namespaces")]:
        assert cause in refusal(feedd, f"<list>{A}<p><sku>{content}</sku></p></list>", "feed.xml")
    declared = "".join(f' a{number} (x|y) "x"' for number in range(150_000))
    assert "1024 attributes" in refusal(feedd, f"<!DOCTYPE p [<!ATTLIST p{declared}>]>{A}", "feed.xml")
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
    feed = f'<!DOCTYPE list [<!ENTITY e0 "ha">{entities}]><list>{A}<p><sku>&e12;</sku></p></list>'
    assert "entit" in refusal(feedd, feed, "feed.xml")


def test_memory_does_not_follow_the_size_of_the_file(feedd, product):
    os.mkfifo(fifo := feedd.folder / "feed.xml")
    producer = feedd.start("feedd-producer", "--all", "--dry-run", "--json", f"--file={fifo}",
                           env={"ASAN_OPTIONS": f"{os.environ['ASAN_OPTIONS']}:{NO_HOARDING}"})
    peaks_kb = []
    with fifo.open("w") as feed:
        feed.write("<list>")
        for numbers in [range(500), range(500, 5000)]:
            feed.writelines(f"<p><sku>{number}</sku>{f'<a>{number:>90}</a>' * 100}</p>" for number in numbers)
            status = Path(f"/proc/{producer.pid}/status").read_text()
            peaks_kb.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
        feed.write("</list>")
    assert counts(producer.expect().json_lines[0]) == {"inserted": 5000}
    assert peaks_kb[1] - peaks_kb[0] < 5000, "for 44 MB more of the feed"
