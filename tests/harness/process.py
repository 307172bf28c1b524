import json
import os
import re
import select
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any, Mapping, Self

from .waiting import PATIENCE_SECONDS, wait_until


def status_field(pid: int, name: str) -> str:
    """A field of /proc/PID/status, without its unit."""
    return str(re.findall(rf"{name}:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[0])


class Process:
    """A started program. Its output goes to files, so that it never blocks on a full pipe."""

    def __init__(self, command: list[Any], folder: Path, environment: Mapping[str, str],
                 stdin: Any = None, stderr: Any = None):
        self.command = " ".join([command[0].name, *command[1:]])
        self._stdout = tempfile.NamedTemporaryFile()
        self._stderr = tempfile.NamedTemporaryFile()
        self._process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=stdin or subprocess.DEVNULL,
            stdout=self._stdout, stderr=stderr or self._stderr,
        )

    @staticmethod
    def _text(file: IO[bytes]) -> str:
        with open(file.name, encoding="utf-8", newline="") as reader:
            return reader.read()

    @property
    def stdout(self) -> str:
        return self._text(self._stdout)

    @property
    def stderr(self) -> str:
        return self._text(self._stderr)

    @property
    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def await_log(self, words: str, count: int = 1) -> None:
        wait_until(lambda: self.stderr.count(words) >= count or not self.running, f"{words!r} in the log")
        assert self.stderr.count(words) >= count, f"{self.command} ended without {words!r}:\n{self.stderr}"

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def wait(self) -> int:
        """Return the exit status; a program that hangs is killed."""
        if self.running and not self._ends_within(PATIENCE_SECONDS):
            self.kill()
            raise AssertionError(f"{self.command} did not end:\n{self.stderr}")
        return self._process.wait()

    def _ends_within(self, seconds: int) -> bool:
        # Popen.wait(timeout) polls, and so notices each of the suite's thousands of exits up to 50 ms late.
        with open(os.pidfd_open(self.pid), "rb", buffering=0) as ending:
            poller = select.poll()
            poller.register(ending, select.POLLIN)
            return bool(poller.poll(seconds * 1000))

    def expect(self, status: int = 0) -> Self:
        actual = self.wait()
        assert actual == status, f"{self.command} exited {actual}, not {status}:\n{self.stderr}{self.stdout}"
        return self

    def _catches(self, number: int) -> bool:
        return bool(int(status_field(self.pid, "SigCgt"), 16) >> (number - 1) & 1)

    def await_main(self) -> Self:
        """While a program is still being loaded, SIGTERM kills it."""
        wait_until(lambda: not self.running or self._catches(signal.SIGTERM), f"{self.command} to start")
        return self

    def stop(self) -> Self:
        self._process.terminate()
        return self.expect(0)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
