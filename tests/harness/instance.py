"""A further PostgreSQL and RabbitMQ, for tests that do to a server what others must not feel."""
import shlex

from .servers import SERVERS, output_of


class Instance:
    """Calling it runs a command of scripts/servers."""

    def __init__(self, state, *options):
        self.state = state
        words = shlex.split(self(*options, "up"))
        self.environment = dict(word.split("=", 1) for word in words if word != "export")

    def __call__(self, *arguments):
        return output_of(SERVERS, f"--state={self.state}", *arguments)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("down")
