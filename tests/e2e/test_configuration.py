"""Where settings come from, and what a wrong one says."""
from urllib.parse import urlsplit

import pytest

from harness.feedd import EXIT_FAILED, EXIT_USAGE

FEED = "sku,price\nA,1\n"
DIRECT = ("--resource=product", "--direct")

pytestmark = pytest.mark.usefixtures("product")


@pytest.fixture(autouse=True)
def feed(feedd):
    feedd.write(FEED)


@pytest.mark.parametrize("settings, named", [
    ({"table": "absent"}, "absent"),
    ({"table": None}, "table"),
    ({"key": ["absent"]}, "absent"),
    ({"key": ["price"]}, "unique index"),
    ({"key": ["sku", "price"]}, "unique index"),
    ({"columns": {"sku": "sku", "absent": "price"}}, "absent"),
    ({"columns": {"price": "price"}, "key": ["sku"]}, "sku"),
    ({"columns": {"sku": "sku", "price": {"form": "price"}}}, "form"),
    ({"columns": {"sku": "sku", "price": {"value": "free"}}}, "free"),
    ({"mode": "replace"}, "upsert"),
    ({"chunk_size": 0}, "chunk_size"),
    ({"chunk_size": "many"}, "chunk_size"),
    ({"max_rejects": "some"}, "max_rejects"),
    ({"max_rejects": -1}, "max_rejects"),
    ({"after": ["absent"]}, "absent"),
    ({"source": "${FEEDD_TEST_UNSET}.csv"}, "FEEDD_TEST_UNSET"),
    ({"top": {"heartbeat": "soon"}}, "heartbeat"),
    ({"top": {"queue_type": "pile"}}, "queue_type"),
], ids=str)
def test_wrong_setting_is_named_before_anything_is_written(feedd, db, broker, settings, named):
    feedd.configure(**settings)
    assert named in feedd.producer("--resource=product", status=EXIT_USAGE).stderr
    assert not broker.exists("import.product") or broker.depth() == 0
    assert db.table() == []


@pytest.mark.parametrize("program, argument", [
    ("feedd-producer", "--all"), ("feedd-consumer", "--until-empty"), ("feeddctl", "resources"),
])
def test_unknown_setting_gets_file_line_and_nearest_name(feedd, program, argument):
    feedd.configure(chunk_sise=10)
    line = feedd.config.read_text().splitlines().index("chunk_sise = 10;") + 1
    message = feedd.start(program, argument).expect(EXIT_USAGE).stderr
    assert f"feedd.conf:{line}" in message and "chunk_sise" in message and "chunk_size" in message


def test_syntax_error_gets_file_and_line(feedd):
    feedd.config.write_text("# a comment\nresources = = {};\n")
    assert "feedd.conf:2" in feedd.producer("--all", status=EXIT_USAGE).stderr


def test_missing_configuration_file(feedd):
    assert "absent.conf" in feedd.producer("--all", "--config=absent.conf", status=EXIT_USAGE).stderr


def test_resources_that_wait_for_each_other(feedd):
    feedd.configure_resources({"hen": {"table": "product", "after": ["egg"]},
                               "egg": {"table": "product", "after": ["hen"]}})
    assert "after" in feedd.producer("--all", status=EXIT_USAGE).stderr


@pytest.mark.parametrize("definition", [
    "sku text, price integer",
    "sku text UNIQUE, price integer UNIQUE",
], ids=["no unique index", "two unique indexes"])
def test_key_is_not_guessed(feedd, db, definition):
    db.execute(f"DROP TABLE product; CREATE TABLE product ({definition})")
    assert "unique index" in feedd.producer(*DIRECT, status=EXIT_USAGE).stderr
    assert db.table() == []


def test_missing_feed_fails_the_run(feedd):
    feedd.configure(source="absent.csv")
    assert "absent.csv" in feedd.producer("--resource=product", status=EXIT_FAILED).stderr


def test_config_flag_overrides_the_environment(feedd, db):
    feedd.producer(*DIRECT, f"--config={feedd.config}", env={"FEEDD_CONFIG": "absent.conf"})
    assert db.table() == [("A", 1)]


def test_urls_in_the_environment_override_the_file(feedd, db, broker, closed_address):
    feedd.configure(top={"database": f"postgresql://{closed_address}/x",
                         "broker": f"amqp://{closed_address}"})
    urls = {"FEEDD_DATABASE_URL": db.url, "FEEDD_BROKER_URL": broker.url}
    feedd.producer("--resource=product", env=urls)
    feedd.consumer("--until-empty", env=urls)
    assert db.table() == [("A", 1)]


def test_variables_are_expanded(feedd, db):
    password = urlsplit(db.url).password
    feedd.configure(top={"database": db.url.replace(password, "${SECRET}")}, source="${NAME}.csv")
    feedd.producer(*DIRECT, env={"SECRET": password, "NAME": "product"})
    assert db.table() == [("A", 1)]


def test_source_is_relative_to_the_configuration_and_file_to_the_caller(feedd, db):
    elsewhere = feedd.write("sku,price\nB,2\n", "elsewhere/product.csv").parent
    feedd.producer(*DIRECT, cwd=elsewhere)
    assert db.table() == [("A", 1)]
    feedd.producer(*DIRECT, "--file=product.csv", cwd=elsewhere)
    assert db.table() == [("A", 1), ("B", 2)]


def test_conf_d_adds_resources(feedd, db):
    source = feedd.write("sku,price\nB,2\n", "extra.csv")
    feedd.write(f'resources = {{ extra = {{ source = "{source}"; table = "product"; }}; }};', "conf.d/a.conf")
    feedd.write("not a configuration", "conf.d/a.conf.orig")
    feedd.producer("--all", "--direct")
    assert db.table() == [("A", 1), ("B", 2)]
