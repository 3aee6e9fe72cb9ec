"""Patches and loops to come back to, and the morph between two."""

from typing import TYPE_CHECKING

from msgspec import structs

from bridge.state import MOST_PINS, Patch, Pin
from evo.errors import UserError
from evo.synths.synth import between

if TYPE_CHECKING:
    from bridge.stage import Stage


class Pins:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self.shares: dict[int, float] = {}  # where each lane's morph was left

    def _pin(self, number: int) -> Pin:
        if number not in (pins := self._stage.music.pins):
            raise UserError(
                f"there is no pin {number}. "
                + (f"Choose from {', '.join(map(str, sorted(pins)))}." if pins else "'pin' makes one.")
            )
        return pins[number]

    def of_lane(self, lane: int) -> Pin:
        return Pin(lane, self._stage.patches.present(lane), self._stage.music.lane(lane).melody)

    def _without(self, number: int) -> dict[int, Pin]:
        return {other: pin for other, pin in self._stage.music.pins.items() if other != number}

    def pin(self, lane: int, number: int | None = None) -> str:
        music, pin = self._stage.music, self.of_lane(lane)
        if not (pin.patch or pin.melody):
            raise UserError(f"lane {lane} has nothing to pin. 'load' a sound, or 'compose'.")
        if not (number := number or min(set(range(1, MOST_PINS + 1)) - set(music.pins), default=None)):
            raise UserError(f"all {MOST_PINS} pins are in use. 'unpin' one, or give the number of one to replace.")
        self._stage.change(f"pin {number}", structs.replace(music, pins=self._without(number) | {number: pin}))
        same = [f", the same as pin {other}" for other, its in self._without(number).items() if its == pin][:1]
        return f"Pin {number}: {' and '.join(part.name for part in (pin.patch, pin.melody) if part)}" + "".join(same)

    def unpin(self, number: int) -> None:
        self._pin(number)
        self._stage.change(f"unpin {number}", structs.replace(self._stage.music, pins=self._without(number)))

    async def recall(self, number: int) -> str:
        """Its patch is pushed to arrive with its loop."""
        stage, pin = self._stage, self._pin(number)
        parts = {"patch": pin.patch, "melody": pin.melody}
        kept = {name: part for name, part in parts.items() if part}
        step = stage.edit(pin.lane, f"recall {number}", gesture=False, **kept)
        if pin.patch and stage.config.lane(pin.lane).patches:
            return await stage.links.push(pin.lane, stage.desk.quantum, step)
        return ""

    def ends(self, lane: int) -> tuple[int, ...]:
        return tuple(number for number, pin in self._stage.music.pins.items() if pin.lane == lane and pin.patch)[-2:]

    def morph(self, lane: int, share: float, *numbers: int) -> str:
        """Between the lane's last two pinned patches, unless two are named."""
        numbers = numbers or self.ends(lane)
        patches = [patch for number in numbers if (patch := self._pin(number).patch)]
        if len(patches) != 2:
            raise UserError(
                f"a morph needs two pins with patches. 'pin' two in lane {lane}, or name them: 'morph 0.5 1 2'."
            )
        first, second = (self._stage.synths[patch.synth] for patch in patches)
        if first != second:
            apart = "two synths" if first.name != second.name else f"two presets or profiles of {first.name}"
            raise UserError(f"pins {numbers[0]} and {numbers[1]} are of {apart}. A morph needs two of one.")
        values = tuple(between(first.parameters, patches[0].values, patches[1].values, share))
        self.shares[lane] = share
        name = f"{numbers[0]}>{numbers[1]} {share:.0%}"
        return self._stage.patches.choose(lane, "morph", Patch(name, values, synth=first.key), gliding=True)
