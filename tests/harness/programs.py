import os
import signal
from pathlib import Path
from typing import Any, Mapping, Optional

from .process import Process


class Programs:
    """Starts the programs in $FEEDD_TEST_PROGRAMS with one configuration file, and keeps track of them."""

    def __init__(self, folder: Path, config: Path):
        self.folder = folder
        self.config = config
        self.processes: list[Process] = []
        self.consumers: list[Process] = []

    def start(self, program: str, *arguments: object, env: Optional[Mapping[str, Optional[str]]] = None,
              cwd: Optional[Path] = None, **streams: Any) -> Process:
        """In `env`, None removes a variable."""
        variables: dict[str, Optional[str]] = {**os.environ, "FEEDD_CONFIG": str(self.config), **(env or {})}
        environment = {name: value for name, value in variables.items() if value is not None}
        command: list[Any] = [Path(os.environ["FEEDD_TEST_PROGRAMS"], program), *map(str, arguments)]
        self.processes.append(Process(command, cwd or self.folder, environment, **streams))
        return self.processes[-1]

    def producer(self, *arguments: object, status: int = 0, **options: Any) -> Process:
        return self.start("feedd-producer", *arguments, **options).expect(status)

    def consumer(self, *arguments: object, status: int = 0, **options: Any) -> Process:
        return self.start("feedd-consumer", *arguments, **options).expect(status)

    def ctl(self, *arguments: object, status: int = 0, **options: Any) -> Process:
        return self.start("feeddctl", *arguments, **options).expect(status)

    def start_consumers(self, count: int = 2) -> None:
        while len(self.consumers) < count:
            self.consumers.append(self.start("feedd-consumer"))

    def stop_consumers(self) -> None:
        for consumer in self.consumers:
            consumer.signal(signal.SIGTERM)
        while self.consumers:
            self.consumers.pop().expect(0)

    def close(self) -> None:
        """The consumers must stop cleanly. Any other program that still runs is killed."""
        try:
            self.stop_consumers()
        finally:
            for process in self.processes:
                process.kill()
