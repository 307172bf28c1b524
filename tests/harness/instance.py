"""A further PostgreSQL and RabbitMQ, for tests that do to a server what others must not feel."""
import shlex
import subprocess

from .broker import SERVERS


class Instance:
    """Calling it runs a command of scripts/servers."""

    def __init__(self, state, *options):
        self.state = state
        words = shlex.split(self(*options, "up"))
        self.environment = dict(word.split("=", 1) for word in words if word != "export")

    def __call__(self, *arguments):
        command = [SERVERS, f"--state={self.state}", *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("down")
