"""Following Live's transport, tempo, metre and scale, as its devices report them."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bridge.max.wire import STAMPS, Hello
from bridge.midi.messages import BEAT, Timeline
from evo.errors import UserError
from evo.melody.keys import MODES, Key, parse_key

if TYPE_CHECKING:
    from bridge.stage import Stage

OLDEST = 5000  # milliseconds; a stamp that seems older is from a clock that has been set
_MODES = {sum(1 << step for step in set(scale)): mode for mode, (scale, _) in MODES.items()}


def _timeline(hello: Hello) -> Timeline:
    """The device stamps its reading, so it does not matter how long that waited to be heard."""
    age = (time.time() * 1000 - hello.stamp) % STAMPS
    return Timeline(time.perf_counter() - (age / 1000 if age < OLDEST else 0), hello.beats * BEAT, hello.bpm)


class Leader:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self.resting = False  # after `stop`, until `play` or until Live stops too
        self._metre, self._scale = "", (0, 0)

    def follow(self, hello: Hello, others: Sequence[Hello]) -> None:
        """Metre and key are taken when Live's change, so that a command can still choose others."""
        metre, scale = f"{hello.count}/{hello.unit}", next(((it.root, it.scale) for it in others if it.scale), (0, 0))
        if metre != self._metre and metre != self._stage.music.metre:
            self._order("metre", metre)
        if scale != self._scale and scale[1]:
            self._take_key(*scale)
        self._metre, self._scale = metre, scale
        self.resting &= hello.playing
        if self._stage.config.midi.sync == "internal":
            self._keep_time(hello)

    def _order(self, command: str, value: str) -> None:
        def reply(result: str | UserError) -> None:
            outcome = f"cannot be followed: {result}" if isinstance(result, UserError) else f"is {value}."
            self._stage.notice(f"Live's {command} {outcome}")

        self._stage.queue.put([command, value], reply)

    def _take_key(self, root: int, scale: int) -> None:
        ours = parse_key(self._stage.music.key)
        if not (mode := _MODES.get(scale)):
            self._stage.notice(f"Live's scale is none of Ecotone's modes, so the key stays {ours}.")
        elif (root, mode) != (ours.tonic, ours.mode):
            self._order("key", str(Key(Key.on(root, Key(mode=mode).minor).root, mode)))

    def _keep_time(self, hello: Hello) -> None:
        stage = self._stage
        if (bpm := round(hello.bpm, 2)) != stage.desk.bpm:
            stage.adjust(bpm=bpm)
            stage.player.set_tempo(bpm)
        if hello.playing and not self.resting:
            stage.player.follow(_timeline(hello))
        elif stage.player.playing:
            stage.player.stop()
