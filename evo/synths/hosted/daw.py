"""All that touches DawDreamer. It runs in a host, and never beside numba: their two LLVMs can crash each other."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import dawdreamer
import numpy as np

from evo.errors import UserError
from evo.names import printable
from evo.notes import note_hertz
from evo.synths.hosted import analog, presets
from evo.synths.hosted.installed import usual_folders
from evo.synths.hosted.messages import RATE, Exposed, Phrase, Preset
from evo.synths.instrument import Instrument, Plugin
from evo.synths.synth import Audio

BLOCK = 512  # samples
LEAD_IN = 0.1  # seconds in which parameters glide to their values, before the first note
SWEEP = 256  # places at which a parameter's text is read
_CONTROLLER = re.compile(r"MIDI CC \d+\|\d+|MIDI Ch\.? ?\d+ (CC ?\d+|Pitch ?bend|Aftertouch)", re.IGNORECASE)


def _rendered(engine: Any, samples: int) -> Audio:
    engine.render((samples + 0.5) / RATE)
    audio: Audio = engine.get_audio()
    return audio


class Analog:
    def __init__(self, _: Instrument) -> None:
        self._engine = dawdreamer.RenderEngine(RATE, 4 * BLOCK)
        self._voice = self._engine.make_faust_processor("voice")
        self._voice.set_dsp_string(analog.source(hosted=True))
        self._voice.compile()
        self._places = {each["label"]: each["index"] for each in self._voice.get_parameters_description()}
        self._engine.load_graph([(self._voice, [])])

    def render(self, patch: Sequence[int], phrase: Phrase, samples: int, _bpm: float) -> Audio:
        """It has one voice, so the phrase is one note."""
        settings: dict[str, float] = {
            knob.name: value / (1 if knob.choice else knob.maximum)
            for knob, value in zip(analog.KNOBS, patch, strict=True)
        }
        ((_, note),) = phrase
        settings |= {"freq": note_hertz(note.key), "gain": note.velocity / 127, "hold": note.hold * RATE}
        for name, value in settings.items():
            self._voice.set_parameter(self._places[name], float(value))
        return _rendered(self._engine, samples)


class Hosted:
    def __init__(self, instrument: Instrument) -> None:
        assert instrument.plugin
        self._instrument, self._plugin = instrument, instrument.plugin
        self._engine = dawdreamer.RenderEngine(RATE, BLOCK)
        try:
            self._synth = self._engine.make_plugin_processor("synth", self._plugin.uri or self._plugin.path)
        except RuntimeError:
            # JUCE finds an LV2 by its URI, in folders of its own choosing, whatever LV2_PATH says.
            place = f", and be in a usual folder such as {usual_folders('LV2')[0]}" if self._plugin.uri else ""
            raise UserError(
                f"{self._plugin} cannot be loaded. It must be built for this system and this processor{place}."
            ) from None
        if instrument.preset:
            self._take(self._plugin, instrument.preset)
        self.reload()
        self._places = self._named()
        if missing := [knob.name for knob in instrument.knobs if knob.name not in self._places]:
            raise UserError(f"{self._plugin} has no parameter {missing[0]!r}. Install the version that had it.")

    def _state(self) -> bytes:
        return bytes(self._synth.__getstate__()["plugin_state"])

    def _take(self, plugin: Plugin, preset: bytes) -> None:
        """Not by `load_state`, which opens the plug-in's window."""
        refused = UserError(f"{plugin.name} does not take that preset. Choose one that its {plugin.format} form saved.")
        if plugin.format in ("LV2", "AU"):
            whole = self._engine.__getstate__()
            (saved,) = whole["processors"]
            saved["state"]["plugin_state"], saved["automation"] = preset, {}
            self._engine = dawdreamer.RenderEngine.__new__(dawdreamer.RenderEngine)
            self._engine.__setstate__(whole)
            self._synth = self._engine.get_processor("synth")
            return
        if plugin.format == "VST2" and presets.vst2_id(preset) != presets.vst2_id(self._state()):
            raise refused
        # By a bare name: on Windows, DawDreamer does not find a path that is not ASCII, as a user's folder may be.
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            (path := Path("the.vstpreset")).write_bytes(preset)
            load = self._synth.load_preset if plugin.format == "VST2" else self._synth.load_vst3_preset
            try:
                if not load(str(path)):
                    raise refused
            except RuntimeError:
                raise refused from None

    def _named(self) -> dict[str, int]:
        """Namesakes are numbered. What stands for a MIDI controller is left out."""
        places, seen = {}, Counter[str]()
        for place in range(self._synth.get_plugin_parameter_size()):
            name = printable(self._synth.get_parameter_name(place).strip()) or "Unnamed"
            if not _CONTROLLER.fullmatch(name):
                seen[name] += 1
                places[name if seen[name] == 1 else f"{name} ({seen[name]})"] = place
        return places

    def reload(self) -> None:
        self._engine.load_graph([(self._synth, [])])

    def exposed(self) -> list[Exposed]:
        described = self._synth.get_parameters_description()
        return [
            Exposed(name, self._synth.get_parameter(place), described[place]["numSteps"])
            for name, place in self._places.items()
        ]

    def texts(self, name: str) -> list[str]:
        """What a parameter shows, from one end to the other."""
        place, texts = self._places[name], []
        before = self._synth.get_parameter(place)
        for share in np.linspace(0, 1, SWEEP + 1).tolist():
            self._synth.set_parameter(place, share)
            texts.append(self._synth.get_parameter_text(place))
        self._synth.set_parameter(place, before)
        return texts

    def render(self, patch: Sequence[int], phrase: Phrase, samples: int, bpm: float = 120) -> Audio:
        self._engine.set_bpm(bpm)
        for knob, value in zip(self._instrument.knobs, patch, strict=True):
            self._synth.set_parameter(self._places[knob.name], value / knob.maximum)
        lead = round(LEAD_IN * RATE / BLOCK) * BLOCK
        self._synth.clear_midi()
        for time, note in phrase:
            if 0 <= (key := note.key + self._instrument.transpose) <= 127:
                self._synth.add_midi_note(key, note.velocity, time + (lead + 0.5) / RATE, max(note.hold, 1e-3))
        lead += self._synth.get_latency_samples()
        return _rendered(self._engine, lead + samples)[:2, lead:]

    def preset(self, patch: Sequence[int], title: str) -> Preset:
        self.render(patch, (), BLOCK)  # values reach a plug-in's state only by way of its audio thread
        values = [exposed.value for exposed in self.exposed()]
        return presets.from_state(self._plugin, self._state(), values, title)


def mixed(stems: Sequence[Audio]) -> Audio:
    """Of stereo stems of one length."""
    engine = dawdreamer.RenderEngine(RATE, 8 * BLOCK)
    names = [f"stem {number}" for number in range(len(stems))]
    graph: list[Any] = [(engine.make_playback_processor(*each), []) for each in zip(names, stems, strict=True)]
    engine.load_graph([*graph, (engine.make_add_processor("mix", [1.0] * len(stems)), names)])
    return _rendered(engine, stems[0].shape[1])
