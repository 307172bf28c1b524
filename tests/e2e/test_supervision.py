"""What systemd and operators see of the daemons: the notify protocol, reloads, credentials and logs."""
import json
import signal
import socket

import pytest

from harness.feedd import counts, priced
from harness.service import Service
from harness.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.usefixtures("product")


class Supervisor:
    def __init__(self, name):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(name.replace("@", "\0"))
        self.env = {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "400000"}

    def forget(self):
        self.socket.setblocking(False)
        with pytest.raises(BlockingIOError):
            while True:
                self.socket.recv(99)

    def expect(self, *states):
        self.socket.settimeout(PATIENCE_SECONDS)
        for state in states:
            heard = (self.socket.recv(99).decode().partition("\n")[0] for _ in range(200))
            assert next(each for each in heard if each == state or each != "WATCHDOG=1") == state


@pytest.fixture(params=["path", "abstract"])
def supervisor(request, tmp_path, db):
    supervisor = Supervisor(f"@{db.name}" if request.param == "abstract" else str(tmp_path / "notify"))
    with supervisor.socket:
        yield supervisor


def test_a_consumer_reports_its_states_and_lives_through_a_long_statement(feedd, db, supervisor):
    with db.writes_blocked():
        feedd.publish(priced(1))
        consumer = feedd.start("feedd-consumer", env=supervisor.env)
        supervisor.expect("READY=1")
        db.await_blocked_writers()
        supervisor.forget()
        supervisor.expect("WATCHDOG=1", "WATCHDOG=1")
    consumer.signal(signal.SIGHUP)
    supervisor.expect("RELOADING=1", "READY=1")
    consumer.signal(signal.SIGTERM)
    supervisor.expect("STOPPING=1")
    consumer.expect(0)


def test_the_service_reports_its_states_even_without_a_database(feedd, supervisor, closed_address):
    env = {**supervisor.env, "FEEDD_DATABASE_URL": f"postgresql://{closed_address}/x"}
    with Service(feedd, env=env) as service:
        supervisor.expect("READY=1", "WATCHDOG=1", "WATCHDOG=1")
        service.process.signal(signal.SIGHUP)
        supervisor.expect("RELOADING=1", "READY=1")
        service.process.signal(signal.SIGTERM)
        supervisor.expect("STOPPING=1")
        service.process.expect(0)


def test_a_reload_takes_new_resources_and_keeps_the_old_after_a_mistake(feedd, db):
    db.execute("CREATE TABLE stock (LIKE product INCLUDING ALL)")
    consumer = feedd.start("feedd-consumer")
    consumer.await_log("consuming")
    with Service(feedd) as service:
        def reload(words, count=1):
            for process in (consumer, service.process):
                process.signal(signal.SIGHUP)
                process.await_log(words, count)

        feedd.configure_resources({"product": {}, "stock": {}})
        reload("is reloaded")
        consumer.await_log("and the other queues")
        good = feedd.config.read_text()
        feedd.config.write_text(good + "tabel = 1;\n")
        reload("keeping the old configuration")
        feedd.config.write_text(good.replace(db.url, db.url.replace("@", "wrong@")))
        reload("keeping the old configuration", 2)
        assert counts(service.await_end(service.upload(priced(2), resource="stock"))) == {"inserted": 2}
    consumer.stop()


def test_secrets_may_come_from_credentials(feedd, db):
    feedd.write(db.url + "\n", "credentials/DATABASE")
    feedd.configure({"database": "${DATABASE}"})
    feedd.ctl("migrate", env={"CREDENTIALS_DIRECTORY": str(feedd.folder / "credentials")})


def test_an_empty_log_format_variable_leaves_the_setting_in_force(feedd):
    feedd.configure({"log_format": "json"})
    feedd.publish(priced(1))
    log = feedd.consumer("--until-empty", "--verbose", env={"FEEDD_LOG_FORMAT": ""}).stderr
    assert "applied 1 row" in [json.loads(line)["message"] for line in log.splitlines()]


def test_logs_name_run_and_chunk_as_text_or_json(feedd):
    feedd.configure(chunk_size=2)
    run = feedd.publish(priced(3))
    assert f"feedd-consumer: run {run}, chunk 2: applied 1 row\n" in feedd.drain("--verbose").stderr
    feedd.configure({"log_format": "json"})
    run = feedd.publish(priced(3, price=2))
    [event] = [event for event in map(json.loads, feedd.drain("--verbose").stderr.splitlines()) if "run" in event]
    assert event == {"time": event["time"], "level": "info", "program": "feedd-consumer", "run": run, "chunk": 1,
                     "message": "applied 3 rows"}
