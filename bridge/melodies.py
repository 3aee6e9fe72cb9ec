"""A lane's map of loops: composing, varying, choosing and taste."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from bridge import loops
from bridge.state import Melody, Music, Phrase
from evo.errors import UserError
from evo.melody.brief import Wishes, laid_out
from evo.melody.collection import Collection
from evo.melody.locks import NO_LOCKS, Locks
from evo.melody.metre import parse_metre
from evo.melody.outline import Branch
from evo.melody.settings import DEFAULT_BARS, DEFAULT_STYLE
from evo.melody.tune import Section, Tune
from evo.names import counted
from evo.search.map import SIDE, STEPS

if TYPE_CHECKING:
    from bridge.stage import Stage

REMEMBERED = 16  # likes, and dislikes


class Score(NamedTuple):
    notes: tuple[tuple[int, int, int], ...]  # start, length and pitch, in the player's ticks
    beats: tuple[int, ...]  # where each starts, and last where the loop ends
    bars: int
    chords: tuple[str, ...]  # of each bar, if there are any
    tree: Branch


class Melodies:
    def __init__(self, stage: "Stage", maps: dict[int, Collection]) -> None:
        self._stage, self.maps = stage, maps

    def shown(self, lane: int) -> Collection | None:
        state = self._stage.music.lane(lane)
        if found := self.maps.get(state.loops):
            found.map.shown = state.loop_axes
        return found

    def _map(self, lane: int) -> Collection:
        if not (found := self.shown(lane)):
            raise UserError(f"lane {lane} has no map of loops. 'compose' some.")
        return found

    def melody(self, lane: int) -> Melody:
        if not (melody := self._stage.music.lane(lane).melody):
            raise UserError(f"lane {lane} has no loop. 'compose' some.")
        return melody

    def score(self, lane: int) -> Score | None:
        """The round of the chosen loop that the song is in, for a screen."""
        stage, melody = self._stage, self._stage.music.lane(lane).melody
        if not (melody and (loop := stage.loop(lane, stage.music))):
            return None
        frame = loops.frame_of(melody.frame)
        ticks = frame.ticks * loops.SCALE
        start = int(max(stage.player.tick, 0)) % loop.ticks // ticks * ticks
        notes = tuple((tick - start, length, key) for tick, length, key, _ in loop.notes if 0 <= tick - start < ticks)
        chords = loops.chords_for(stage.chords, frame.bars, start // ticks * frame.bars).split("|")[1:-1]
        beats = tuple((frame.form.starts * loops.SCALE).tolist())
        return Score(notes, beats, frame.bars, tuple(map(str.strip, chords)), loops.branches_of(melody))

    def composing(self, lane: int) -> bool:
        return self._stage.work.busy(("compose", lane))

    def _as_heard(self, lane: int) -> Phrase:
        return loops.phrase_of(self.melody(lane), self._stage.music, self._stage.chords)

    # Searching

    def _wishes(self, music: Music, lane: int) -> Wishes:
        state = music.lane(lane)
        phrase, bars = state.phrase, state.phrase.bars if state.phrase else state.bars or DEFAULT_BARS
        return Wishes(
            bars,
            parse_metre(phrase.metre if phrase else music.metre),
            {"key": music.key, "chords": loops.chords_for(self._stage.chords, bars)},
            loops.tune_of(phrase) if phrase else None,
            phrase.follows if phrase else "key",
            state.amount,
            state.keep if phrase else NO_LOCKS,
            *(tuple(map(loops.tune_of, phrases)) for phrases in (state.liked, state.disliked)),
        )

    async def _grow(self, lane: int, label: str = "", setting: Mapping[str, str] = {}, **changes: Any) -> str:
        """Return with the first map. The changes to the lane and to the set take effect with it, as one step.

        With no label, it belongs to a step that has been made, and the loop that is playing plays on.
        """
        first: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        stage, search = self._stage, next(self._stage.ids)
        music = structs.replace(stage.music, **setting).with_lane(lane, **changes)
        state, wishes = music.lane(lane), self._wishes(music, lane)
        job = state.style or DEFAULT_STYLE * (not state.phrase), wishes, state.loop_axes, secrets.randbelow(1_000_000)

        async def begin(found: Collection) -> None:
            best = loops.melody(found, found.loops[:1])
            await asyncio.to_thread(loops.warm_up, music.with_lane(lane, melody=best))
            playing = stage.music.lane(lane).melody
            melody = best if label and playing == state.melody else playing  # unless another was chosen meanwhile
            grown = structs.replace(stage.music, **setting).with_lane(lane, loops=search, melody=melody, **changes)
            if label:
                stage.change(f"{label} in lane {lane}", grown)
            else:
                stage.show(grown)
            self.maps[search] = found
            first.set_result(f"{best.name}: {found.performer.frame} in {music.key}")

        async def grow() -> None:
            try:
                async with aclosing(stage.searcher.run("compose", *job)) as collections:
                    await begin(await anext(collections))
                    async for self.maps[search] in collections:
                        pass
            except Exception as error:
                if first.done():
                    raise
                first.set_exception(error)
            finally:
                if found := self.maps.get(search):
                    stage.archive.put(lambda run: found.record(run, lane, search))

        stage.work.spawn(grow(), ("compose", lane)).add_done_callback(lambda _: first.cancel())
        return await first

    async def compose(self, lane: int, style: str = "", bars: int | None = None) -> str:
        """A new style forgets what was liked in the old."""
        state = self._stage.music.lane(lane)
        taste: dict[str, Any] = {"liked": (), "disliked": ()} if style not in ("", state.style) else {}
        return await self._grow(
            lane, "compose", style=style or state.style, bars=bars or state.bars, phrase=None, **taste
        )

    async def vary(self, lane: int, amount: float | None = None) -> str:
        amount = self._stage.music.lane(lane).amount if amount is None else amount
        style = self._stage.music.lane(lane).style or DEFAULT_STYLE * (not self._stage.music.lane(lane).phrase)
        return await self._grow(lane, "vary", phrase=self._as_heard(lane), amount=amount, style=style)

    async def phrase(self, lane: int, path: Path, bars: int | None = None, *, played_along: bool = False) -> str:
        """In an empty set it gives the key, metre and tempo. Otherwise it takes them."""
        stage = self._stage
        with stage.work.claim(("phrase", lane)):
            tune: Tune = await stage.searcher.result("phrase", path)
        music = stage.music
        leading = not music.chords and not any(state.melody for state in music.lanes.values())
        metre = tune.metre if leading and tune.metre.playable and not played_along else parse_metre(music.metre)
        tune = replace(tune, sections=(Section(0, bars, metre),)) if bars else tune
        remarks: list[str] = []
        notes, section = laid_out(tune, Wishes(bars, metre), remarks)
        if leading and not stage.player.playing and stage.config.midi.sync == "internal":
            stage.transport.tempo(tune.bpm)
        key = music.key if played_along and not leading else str(tune.key)
        phrase = Phrase(tune.name, tuple(notes.tolist()), section.bars, str(metre), key)
        result = await self._grow(lane, "phrase", {"key": key, "metre": str(metre)} if leading else {}, phrase=phrase)
        return " ".join([f"Varying {counted(len(notes), 'note')}. {result}.", *remarks])

    async def bars(self, lane: int, bars: int) -> str:
        return await self.compose(lane, "", bars)

    def amount(self, lane: int, amount: float) -> None:
        self._stage.edit(lane, "amount", gesture=True, amount=amount)

    def octave(self, lane: int, octave: int) -> None:
        self._stage.edit(lane, "octave", gesture=True, octave=octave)

    def keep(self, lane: int, locks: Locks = NO_LOCKS) -> None:
        self._stage.edit(lane, "keep", keep=locks)

    async def like(self, lane: int) -> str:
        liked = (*self._stage.music.lane(lane).liked, self._as_heard(lane))
        return await self._lean(lane, "like", liked=liked[-REMEMBERED:])

    async def dislike(self, lane: int) -> str:
        disliked = (*self._stage.music.lane(lane).disliked, self._as_heard(lane))
        melody = self._following(lane) if self.shown(lane) else self.melody(lane)
        return await self._lean(lane, "dislike", disliked=disliked[-REMEMBERED:], melody=melody)

    async def _lean(self, lane: int, label: str, **changes: Any) -> str:
        """It counts at once, even if another comes before the new map does."""
        self._stage.edit(lane, label, **changes)
        await self._grow(lane)
        return "The map has grown again to suit."

    # Choosing

    def _choose(self, lane: int, melody: Melody) -> str:
        if melody != self._stage.music.lane(lane).melody:
            self._stage.edit(lane, "loop", gesture=True, melody=melody)
        return melody.name

    def select(self, lane: int, across: int, up: int) -> str:
        found = self._map(lane)
        return self._choose(lane, loops.melody(found, found.map.nearest(across, up)))

    def cell(self, lane: int) -> tuple[int, int] | None:
        found, melody = self.shown(lane), self._stage.music.lane(lane).melody
        return found.map.cell_of(melody.descriptors) if found and melody else None

    def move(self, lane: int, way: str) -> str:
        found = self._map(lane)
        one = found.map.neighbour(self.cell(lane) or (SIDE // 2, SIDE // 2), STEPS[way])
        return self._choose(lane, loops.melody(found, one)) if one else ""

    def _following(self, lane: int) -> Melody:
        found, playing = self._map(lane), self._stage.music.lane(lane).melody
        melodies = [loops.melody(found, found.loops[place : place + 1]) for place in range(len(found.loops))]
        if not playing:
            return melodies[0]
        # By their notes, since a map that has grown again may spell the same loop with another tree.
        plain = loops.playing_of(self._stage.music, "")
        *lines, heard = (loops.perform(melody, plain).notes.tobytes() for melody in (*melodies, playing))
        return melodies[(lines.index(heard) + 1) % len(lines) if heard in lines else 0]

    def next(self, lane: int) -> str:
        return self._choose(lane, self._following(lane))

    def axes(self, lane: int, names: tuple[str, ...]) -> None:
        self._stage.edit(lane, "axes", loop_axes=names)

    def clear(self, lane: int) -> None:
        self._stage.work.cancel(("compose", lane))
        self._stage.edit(lane, "clear", melody=None)
