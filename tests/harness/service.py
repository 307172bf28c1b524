import http.client
import json
import re
import socket
from dataclasses import dataclass

from .feedd import counts
from .openapi import check, check_answer
from .waiting import PATIENCE_SECONDS

TOKEN = "a-token-for-tests"
OVER = ("completed", "held", "failed", "cancelled")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Service:
    """`feedd-producer --serve` on a free loopback port, which it keeps through restarts."""

    def __init__(self, feedd, *arguments, env=None):
        self.feedd, self.arguments, self.port = feedd, arguments, 0
        self.folder = feedd.folder / "state"
        self.env = {"FEEDD_API_TOKEN": TOKEN, "STATE_DIRECTORY": str(self.folder), **(env or {})}
        self.start()

    def start(self):
        self.process = self.feedd.start("feedd-producer", "--serve", f"--listen=127.0.0.1:{self.port}",
                                        *self.arguments, env=self.env)
        self.process.await_log("listening on")
        self.port = int(re.search(r"listening on http://[\d.]+:(\d+)", self.process.stderr)[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if not failure and self.process.running:
            self.process.stop()

    def open(self, method, path, body=None, headers=None, token=TOKEN):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request(method, path, body.encode() if isinstance(body, str) else body,
                           {"Connection": "close", **bearer, **(headers or {})})
        return connection.getresponse()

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
        with self.open("GET", f"/api/{kind}/{number}/events") as stream:
            assert stream.status == 200
            yield from (json.loads(line[len("data: "):]) for line in stream if line.startswith(b"data: "))

    def await_counts(self, run):
        return counts(self.await_end(run))

    def await_end(self, number, kind="runs"):
        *_, last = self.events(number, kind)
        assert last["status"] in OVER, last
        check(last, "Run" if kind == "runs" else "Batch")
        return last
