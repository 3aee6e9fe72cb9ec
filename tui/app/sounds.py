"""The screen of sounds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from rich.style import Style
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from bridge.state import Patch
from evo.notes import note_name
from evo.sound.settings import DESCRIPTORS
from evo.sound.settings import Settings as SearchSettings
from evo.synths.instrument import CONTINUOUS
from tui.app import opening
from tui.app.canvas import Canvas, Line, text
from tui.app.colours import DIM, MATCH
from tui.app.dialogs import Picker, Prompt
from tui.app.envelopes import EnvelopesView
from tui.app.map import BEST, TARGET, Chart, MapView
from tui.app.mapped import COMPILING, MappedPage, arrows, facts
from tui.app.operators import OperatorsView
from tui.app.page import action, key
from tui.app.parameters import ParametersView, Settings
from tui.app.picture import PictureView, Sound
from tui.app.trim import Trim

if TYPE_CHECKING:
    from bridge.maps import SoundMap
    from bridge.stage import Stage


def _legend() -> list[Line]:
    scale = [text(" ", Style(bgcolor=colour)) for colour in MATCH]
    return [[text("  far ", DIM), *scale, text(" close", DIM)], [text(f"  {TARGET} target   {BEST} best   1 pin", DIM)]]


class Sounds(MappedPage):
    page, descriptors, prefix, select = "sounds", DESCRIPTORS, "", "select"
    BINDINGS: ClassVar[list[BindingType]] = [
        *arrows("move"),
        action("a", "compare", "A/B", "Play the target and the patch by turns.", show=True),
        action("l", "load", "Load", "Choose a sound to match. Dropping a file on the window does too.", show=True),
        key("b", "breed", "Breed", show=True),
        key("enter", "push", "Push", show=True),
        key("d", "next-patch", "Different", show=True),
        key("k", "pin", "Pin", show=True),
        action("e", "app.focus('parameters')", "Edit", "Go to the parameters, to change or lock them.", show=True),
        action("g", "search", "Search", "Pause the search, or search on.", show=True),
        action("x", "axes", "Axes", "Choose the map's axes.", show=True),
        action("f", "region", "Focus", "Search only around the patch, or the whole map again.", show=True),
        action("r", "record", "Record", "Record a sound to match, or end the recording.", show=True),
        action("c", "trim", "Trim", "Cut the part to match out of the recording.", show=True),
        action("v", "voice", "Voice", "Take the patch from a .syx file, or start from a plug-in's preset.", show=True),
        action("y", "synth", "Synth", "Match with another synth: the DX7, analog or a plug-in.", show=True),
        action("n", "app.do('push bar')", "Push on the bar", "The same, at the next bar line."),
        key("h", "hear", "Hear"),
        key("home", "best", "Best"),
    ]

    def body(self) -> Widget:
        self._map, self._notes = MapView(), Canvas("notes")
        self._target, self._patch = PictureView(), PictureView()
        self._operators, self._envelopes, self._parameters = (
            OperatorsView(),
            EnvelopesView(),
            ParametersView("parameters"),
        )
        pictures, voice = (
            Vertical(self._target, self._patch, id="pictures"),
            Vertical(Vertical(self._operators, self._envelopes, id="operators"), self._parameters, id="voice"),
        )
        self._map.show(Chart(*self.words(SearchSettings.axes), waiting="Starting"))
        return Horizontal(Vertical(self._map, self._notes, id="left"), Vertical(pictures, voice, id="right"), id="body")

    def pinned(self, stage: "Stage") -> Mapping[int, Patch | None]:
        return {number: pin.patch for number, pin in stage.music.pins.items()}

    def _chart(self, stage: "Stage", sounds: "SoundMap | None") -> Chart:
        lane = stage.desk.lane
        state = stage.music.lane(lane)
        if not (sounds and sounds.evaluations):
            busy = stage.sounds.searching(lane) or stage.work.busy(("load", lane))
            waiting = "Listening to the sound" if busy else "g searches" if sounds else "Drop a sound here, or press l"
            waiting = COMPILING if stage.searcher.compiling else waiting
            return Chart(*self.words(state.sound_axes), waiting=waiting)
        elites, target = sounds.elites(), stage.pictures.target(lane)
        places = {TARGET: target.descriptors if target else (), BEST: tuple(elites.descriptors[0])}
        marks = {cell: mark for mark, place in places.items() if (cell := sounds.map.cell_of(place))}
        if len(marks) == 1 and target:
            marks = dict.fromkeys(marks, TARGET + BEST)
        marks |= self.pin_marks(stage, sounds.map)
        return Chart(
            *self.words(state.sound_axes), sounds.map.grid(elites), stage.patches.cell(lane), marks, state.focus
        )

    def show(self, stage: "Stage") -> None:
        lane, heard = stage.desk.lane, stage.hearing.last
        sounds, patch = stage.sounds.shown(lane), stage.patches.present(lane)
        self._map.show(self._chart(stage, sounds))
        about, error, progress = "", None, {}
        if sounds:
            about = note_name(sounds.facts["key"]) if sounds.facts["pitched"] else "unpitched"
            about += f", searching {sounds.seconds:.0f} s" * stage.sounds.searching(lane)
            error = sounds.error_of(patch) if patch else None
            if elites := sounds.elites():
                progress = {"tried": f"{sounds.evaluations:,}", "cells": len(elites), "best": f"{elites.errors[0]:.3f}"}
        name = sounds.facts["name"] if sounds else "No target"
        self._target.show(Sound("A", name, about, stage.pictures.target(lane), heard == "target"))
        about = "" if error is None else f"error {error:.3f}"
        if patch and (its := stage.synths[patch.synth]).plugin:
            about = ", ".join(filter(None, [its.name, about]))
        self._patch.show(
            Sound("B", patch.name if patch else "No patch", about, stage.pictures.patch(lane), heard == "patch")
        )
        instrument = stage.synths[patch.synth if patch else stage.music.lane(lane).synth]
        values, locks = (patch.values, stage.patches.locks(lane, patch)) if patch else ((), {})
        self.set_class(bool(instrument.plugin), "-hosted")
        self._operators.show(() if instrument.plugin else values)
        self._envelopes.show(() if instrument.plugin else values)
        self._parameters.show(Settings(values, frozenset(locks), instrument))
        doing = [text(stage.synths.progress, DIM)] if stage.synths.progress else facts(progress)
        self._notes.show([*_legend(), [text("  "), *doing], *self.pin_lines(stage)])

    def on_parameters_view_wanted(self, event: ParametersView.Wanted) -> None:
        app = self.ecotone
        if not (app.stage and (patch := app.stage.patches.present(app.stage.desk.lane))):
            return
        if event.index >= len(patch.values):  # the synth has changed since the key was pressed
            return
        parameter = app.stage.synths[patch.synth].parameters[event.index]
        value, first = patch.values[event.index], parameter.first
        if isinstance(event.change, int):
            change = event.change * (10 if parameter.maximum == CONTINUOUS else 1)
            app.do("set", parameter.name, min(max(value + change, 0), parameter.maximum) + first)
        elif event.change == "lock":
            app.do(
                "unlock" if parameter.name in app.stage.patches.locks(app.stage.desk.lane, patch) else "lock",
                parameter.name,
            )
        else:
            prompt = Prompt(parameter.name, f"{first} to {parameter.maximum + first}", str(value + first))
            app.do_answered(prompt, "set", parameter.name)

    def action_compare(self) -> None:
        if stage := self.ecotone.stage:
            self.ecotone.do("hear", "patch" if stage.hearing.last == "target" else "target")

    def action_search(self) -> None:
        if stage := self.ecotone.stage:
            self.ecotone.do("pause" if stage.sounds.searching(stage.desk.lane) else "search")

    def action_region(self) -> None:
        if stage := self.ecotone.stage:
            self.ecotone.do("unfocus" if stage.music.lane(stage.desk.lane).focus else "focus")

    def action_load(self) -> None:
        self.ecotone.browse("A sound to match", "load")

    def action_voice(self) -> None:
        if (stage := self.ecotone.stage) and stage.synths[stage.music.lane(stage.desk.lane).synth].plugin:
            self.ecotone.browse("A preset to start from", "preset")
        else:
            self.ecotone.browse("A file of DX7 voices", "voice")

    def action_synth(self) -> None:
        self.ecotone.attempt(lambda _: opening.synth(self.ecotone))

    def action_record(self) -> None:
        async def record(stage: "Stage") -> None:
            inputs = [] if stage.hearing.recording else await stage.hearing.speaker.inputs()
            if len(inputs) > 1:
                self.ecotone.do_answered(Picker("Record from", [(name, name) for name in inputs]), "record")
            else:
                self.ecotone.do("record")

        self.ecotone.attempt(record)

    def action_trim(self) -> None:
        async def trim(stage: "Stage") -> None:
            path = await stage.sounds.source(lane := stage.desk.lane)
            audio, rate = await stage.searcher.result("opening", path)
            if part := await self.ecotone.answer(Trim(path.name, audio, rate, stage.hearing.speaker.play)):
                self.ecotone.do("lane", lane, "trim", *part)

        self.ecotone.attempt(trim)
