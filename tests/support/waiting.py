import time


def until(condition, seconds=30):
    """Return the first true value of `condition()`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.02)
    return value
