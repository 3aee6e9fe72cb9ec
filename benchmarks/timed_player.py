"""The player, noting the time after each message has been handed to the driver. timing.py starts it."""

import os
import pickle
import struct
import time
from collections import deque
from pathlib import Path
from unittest.mock import Mock

from bridge.midi import engine
from bridge.midi.messages import Heard
from bridge.midi.patchbay import Patchbay
from bridge.midi.ports import Output

RECORD = struct.Struct("dB")  # a time and a status byte
FOLDER = Path(os.environ.get("TIMING_FOLDER", ""))


def main() -> None:
    send, poll, sent = Output.send, Patchbay.poll, (FOLDER / "sent").open("wb")
    clock = FOLDER / "clock"  # messages to be heard, each at its time, since JACK would round them to its period
    coming = deque(pickle.loads(clock.read_bytes()) if clock.exists() else ())

    def timed_send(output: Output, message: bytes) -> None:
        send(output, message)
        sent.write(RECORD.pack(time.perf_counter(), message[0]))

    def poll_with_clock(bay: Patchbay, now: float) -> list[Heard]:
        heard = poll(bay, now)
        while coming and coming[0].time <= now:
            heard.append(coming.popleft())
        return heard

    def close(bay: Patchbay, usual=Patchbay.close) -> None:
        sent.flush()
        usual(bay)

    Output.send, Patchbay.poll, Patchbay.close = timed_send, poll_with_clock, close
    if not os.environ.get("TIMING_REALTIME"):
        os.sched_setscheduler = Mock(side_effect=PermissionError)  # as for a user who may not ask for it
    engine.main()


if __name__ == "__main__":
    main()
