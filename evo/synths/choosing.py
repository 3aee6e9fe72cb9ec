"""From what a user calls a synth to an instrument that can be searched."""

from collections.abc import Callable
from pathlib import Path

from evo.errors import UserError
from evo.jit import CORES
from evo.names import counted, unused
from evo.sound.settings import BUILT_IN
from evo.synths.dx7 import sysex
from evo.synths.hosted import consent, pool, presets, profile
from evo.synths.hosted.analog import ANALOG
from evo.synths.hosted.messages import Exposed
from evo.synths.hosted.survey import Survey
from evo.synths.instrument import DX7, PRESET_SUFFIXES, Choice, Instrument, Plugin

MANY = 60  # parameters

Tell = Callable[[str], None]


def _exposed(plugin: Plugin, preset: bytes) -> list[Exposed]:
    try:
        return list(pool.ask(Instrument(plugin, preset=preset), "exposed", keep=False))
    except pool.PatchError:
        raise UserError(f"{plugin.name} crashes or hangs when asked for its parameters. Choose another.") from None


def _first_voice(bank: Path) -> Choice:
    voices = sysex.read(bank).voices
    which = f"Starting from {voices[0].name!r}, the first of the {len(voices):,} voices in {bank}"
    return Choice(DX7, tuple(voices[0].patch.tolist()), (which,) * (len(voices) > 1))


def _dexed(plugin: Plugin, exposed: list[Exposed], from_preset: bool) -> Choice:
    shares = {each.name: each.value for each in exposed}
    start = tuple(round(shares[parameter.name] * parameter.maximum) for parameter in DX7.parameters)
    remark = f"{plugin.name} has the DX7's parameters, so the much faster DX7 engine searches for it."
    return Choice(DX7, start * from_preset, (remark,), plugin)


def _survey(plugin: Plugin, exposed: list[Exposed], path: Path, jobs: int, progress: Tell) -> None:
    survey = Survey(plugin, exposed, jobs, progress)
    try:
        survey.run()
    except pool.PatchError:
        raise UserError(f"{plugin.name} crashes or hangs when its parameters are moved. Choose another.") from None
    finally:
        pool.release(plugin)
    if path.exists():
        path.rename(unused(path.parent, path.stem, ".old"))
    profile.write(path, plugin, survey.profile, survey.reasons)


def _remarks(instrument: Instrument, path: Path) -> tuple[str, ...]:
    assert instrument.plugin
    if not (searched := sum(knob.low < knob.high for knob in instrument.knobs)):
        raise UserError(f"{instrument.name} has no parameter to search; {path} says why. Choose another.")
    remarks = [
        f"{instrument.name} ({instrument.plugin.format}): {counted(searched, 'parameter')} to search, as in {path}"
    ]
    if searched > MANY:
        remarks.append('So many are slow to search. Start from a preset, and set some to "keep" there.')
    if instrument.cure == "none":
        remarks.append("It never plays a patch quite the same twice. The finalists are scored on fresh instances.")
    if shift := instrument.transpose:
        way = f"{abs(shift)} semitones {'up' if shift > 0 else 'down'}"
        remarks.append(f"It sounds in another octave, so Ecotone plays it {way}. In a DAW, transpose its track {way}.")
    return tuple(remarks)


def choose(
    asked: str | Plugin,
    preset: Path | None = None,
    jobs: int | None = None,
    *,
    again: bool = False,
    anywhere: bool = True,
    progress: Tell = lambda _: None,
) -> Choice:
    """The first time, or `again`, a plug-in is surveyed."""
    from_bank = bool(preset and preset.suffix.lower() == ".syx")
    name = asked if isinstance(asked, str) else asked.format
    if name.lower() == "dx7":
        if preset and not from_bank and preset.suffix.lower() in PRESET_SUFFIXES:
            raise UserError(f"{preset} is a plug-in's preset. Name its synth too.")
        return _first_voice(preset) if preset else Choice(DX7)
    if name.lower() in BUILT_IN or asked == ANALOG.plugin:
        if preset:
            raise UserError("analog takes no preset. Carry on from one of its runs instead.")
        return Choice(ANALOG)
    plugin = (
        consent.named(asked, preset, anywhere=anywhere)
        if isinstance(asked, str)
        else consent.cleared(Instrument(asked))
    )
    exposed, path = _exposed(plugin, b""), profile.path_of(plugin)
    is_dexed = DX7.index.keys() <= {each.name for each in exposed}
    state = presets.read(preset, plugin) if preset and not (is_dexed and from_bank) else b""
    consent.Need(plugin, state).allow()
    as_loaded = _exposed(plugin, state) if state else exposed
    if is_dexed:
        choice = _dexed(plugin, as_loaded, bool(preset))
        if preset and from_bank:
            first = _first_voice(preset)
            return choice._replace(start=first.start, remarks=choice.remarks + first.remarks)
        return choice
    if again or not path.exists():
        _survey(plugin, exposed, path, jobs or CORES, progress)
    instrument = profile.read(path, exposed).instrument(plugin, as_loaded, state)
    unchanged = (f"{preset} changed none of its parameters.",) * bool(preset and as_loaded == exposed)
    return Choice(instrument, instrument.defaults * bool(preset), _remarks(instrument, path) + unchanged, plugin)
