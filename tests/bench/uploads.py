"""`feedd-producer --serve` on a free loopback port, and uploads to it."""
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Iterator


@dataclass(frozen=True)
class Service:
    port: int
    token: str

    def upload(self, target: str, feed: Path) -> dict[str, Any]:
        """To resources/NAME or groups/NAME. Returns the summary of the run or batch once it has ended."""
        headers = {"Authorization": f"Bearer {self.token}"}
        with closing(HTTPConnection("127.0.0.1", self.port, blocksize=1 << 20)) as http, feed.open("rb") as body:
            http.request("POST", f"/api/{target}/runs", body, {**headers, "Content-Length": str(feed.stat().st_size)})
            answer = json.load(response := http.getresponse())
            if response.status != 202:
                sys.exit(f"the upload to {target} was refused: {answer}")
            path = f"batches/{answer['batch']}" if "runs" in answer else f"runs/{answer['run']}"
            http.request("GET", f"/api/{path}/events", headers=headers)
            events = [line.removeprefix(b"data: ") for line in http.getresponse() if line.startswith(b"data: ")]
        return dict(json.loads(events[-1]))


@contextmanager
def serving(config: Path) -> Iterator[Service]:
    token = secrets.token_hex()
    with tempfile.TemporaryDirectory() as state, (log := Path(state, "log")).open("w") as errors:
        process = subprocess.Popen(["feedd-producer", f"--config={config}", "--serve", "--listen=127.0.0.1:0"],
                                   env={**os.environ, "FEEDD_API_TOKEN": token, "STATE_DIRECTORY": state},
                                   stderr=errors)
        try:
            while not (listening := re.search(r"listening on http://[\d.]+:(\d+)", log.read_text())):
                if process.poll() is not None:
                    sys.exit(f"the service did not start: {log.read_text()}")
                time.sleep(0.02)
            yield Service(int(listening[1]), token)
        finally:
            process.terminate()
            process.wait()
