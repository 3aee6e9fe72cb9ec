"""A lane's map of loops: composing, varying, choosing and taste."""

import asyncio
import secrets
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from bridge import loops
from bridge.state import Melody, Music, Phrase
from evo.errors import UserError
from evo.melody.brief import Wishes, laid_out
from evo.melody.collection import Collection
from evo.melody.locks import NO_LOCKS, Locks
from evo.melody.metre import parse_metre
from evo.melody.settings import DEFAULT_BARS, DEFAULT_STYLE
from evo.melody.tune import Section, Tune
from evo.names import counted

if TYPE_CHECKING:
    from bridge.stage import Stage

REMEMBERED = 16  # likes, and dislikes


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

    def composing(self, lane: int) -> bool:
        return self._stage.busy(("compose", lane))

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

    async def _grow(self, lane: int, label: str, *, choose: bool = True, **changes: Any) -> str:
        """Return with the first map. The changes take effect with it, so that one undo goes back to the last."""
        first: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        stage, search = self._stage, next(self._stage.ids)
        music = stage.music.with_lane(lane, **changes)
        state, wishes = music.lane(lane), self._wishes(music, lane)
        job = state.style or DEFAULT_STYLE * (not state.phrase), wishes, state.loop_axes, secrets.randbelow(1_000_000)

        async def begin(found: Collection) -> None:
            best = loops.melody(found, found.loops[:1])
            await asyncio.to_thread(loops.warm_up, music.with_lane(lane, melody=best))
            playing = stage.music.lane(lane).melody
            melody = structs.replace(playing, serial=None) if playing and not choose else best
            stage.edit(lane, label, loops=search, melody=melody, **changes)
            self.maps[search] = found
            first.set_result(f"{melody.name}: {found.performer.frame} in {music.key}")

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

        stage.spawn(grow(), ("compose", lane)).add_done_callback(lambda _: first.cancel())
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
        with stage.claim(("compose", lane)):
            tune: Tune = await stage.searcher.result("phrase", path)
        music = stage.music
        leading = not music.chords and not any(state.melody for state in music.lanes.values())
        metre = tune.metre if leading and tune.metre.playable and not played_along else parse_metre(music.metre)
        tune = replace(tune, sections=(Section(0, bars, metre),)) if bars else tune
        remarks: list[str] = []
        notes, section = laid_out(tune, Wishes(bars, metre), remarks)
        if leading:
            stage.change("the phrase's key", structs.replace(music, key=str(tune.key), metre=str(metre)))
            if not stage.player.playing and stage.config.midi.sync == "internal":
                stage.transport.tempo(tune.bpm)
        key = stage.music.key if played_along else str(tune.key)
        phrase = Phrase(tune.name, tuple(notes.tolist()), section.bars, str(metre), key)
        result = await self._grow(lane, "phrase", phrase=phrase)
        return " ".join([f"Varying {counted(len(notes), 'note')}. {result}.", *remarks])

    def amount(self, lane: int, amount: float) -> None:
        self._stage.edit(lane, "amount", gesture=True, amount=amount)

    def keep(self, lane: int, locks: Locks = NO_LOCKS) -> None:
        self._stage.edit(lane, "keep", keep=locks)

    async def like(self, lane: int) -> str:
        return await self._lean(lane, "like", liked=(*self._stage.music.lane(lane).liked, self._as_heard(lane)))

    async def dislike(self, lane: int) -> str:
        disliked = (*self._stage.music.lane(lane).disliked, self._as_heard(lane))
        if self.shown(lane):
            self.next(lane)
        return await self._lean(lane, "dislike", disliked=disliked)

    async def _lean(self, lane: int, label: str, **taste: tuple[Phrase, ...]) -> str:
        """It counts at once, even if another comes before the new map does."""
        self._stage.edit(lane, label, gesture=False, **{name: phrases[-REMEMBERED:] for name, phrases in taste.items()})
        await self._grow(lane, f"the map after a {label}", choose=False)
        return "The map has grown again to suit."

    # Choosing

    def _choose(self, lane: int, melody: Melody) -> str:
        if melody != self._stage.music.lane(lane).melody:
            self._stage.edit(lane, "loop", gesture=True, melody=melody)
        return melody.name

    def select(self, lane: int, across: int, up: int) -> str:
        found = self._map(lane)
        return self._choose(lane, loops.melody(found, found.map.nearest(across, up)))

    def next(self, lane: int) -> str:
        found, playing = self._map(lane), self._stage.music.lane(lane).melody
        (places,) = np.nonzero(found.loops.serials == (playing and playing.serial))
        place = (places[0] + 1 if len(places) else 0) % len(found.loops)
        return self._choose(lane, loops.melody(found, found.loops[place : place + 1]))

    def axes(self, lane: int, names: tuple[str, ...]) -> None:
        self._stage.edit(lane, "axes", loop_axes=names)

    def clear(self, lane: int) -> None:
        self._stage.cancel(("compose", lane))
        self._stage.edit(lane, "clear", melody=None)
