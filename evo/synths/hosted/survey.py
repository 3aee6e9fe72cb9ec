"""Getting to know a plug-in by playing it: how to make it repeat itself, what to search, and whether it is in tune."""

import sys
import timeit
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import median
from typing import TypeVar

import numpy as np

from evo.errors import UserError
from evo.sound.pitch import find_pitch
from evo.synths.hosted import pool, roles
from evo.synths.hosted.messages import RATE, Exposed
from evo.synths.hosted.profile import Profile
from evo.synths.instrument import CONTINUOUS, Cure, Instrument, Plugin
from evo.synths.synth import Audio, Note

NOTE, SAMPLES = Note(60, 80, 1.2), round(1.5 * RATE)  # it ends while long releases still ring
TRIALS = 12  # patches on which all is tried
FAINTEST = 1e-4
SAME = 0.002  # the distance under which two sounds count as one
SWEEP = 48  # places at which a parameter is heard, if its text shows no steps
CURES: tuple[Cure, ...] = ("reuse", "reload", "fork", "fresh")  # the cheapest first

Setting = Mapping[str, float]
"""A patch by names and shares, which outlasts a change to the table."""
Item = TypeVar("Item")
Result = TypeVar("Result")


def distance(first: Audio | None, second: Audio | None) -> float:
    """Between magnitude spectrograms, over the larger of their norms. A failure is far from everything."""
    if first is None or second is None:
        return 1
    one, other = (
        abs(np.fft.rfft(audio[: len(audio) // 1024 * 1024].reshape(-1, 1024) * np.hanning(1024)))
        for audio in (first, second)
    )
    gap, *sizes = (float(np.sqrt(np.sum(each**2))) for each in (one - other, one, other))
    return gap / max(*sizes, FAINTEST)


def _sounds(audio: Audio | None) -> bool:
    return audio is not None and float(np.ptp(audio)) > 2 * FAINTEST


class Survey:
    """`run` it, and then take its `profile` and `reasons`."""

    def __init__(self, plugin: Plugin, exposed: Sequence[Exposed], jobs: int, tell: Callable[[str], None]) -> None:
        self._plugin, self._exposed, self._jobs, self._tell = plugin, exposed, jobs, tell
        self.profile, self.reasons = Profile(), dict[str, str]()
        self._rng = np.random.default_rng(0)
        self._own = {each.name: each.value for each in exposed}
        self._trials: list[Setting] = []
        for each in exposed:
            self._set_role(each.name, *roles.by_name(each.name))
        self._rebuild()

    def _set_role(self, name: str, role: object, reason: str) -> None:
        self.profile.parameters[name] = role
        if reason:
            self.reasons[name] = reason

    def _rebuild(self) -> None:
        """The instrument that is played has every parameter continuous, so that its hosts can be kept."""
        kept = {name: "ignore" if roles.by_name(name)[0] == "ignore" else "keep" for name in self._own}
        plain = Profile(self.profile.cure, pace=self.profile.pace, parameters=kept)
        self._instrument = plain.instrument(self._plugin, self._exposed)

    @property
    def _searched(self) -> list[str]:
        return [name for name, role in self.profile.parameters.items() if role == "search"]

    def _each(self, doing: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        threads, results = ThreadPoolExecutor(self._jobs), list[Result]()
        try:
            for result in threads.map(work, items):
                results.append(result)
                self._tell(f"Getting to know {self._plugin.name}: {doing}, {len(results)} of {len(items)}")
        finally:
            threads.shutdown(cancel_futures=True)
        return results

    def _play(self, setting: Setting, instrument: Instrument | None = None) -> Audio | None:
        instrument = instrument or self._instrument
        patch = [round(setting.get(knob.name, self._own[knob.name]) * CONTINUOUS) for knob in instrument.knobs]
        try:
            return pool.render(instrument, patch, [(0, NOTE)], RATE, SAMPLES, final=False)
        except pool.PatchError:
            return None

    def _read_steps(self) -> None:
        for each in self._exposed:
            if self.profile.parameters[each.name] != "ignore":
                declared = each.steps * (2 <= each.steps <= roles.MOST_STEPS)
                if steps := declared or roles.steps_in(pool.ask(self._instrument, "texts", each.name)):
                    self.profile.steps[each.name] = steps

    def _on_a_step(self, name: str, share: float) -> float:
        top: int = self.profile.steps.get(name, CONTINUOUS + 1) - 1
        return min(int(share * (top + 1)), top) / top

    def _measure_pace(self) -> None:
        """From here on, a hang is soon noticed."""
        seconds = min(timeit.repeat(lambda: self._play({}), number=1, repeat=3))
        self.profile.pace = float(f"{max(seconds * RATE / SAMPLES, 0.002):.1g}")
        self._rebuild()

    def _random(self, count: int) -> list[Setting]:
        """From those that are a little changed to those that are wholly random."""
        return [
            {name: self._on_a_step(name, self._rng.random()) for name in self._searched if self._rng.random() < share}
            for share in np.linspace(0.3, 1.3, count)
        ]

    def _sounding(self, settings: list[Setting]) -> list[Setting]:
        heard = self._each("trying patches", self._play, settings)
        return [setting for setting, audio in zip(settings, heard, strict=True) if _sounds(audio)]

    def _pin_spoilers(self) -> None:
        def spoils(name: str) -> bool:
            others = {self._on_a_step(name, share) for share in (0.1, 0.35, 0.65, 0.9)}
            others = {share for share in others if abs(share - self._own[name]) > 0.01}
            return not any(_sounds(self._play({name: share})) for share in others)

        for name, spoiling in zip(
            names := self._searched, self._each("looking for faults", spoils, names), strict=True
        ):
            if spoiling:
                self._set_role(name, "keep", "crashes or silences it")

    def _find_trials(self) -> None:
        plain, found = self._sounding([{}]), self._sounding(self._random(TRIALS))
        if plain and len(found) < 0.6 * TRIALS:
            self._pin_spoilers()
            found = self._sounding(self._random(2 * TRIALS))
        self._trials = [*plain, *found][:TRIALS]
        if not self._trials:
            raise UserError(f"{self._plugin.name} makes no sound when it is given a note. Choose an instrument.")

    def _repeats(self, cure: Cure) -> bool:
        """Whether each patch sounds the same in two new processes that play them in opposite orders."""
        instrument, order = replace(self._instrument, cure=cure), self._trials * (1 + (len(self._trials) < 3))
        pool.release(self._plugin)
        forwards = [self._play(setting, instrument) for setting in order]
        pool.release(self._plugin)
        pairs = zip(reversed(order), reversed(forwards), strict=True)
        return all(map(_sounds, forwards)) and all(
            distance(self._play(each, instrument), was) < SAME for each, was in pairs
        )

    def _find_cure(self) -> None:
        self._tell(f"Getting to know {self._plugin.name}: whether it repeats itself")
        cures = [cure for cure in CURES if cure != "fork" or sys.platform == "linux"]
        self.profile.cure = next(filter(self._repeats, cures), "none")
        self._rebuild()
        self._measure_pace()

    def _sweep(self, name: str, setting: Setting) -> int:
        """Its steps, by ear."""
        sounds = (self._play({**setting, name: place / SWEEP}) for place in range(SWEEP + 1))
        return roles.steps_in([None if audio is None else hash(audio.tobytes()) for audio in sounds])

    def _is_flat(self, name: str, setting: Setting) -> bool:
        """Whether small turns change nothing, as between the steps of a switch."""
        pairs = ([self._play({**setting, name: share + turn}) for turn in (0, 0.015)] for share in (0.03, 0.955))
        return all(first is not None and second is not None and (first == second).all() for first, second in pairs)

    def _listen_to_parameters(self) -> None:
        """Many are heard only while another is up, so each is tried in several patches."""
        settings = self._trials[::-1]
        sounds = self._each("trying patches", self._play, settings)

        def heard_in(name: str) -> Setting | None:
            for setting, audio in zip(settings, sounds, strict=True):
                far = self._on_a_step(name, (setting.get(name, self._own[name]) + 0.5) % 1)
                if distance(self._play({**setting, name: far}), audio) > SAME:
                    return setting
            return None

        def listen(name: str) -> None:
            if (setting := heard_in(name)) is None:
                if self.profile.parameters[name] == "search":
                    self._set_role(name, "ignore", "changes nothing that could be heard")
            elif (
                name not in self.profile.steps
                and self._is_flat(name, setting)
                and (steps := self._sweep(name, setting))
            ):
                self.profile.steps[name] = steps

        self._each("parameter", listen, self._searched + self._octave_knobs)

    @property
    def _octave_knobs(self) -> list[str]:
        return [name for name in self._own if roles.OCTAVE.fullmatch(roles.words(name))]

    def _octaves_off(self, changes: Setting) -> int | None:
        """By a vote, since a patch may have a sub-oscillator, or no pitch at all."""

        def semitones(setting: Setting) -> int | None:
            audio = self._play({**setting, **changes})
            pitch = find_pitch(audio, RATE) if audio is not None and _sounds(audio) else None
            return pitch.note - NOTE.key if pitch and pitch.pitched else None

        found = [each for each in self._each("its pitch", semitones, self._trials) if each is not None]
        votes = Counter(each // 12 for each in found if each % 12 == 0)
        return max(votes, key=lambda octaves: (votes[octaves], -abs(octaves)), default=None)

    def _shares_near(self, name: str) -> Iterable[float]:
        shares = np.linspace(0, 1, self.profile.steps.get(name, 9)).round(4).tolist()
        return sorted(shares, key=lambda share: abs(share - self._own[name]))[1:]

    def _tune(self) -> None:
        """By the plug-in's own control if it has one, so that the patch is in tune in a DAW too."""
        if not (octaves := self._octaves_off({})):
            return
        way = f"{abs(octaves)} octave{'s' * (abs(octaves) > 1)} {'high' if octaves > 0 else 'low'}"
        for name in self._octave_knobs:
            for share in self._shares_near(name):
                if self._octaves_off({name: share}) == 0:
                    self._set_role(name, share, f"in tune; as it comes, it sounds {way}")
                    return
        self.profile.transpose = -12 * max(min(octaves, 4), -4)

    def run(self) -> None:
        self._read_steps()
        self._measure_pace()
        self._find_trials()
        self._find_cure()
        self._listen_to_parameters()
        self._tune()
        heard = self._each("its level", self._play, self._trials)
        peaks = [float(abs(audio).max()) for audio in heard if audio is not None]
        self.profile.peak = float(f"{max(median(peaks or [1]), FAINTEST):.2g}")
        self.profile.steps = {name: self.profile.steps[name] for name in self._own if name in self.profile.steps}
