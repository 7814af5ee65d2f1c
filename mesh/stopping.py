"""Ending a process that was told to stop, when a thread or a paused service holds it up."""

import os
import threading
from collections.abc import Callable


def exit_within(seconds: float, status: int, last_words: Callable[[], object]) -> None:
    """End the process after this long, unless it has ended by itself.

    Python cannot interrupt a thread. Leaving one behind is as safe as a crash: every write is
    repeatable, and the leases of a dead process are free.
    """

    def leave() -> None:
        try:
            last_words()
        finally:
            os._exit(status)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()
