import time
from typing import Callable, TypeVar

# Only a hang should ever reach this, even on a busy machine.
PATIENCE_SECONDS = 60

Value = TypeVar("Value")


def wait_until(condition: Callable[[], Value], what: str) -> Value:
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
