"""The app: it keeps a set open, passes commands to its stage, and redraws when that has changed."""

import asyncio
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from bridge import commands, sets
from bridge.midi.messages import boundary
from evo.errors import UserError, explained
from evo.names import printable
from evo.store import Run
from tui.app import opening
from tui.app.colours import THEME
from tui.app.dialogs import Choices, Confirm, Dialog, Picker, Prompt, plain
from tui.app.files import dropped
from tui.app.help import Reading, keys_of, manual, with_keys
from tui.app.map import BEST, TARGET
from tui.app.melodies import Melodies
from tui.app.monitor import Monitor
from tui.app.page import PAGES, Page
from tui.app.perform import Perform
from tui.app.sounds import Sounds
from tui.app.venue import Venue
from tui.connecting import NO_WISHES, Wishes

if TYPE_CHECKING:
    from bridge.stage import Stage

FRAME = 1 / 20  # seconds between redraws of a playhead
WATCHING = 0.25  # between those of a log or a meter
STILL = 2  # the most between any two, for what changes unannounced


def _check(path: Path) -> None:
    with closing(Run(path)) as run:
        run.check_writable()


class Ecotone(App[None]):
    TITLE, CSS_PATH, DEFAULT_MODE, ALLOW_SELECT = "Ecotone", "style.tcss", "sounds", False
    MODES: ClassVar[dict[str, Any]] = {page.page: page for page in (Sounds, Melodies, Perform, Monitor)}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("exclamation_mark,f12", "panic", "Panic", key_display="!", priority=True)
    ]

    def __init__(self, venue: Venue, place: sets.Place, bpm: float | None = None, wishes: Wishes = NO_WISHES) -> None:
        super().__init__()
        self.venue, self._place, self._bpm, self._wishes = venue, place, bpm, wishes
        self.said, self.lines = "", deque[tuple[float, str]](maxlen=60)
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self.register_theme(THEME)
        self.theme, self.animation_level = THEME.name, "none"

    @property
    def stage(self) -> "Stage | None":
        return self.venue.stage

    def on_mount(self) -> None:
        sys.setswitchinterval(0.001)  # keys come in, and auditions go out, on threads that must not wait for drawing
        self._spawn(self._keep_drawing())
        self.call_after_refresh(lambda: self._spawn(self._begin()))

    async def _begin(self) -> None:
        try:
            await self._open(self._place)
        except (UserError, OSError) as error:
            self.venue.failure = error
            self.exit()

    async def _open(self, place: sets.Place) -> None:
        stage = await self.venue.open(place, self.say)
        stage.on_change = self.changed
        self.turn_to(stage.desk.view if stage.desk.view in PAGES else "sounds")
        if self._bpm:
            self.do("tempo", self._bpm)
        self._spawn(opening.ask_about_plugins(self, stage))
        self._spawn(self._first_steps(stage, place.target))

    async def _first_steps(self, stage: "Stage", target: Path | None) -> None:
        """So that a new set has something to hear and to play, with nothing asked."""
        wishes, self._wishes, new = self._wishes, NO_WISHES, not stage.music.lanes
        lane = stage.desk.lane
        for words in wishes.around(*[[sets.command_for(target), str(target)] if target else ["load"]] * new):
            self.say(await stage.do(["lane", lane, *words]))
        if not new:
            return
        self.say(f"Arrows play the map. {TARGET} is the target, {BEST} the best. Drop a sound to match it.")
        if not (stage.music.lane(1).melody or stage.melodies.composing(1)):
            await stage.do(["lane", 1, "compose"])
            self.say("Space plays a melody through the patch.")

    async def on_unmount(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.venue.aclose()

    async def _may_stop(self, verb: str) -> bool:
        if not (stage := self.stage) or not (stage.player.playing or stage.hearing.recording):
            return True
        busy = "The music is playing" if stage.player.playing else "It is recording"
        return bool(await self.answer(Confirm(f"{busy}. {verb} all the same?", "y for yes, or n")))

    async def change_set(self, path: Path | None) -> None:
        """If the new one cannot be opened, the old one is."""
        place = sets.place(path, None, sets.data_folder() / "sets")
        if not self.stage or place.path.resolve() == self.stage.archive.path.resolve():
            return
        if source := place.source:  # before any music is stopped for it
            await asyncio.to_thread(_check, source)
        if await self._may_stop("Open another set") and self.stage:
            old, self._bpm = self.stage, None
            await self.venue.aclose()
            try:
                await self._open(place)
            except (UserError, OSError):
                await self.venue.aclose()
                await self._open(sets.place(old.archive.path, None, Path()))
                raise

    # Commands and answers

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.complain(error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)

    def attempt(self, work: Callable[["Stage"], Coroutine[Any, Any, None]]) -> None:
        """Once there is a stage. A failure is a notice."""
        if self.stage:
            self._spawn(work(self.stage))

    def do(self, *words: object) -> None:
        async def tell(result: Awaitable[str]) -> None:
            answer = await result
            if "\n" in answer:
                self.push_screen(Reading(str(words[0]).title(), [plain(answer)]))
            else:
                self.say(answer, keep=answer.endswith("."))  # a sentence, and not the name of what was chosen

        if self.stage:
            self._spawn(tell(self.stage.do(words)))

    def say(self, line: str, *, keep: bool = True) -> None:
        """What does not fit the status line is shown whole as well."""
        line = with_keys(line, self.MODES.values())
        self.said = self.said if line.endswith(" is open.") else line
        if keep:
            self.lines.append((time.time(), line))
        if len(line) > self.size.width - 2 and self.is_running:
            self.notify(printable(line), markup=False, timeout=8)
        self.changed()

    def complain(self, error: Exception) -> None:
        line = with_keys(printable(explained(error)), self.MODES.values())
        line = line[:1].upper() + line[1:]
        self.lines.append((time.time(), line))
        self.clear_notifications()  # or a held key would cover the screen with them
        self.notify(line, severity="error", markup=False, timeout=8)

    async def answer(self, dialog: Screen[Any]) -> Any:
        answered: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.push_screen(dialog, lambda answer: None if answered.done() else answered.set_result(answer))
        return await answered

    async def choose(self, question: str, listing: Awaitable[Choices]) -> Any:
        """The list opens before it is filled, so that what is typed meanwhile narrows it, and gives no commands."""

        async def fill() -> None:
            try:
                picker.offer(await listing)
            except Exception:
                picker.action_answer(None)
                raise

        picker = Picker(question, None)
        self._spawn(fill())
        return await self.answer(picker)

    def do_answered(self, dialog: Screen[Any], *words: object) -> None:
        """A command whose last word is the answer."""
        self.push_screen(dialog, lambda answer: self.do(*words, answer) if answer else None)

    def browse(self, question: str, command: str) -> None:
        self.attempt(lambda _: opening.browse(self, question, command))

    def on_paste(self, event: events.Paste) -> None:
        async def take() -> None:
            await self.venue.opened.wait()
            if not (path := dropped(event.text)):
                raise UserError(f"there is no file {event.text.strip()[:200]!r}.")
            await opening.take(self, path)

        if isinstance(self.screen, Page):
            self._spawn(take())

    # Drawing

    def changed(self) -> None:
        self._changed.set()

    def _until_next_frame(self) -> float:
        still = WATCHING if self.current_mode == "monitor" or (self.stage and self.stage.hearing.recording) else STILL
        if not (stage := self.stage) or not stage.player.playing:
            return still
        tick = boundary(stage.player.tick, stage.ticks("beat"))
        beat = stage.player.status.timeline.time_of(tick) - time.perf_counter()
        return FRAME if self.current_mode == "melodies" else min(max(beat, 0.01), still)

    async def _keep_drawing(self) -> None:
        while True:
            self._changed.clear()
            started = time.perf_counter()
            try:
                if isinstance(page := self.screen_stack[0], Page) and page.is_mounted:
                    page.update()
            except Exception as error:  # the music matters more than the picture
                self.complain(error)
            timer = asyncio.get_running_loop().call_later(self._until_next_frame(), self.changed)
            await asyncio.sleep(time.perf_counter() - started)  # so that a knob cannot fill the loop with drawing
            await self._changed.wait()
            timer.cancel()

    def turn_to(self, name: str) -> None:
        if name != self.current_mode and isinstance(self.screen, Page):
            self.switch_mode(name)
        if self.stage:
            self.stage.adjust(view=name)
        self.changed()

    # Keys

    async def on_event(self, event: events.Event) -> None:
        """A screen takes keys strictly in turn, so that it never takes those typed ahead for a dialog."""
        key = event.key if isinstance(event, events.Key) and not event.is_forwarded else None
        if not (key and isinstance(self.screen, Page) and (bound := self.active_bindings.get(key))):
            await super().on_event(event)
            return
        try:
            await self.run_action(bound.binding.action, bound.node)
        except Exception as error:  # Textual would end the app, and with it the music
            self.complain(error)
        await asyncio.sleep(0)
        if isinstance(dialog := self.screen, Dialog):
            with suppress(TimeoutError):
                await asyncio.wait_for(dialog.ready.wait(), 1)

    def action_do(self, line: str) -> None:
        self.do(*line.split())

    def action_ask(self, name: str) -> None:
        async def ask(stage: "Stage") -> None:
            command = commands.find(name)
            hint = " ".join([command.purpose, *(f"{about}." for about in command.about)])
            if (line := await self.answer(Prompt(command.usage, hint, stage.reports.setting(name)))) is not None:
                whole = len(command.arguments) == 1 and line.strip()
                self.do(name, *([whole] if whole else commands.split(line)))

        self.attempt(ask)

    def action_type(self) -> None:
        async def type_in(_: "Stage") -> None:
            line = await self.answer(Prompt("Command", "As in: lane 2 push bar. 'help' lists them."))
            if words := commands.split(line or ""):
                self.do(*words)

        self.attempt(type_in)

    def action_panic(self) -> None:
        self.do("panic")

    def action_recent(self) -> None:
        self.attempt(lambda _: opening.recent(self))

    def action_help(self) -> None:
        if isinstance(self.screen, Page):
            self.push_screen(Reading("Help", list(manual(self, type(self.screen)))))

    async def action_quit(self) -> None:
        async def leave() -> None:
            if await self._may_stop("Quit"):
                self.exit()

        if not isinstance(self.screen, Confirm):
            self._spawn(leave())

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for binding in [*keys_of(type(screen)), *keys_of(Page)] if isinstance(screen, Page) else ():
            if not binding.action.startswith(("app.do", "app.ask")):
                yield SystemCommand(
                    binding.description, binding.tooltip, partial(self.run_action, binding.action, screen)
                )
        for command in commands.COMMANDS.values():
            give = self.action_ask if command.arguments else self.action_do
            yield SystemCommand(command.name, command.purpose, partial(give, command.name))
