"""Which threads come first, as far as the system lets us say. On Windows, a whole process is started so."""

import os
import sys
from contextlib import suppress


def hurry() -> None:
    """For a thread with deadlines."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))


def give_way() -> None:
    """To the player, the DAW and the screen. Threads started later inherit it."""
    if sys.platform != "win32":
        os.nice(19)
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
