"""Do something now and then, such as saying how far a long job is."""

import time


class Throttle:
    """Is due when more than `seconds` have passed since it was made, or was last due."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._since = seconds, time.monotonic()

    def is_due(self) -> bool:
        if is_due := time.monotonic() - self._since > self._seconds:
            self._since = time.monotonic()
        return is_due
