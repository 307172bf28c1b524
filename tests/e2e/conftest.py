"""Fixtures. `make test` starts the servers and names them, and the programs, in $FEEDD_TEST_*."""
import os
import socket

import pytest

from harness.broker import Broker, create_vhost
from harness.database import Database
from harness.feedd import Feedd
from harness.relay import Relay


@pytest.fixture(scope="session")
def vhost_url():
    """One a worker, not one a test: rabbitmqctl takes about a second."""
    return create_vhost(os.environ["FEEDD_TEST_BROKER_URL"])


@pytest.fixture
def broker(vhost_url):
    broker = Broker(vhost_url)
    yield broker
    broker.close()


@pytest.fixture
def db():
    database = Database(os.environ["FEEDD_TEST_DATABASE_URL"])
    yield database
    database.drop()


@pytest.fixture
def product(db):
    """The table of most tests. Only PostgreSQL can tell that a negative price is bad."""
    db.execute("CREATE TABLE product (sku text PRIMARY KEY, price integer CHECK (price >= 0))")


@pytest.fixture
def feedd(tmp_path, db, broker):
    feedd = Feedd(tmp_path, db, broker)
    yield feedd
    feedd.close()


@pytest.fixture(params=["broker", "direct"])
def both_transports(request, feedd):
    feedd.direct = request.param == "direct"


@pytest.fixture
def closed_address():
    """A loopback address that refuses connections: its port is held, but not listened on."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def relays(db, broker):
    """By the name of the setting that takes the relay's URL. Listed before `feedd`, they outlast it."""
    with Relay(db.url) as to_database, Relay(broker.url) as to_broker:
        yield {"database": to_database, "broker": to_broker}
