import time

# Only a hang should ever reach this, even on a busy machine.
PATIENCE_SECONDS = 60


def wait_until(condition, what):
    """Return the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value
