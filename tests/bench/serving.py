"""`feedd-producer --serve` on a free loopback port."""
import os
import re
import secrets
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import BinaryIO, Iterator, Optional

TOKEN = secrets.token_hex()


@dataclass(frozen=True)
class Service:
    pid: int
    port: int

    def call(self, method: str, path: str, body: Optional[BinaryIO] = None) -> HTTPResponse:
        connection = HTTPConnection("127.0.0.1", self.port, blocksize=1 << 20)
        connection.request(method, path, body, {"Authorization": f"Bearer {TOKEN}", "Connection": "close"})
        response = connection.getresponse()
        if response.status >= 300:
            sys.exit(f"{path} answers with {response.status}: {response.read()!r}")
        return response


@contextmanager
def serving(config: Path) -> Iterator[Service]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as state, subprocess.Popen(
            ["feedd-producer", f"--config={config}", "--serve", "--listen=127.0.0.1:0"], stderr=subprocess.PIPE,
            text=True, env={**os.environ, "FEEDD_API_TOKEN": TOKEN, "STATE_DIRECTORY": state}) as process:
        try:
            line = process.stderr.readline() if process.stderr else ""
            if not (port := re.search(r"listening on .*:(\d+)$", line)):
                sys.exit(f"the service did not start: {line}")
            # Its log must not fill the pipe.
            threading.Thread(target=list, args=(process.stderr,), daemon=True).start()
            yield Service(process.pid, int(port[1]))
        finally:
            process.terminate()
            process.wait()
