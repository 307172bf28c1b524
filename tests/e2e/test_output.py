"""What the programs say to a person, to cron, and never to anyone."""
import os
import pty
import re
import select
import termios
from urllib.parse import urlsplit

import pytest

from harness.feedd import EXIT_FAILED, EXIT_REJECTS, EXIT_USAGE, priced
from harness.waiting import wait_until

every_program = pytest.mark.parametrize("program", ["feedd-producer", "feedd-consumer", "feeddctl"])

pytestmark = pytest.mark.usefixtures("product")


class Terminal:
    def __init__(self):
        self.screen, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (24, 100))
        self.output = b""

    def await_text(self, pattern):
        def appeared():
            while select.select([self.screen], [], [], 0)[0]:
                self.output += os.read(self.screen, 4096)
            return re.search(pattern, self.output)
        wait_until(appeared, f"{pattern} on the terminal")


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    print(terminal.output)
    os.close(terminal.screen)
    os.close(terminal.device)


@every_program
def test_help_and_version_need_no_configuration(feedd, program):
    feedd.config.unlink()
    assert "--config" in feedd.start(program, "--help").expect(0).stdout
    assert re.search(r"\d+\.\d+\.\d+", feedd.start(program, "--version").expect(0).stdout)


@every_program
def test_unknown_flag(feedd, program):
    process = feedd.start(program, "--absent").expect(EXIT_USAGE)
    assert "--absent" in process.stderr and process.stdout == ""


def test_progress_bar_follows_the_consumers(feedd, terminal):
    feedd.configure(chunk_size=10)
    feedd.write(priced(40))
    producer = feedd.start("feedd-producer", "--all", "--wait", "--json", stderr=terminal.device,
                           env={"TERM": "xterm"})
    feedd.consumer("--limit=20")
    terminal.await_text(rb"\r[^\n]*\b50 ?%")
    feedd.drain()
    [summary] = producer.expect(0).json_lines
    assert summary["inserted"] == 40


@pytest.mark.parametrize("flags", [[], ["--wait"], ["--direct"]], ids=str)
def test_clean_run_is_silent_under_cron(feedd, db, flags):
    feedd.write(priced(10))
    consumer = feedd.start("feedd-consumer", "--until-empty" if "--direct" in flags else "--limit=10")
    producer = feedd.producer("--all", *flags)
    consumer.expect(0)
    assert len(db.table()) == 10
    assert (producer.stdout, producer.stderr) == ("", "")
    assert (consumer.stdout, consumer.stderr) == ("", "")


def test_run_with_rejects_speaks_under_cron(feedd, both_transports):
    feedd.write("sku,price\nA,1\nB,-1\n")
    producer = feedd.run_to_end("--all", status=EXIT_REJECTS)
    assert "reject" in producer.stderr and "\r" not in producer.stderr and "\x1b" not in producer.stderr


def assert_no_password(feedd, *passwords):
    output = "".join(process.stdout + process.stderr for process in feedd.processes)
    assert output
    for password in passwords:
        assert password not in output


def test_passwords_stay_out_of_reports(feedd, db, broker):
    run = feedd.load("sku,price\nA,1\nB,-1\n", status=EXIT_REJECTS)["run"]
    for command in (["check"], ["resources"], ["status"], ["status", "--json"], ["status", run], ["migrate"]):
        feedd.ctl(*command)
    assert_no_password(feedd, urlsplit(db.url).password, urlsplit(broker.url).password)


@pytest.mark.parametrize("server", ["database", "broker"])
@pytest.mark.parametrize("fault", ["wrong password", "closed port", "bad escape", "bad scheme"])
def test_passwords_stay_out_of_connection_errors(feedd, closed_address, server, fault):
    good = urlsplit(getattr(feedd, server).url)
    address = f"{good.hostname}:{good.port}"
    url = {
        "wrong password": f"{good.scheme}://feedd:opensesame@{address}{good.path}",
        "closed port": f"{good.scheme}://feedd:opensesame@{closed_address}{good.path}",
        "bad escape": f"{good.scheme}://feedd:opensesame%zz@{address}{good.path}",
        "bad scheme": f"x{good.scheme}://feedd:opensesame@{address}{good.path}",
    }[fault]
    feedd.configure(top={server: url, "give_up_after": "1s"})
    feedd.write(priced(1))
    for process in (feedd.start("feedd-producer", "--all", "--json"), feedd.start("feeddctl", "check")):
        assert process.wait() in (EXIT_FAILED, EXIT_USAGE)
    assert_no_password(feedd, "opensesame")
