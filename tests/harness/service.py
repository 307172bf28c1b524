import http.client
import json
import socket
from dataclasses import dataclass

from .client import ServiceClient
from .feedd import counts
from .openapi import check, check_answer
from .waiting import PATIENCE_SECONDS

OVER = ("completed", "held", "failed", "cancelled")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Service(ServiceClient):
    """A client that also checks each answer against the OpenAPI description."""

    def call(self, method, path, *arguments, status=200, **options):
        with self.open(method, path, *arguments, **options) as response:
            answer = Answer(response.status, response.headers, response.read())
        assert answer.status == status, answer
        check_answer(method, path, answer)
        return answer

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, *arguments, **options):
        return self.call("POST", path, *arguments, **options)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS)

    def metrics(self):
        lines = self.get("/metrics").body.decode().splitlines()
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def upload(self, feed=None, query="", resource="product"):
        """Return the run's number."""
        return self.call("POST", f"/api/resources/{resource}/runs?{query}", feed, status=202).json["run"]

    def events(self, number, kind="runs"):
        return self.events_of(f"/api/{kind}/{number}")

    def await_counts(self, run):
        return counts(self.await_end(run))

    def await_end(self, number, kind="runs"):
        *_, last = self.events(number, kind)
        assert last["status"] in OVER, last
        check(last, "Run" if kind == "runs" else "Batch")
        return last
