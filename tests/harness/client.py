import json
import re
from http.client import HTTPConnection, HTTPResponse
from typing import Any, BinaryIO, Iterator, Optional, Self

from .programs import Programs
from .waiting import PATIENCE_SECONDS

TOKEN = "a-token-for-tests"
UPLOAD_BLOCK_BYTES = 1 << 20


class ServiceClient:
    """Starts `feedd-producer --serve` on a free loopback port, which it keeps through restarts, and calls it."""

    def __init__(self, programs: Programs, *arguments: str, env: Optional[dict[str, Optional[str]]] = None):
        self.programs, self.arguments, self.port = programs, arguments, 0
        self.folder = programs.folder / "state"
        self.env = {"FEEDD_API_TOKEN": TOKEN, "STATE_DIRECTORY": str(self.folder)} | (env or {})
        self.start()

    def start(self) -> None:
        self.process = self.programs.start("feedd-producer", "--serve", f"--listen=127.0.0.1:{self.port}",
                                           *self.arguments, env=self.env)
        self.process.await_log("listening on")
        self.port = int(re.findall(r"listening on http://[\d.]+:(\d+)", self.process.stderr)[0])
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure and self.process.running:
            self.process.stop()

    def open(self, method: str, path: str, body: str | bytes | BinaryIO | None = None,
             headers: Optional[dict[str, str]] = None, token: Optional[str] = TOKEN) -> HTTPResponse:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS, blocksize=UPLOAD_BLOCK_BYTES)
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request(method, path, body.encode() if isinstance(body, str) else body,
                           {"Connection": "close", **bearer, **(headers or {})})
        return connection.getresponse()

    def start_import(self, target: str, feed: BinaryIO) -> str:
        """Upload to "resources/NAME" or "groups/NAME", and return the path of the new run or batch."""
        with self.open("POST", f"/api/{target}/runs", feed) as response:
            assert response.status == 202, response.read()
            return str(response.headers["Location"])

    def events_of(self, path: str) -> Iterator[dict[str, Any]]:
        """The summaries of the run or batch at `path`, until it ends."""
        with self.open("GET", f"{path}/events") as stream:
            assert stream.status == 200
            yield from (json.loads(line[len("data: "):]) for line in stream if line.startswith(b"data: "))
