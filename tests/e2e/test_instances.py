"""One definition for many suppliers."""
import base64

import pytest

from harness.feedd import EXIT_USAGE
from harness.supplier import Supplier, answer

SHOPS = ({"name": "acme", "shop": "7"}, {"name": "bolt", "shop": 8})
OFFER = {"table": "offer", "source": "${name}.csv", "instances": SHOPS,
         "columns": {"shop": {"value": "${shop}"}, "sku": "sku"}}
FEED = b"sku\nA\n"


@pytest.fixture(autouse=True)
def offers(feedd, db):
    db.execute("CREATE TABLE offer (shop integer, sku text, PRIMARY KEY (shop, sku))")
    feedd.write(FEED, "acme.csv")
    feedd.write("sku\nB\n", "bolt.csv")


def configure(feedd, **settings):
    feedd.configure_resources({"offer": {**OFFER, **settings}})


def stored(db):
    return db.value("SELECT string_agg(shop || sku, ' ' ORDER BY shop, sku) FROM offer")


def test_each_instance_runs_with_its_variables(feedd, db, both_transports, monkeypatch):
    monkeypatch.setenv("shop", "99")
    configure(feedd)
    assert len(feedd.run_to_end("--all", "--json").json_lines) == 2
    assert stored(db) == "7A 8B"


def test_choosing_an_instance_keeps_resources_that_have_none(feedd, db, product):
    feedd.write("sku,price\nP,1\n")
    feedd.configure_resources({"offer": OFFER, "product": {}})
    feedd.producer("--all", "--direct", "--instance=bolt")
    assert (stored(db), db.table()) == ("8B", [("P", 1)])
    feedd.producer("--all", "--direct", "--instance=bolt", "--instance=acme")
    assert stored(db) == "7A 8B"
    refused = feedd.producer("--all", "--direct", "--instance=acne", status=EXIT_USAGE)
    assert 'did you mean "acme"' in refused.stderr


def test_a_file_needs_one_instance(feedd, db):
    configure(feedd)
    arguments = ("--all", "--direct", "--file=acme.csv")
    assert "--instance" in feedd.producer(*arguments, status=EXIT_USAGE).stderr
    feedd.producer(*arguments, "--instance=bolt")
    assert stored(db) == "8A"


def test_an_unset_secret_fails_only_its_shop(feedd, db):
    configure(feedd, source="${file}",
              instances=({**SHOPS[0], "file": "${FEEDD_TEST_UNSET}"}, {**SHOPS[1], "file": "bolt.csv"}))
    assert "FEEDD_TEST_UNSET" in feedd.producer("--all", "--direct", status=EXIT_USAGE).stderr
    assert stored(db) == "8B"
    feedd.drain()


@pytest.mark.parametrize("whole_url", [True, False])
def test_a_password_is_escaped_once(feedd, whole_url):
    password = "p@ss/${word}#"
    with Supplier() as supplier:
        url = supplier.serve(answer(FEED)).replace("://", "://user:${SECRET}@")
        configure(feedd, source="${url}" if whole_url else url,
                  instances=({**SHOPS[0], "url": url, "SECRET": "${SECRET}"},))
        feedd.producer("--all", "--direct", env={"SECRET": password, "no_proxy": "127.0.0.1"})
        assert base64.b64encode(f"user:{password}".encode()).decode() in supplier.requests[0].headers["Authorization"]


def test_a_list_is_borrowed_from_a_later_file_whose_instances_all_come_first(feedd, db):
    feedd.configure_resources({"child": {**OFFER, "instances": "parent", "after": ["parent"]}})
    feedd.write('resources = { parent = { table = "offer"; instances = ({ name = "acme"; shop = "1"; },'
                '{ name = "bolt"; shop = "2"; }); }; };', "conf.d/parent.conf")
    listed = feedd.ctl("resources", "--json").json_lines
    assert [(line["resource"], [each["name"] for each in line["instances"]]) for line in listed] == [
        ("parent", ["acme", "bolt"]), ("child", ["acme", "bolt"])]
    feedd.producer("--resource=child", "--direct")
    assert stored(db) == "1A 2B"


@pytest.mark.parametrize("settings, named", [
    ({"instances": ({"shop": "7"},)}, "needs a name"),
    ({"instances": SHOPS + SHOPS}, "acme is listed twice"),
    ({"instances": ()}, "must be a list"),
    ({"instances": ({"name": "acme", "shop": ["7"]},)}, "shop must be one value"),
    ({"instances": (SHOPS[0], {"name": "bolt"})}, "instance bolt"),
    ({"instances": "absent"}, '"absent" lists instances'),
    ({"instances": "offer"}, '"offer" lists instances'),
    ({"queue": "import.${name}"}, "share queue"),
], ids=str)
def test_a_wrong_list_is_named(feedd, settings, named):
    configure(feedd, **settings)
    complaint = feedd.ctl("resources", status=EXIT_USAGE).stderr
    assert named in complaint and "feedd.conf:" in complaint


def test_listings_stay_short_with_many_instances(feedd):
    shops = tuple({"name": f"shop{number}", "shop": number} for number in range(200))
    configure(feedd, instances=shops)
    [_, line] = feedd.ctl("resources").stdout.splitlines()
    assert "200 instances" in line
    assert feedd.ctl("status").stdout.count("import.offer") == 1
    checked = feedd.ctl("check")
    assert checked.stdout.count("ok  offer") == 1
    assert len(checked.stderr.splitlines()) == 4 and "197 more" in checked.stderr
    shops[150]["shop"] = "many"
    configure(feedd, instances=shops)
    assert "instance shop150" in feedd.ctl("check", status=EXIT_USAGE).stderr
