"""The devices in Live: which lane each has, and what passes between it and that lane.

A device repeats its hello, and all that it lacks is sent in answer. So either side may start first or restart, and a
lost datagram is soon made good.
"""

import asyncio
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from bridge.daws.route import Route
from bridge.max import panel
from bridge.max.leader import Leader
from bridge.max.steps import Steps, in_steps, stepped
from bridge.max.wire import PROTOCOL, Hello, Part, Peer
from bridge.midi.messages import NO_PORT, Loop
from bridge.state import LANES
from evo.errors import UserError
from evo.names import printable
from evo.synths.instrument import DX7

if TYPE_CHECKING:
    from bridge.stage import Stage

MOST_DEVICES = 32
MOST_DATAGRAMS = 2000  # a second
SHOW_EVERY = 0.1  # seconds, as are the rest
OFFER_EVERY = 0.3
QUIET = 1.5  # after which another device may take its lane, or its place as the one that tells the time
GONE = 30  # a dialog in Live may hold up a device's script for long, while its notes play on
OTHER_VERSION = "The device in Live is from another version. Run 'ecotone max --replace', and open the Set again."

_convert = partial(msgspec.convert, strict=False)


class Devices:
    def __init__(self, stage: "Stage") -> None:
        self._stage, self._leader = stage, Leader(stage)
        self._peers: dict[str, Peer] = {}  # by token
        self.lanes = stage.daws.max_devices
        self._cues: dict[int, tuple[Steps, int]] = {}  # each with the steps on whose multiples it may take over
        self._datagrams = 0, 0  # a second, and how many came in it
        self._warned = False
        stage.notice.others.append(self._notice)

    # For the stage

    @property
    def leading(self) -> bool:
        """Whether the player keeps Live's time."""
        return bool(self.lanes) and self._stage.config.midi.sync == "internal"

    def port(self, lane: int) -> str:
        """For a lane that has none of its own. The player still plays its loop, for the take and the screen."""
        return NO_PORT if lane in self.lanes else ""

    def route(self, lane: int) -> Route | None:
        return Route("max", str(lane)) if lane in self.lanes else None

    def cue(self, loops: Mapping[int, Loop | None], quantum: int) -> None:
        for lane, loop in loops.items():
            self._cues[lane] = stepped(loop) if loop and loop.port == NO_PORT else Steps(), max(in_steps(quantum), 1)
        self._update_all()

    def rest(self, resting: bool) -> None:
        self._leader.resting = resting and bool(self.lanes)
        self._update_all()

    def close(self) -> None:
        """They are told nothing, and so play on."""
        self._peers.clear()
        self.lanes.clear()
        self._lend_routes()

    # From the devices

    def hear(self, values: Sequence[Any], transmit: Callable[[bytes, int], None]) -> None:
        second = int(time.monotonic())
        self._datagrams = second, 1 + self._datagrams[1] * (self._datagrams[0] == second)
        if self._datagrams[1] > MOST_DATAGRAMS:
            return
        with suppress(msgspec.ValidationError):
            part = _convert(values[:4], Part)
            peer = self._peers.get(part.token)
            match peer.joined(part, values[4:]) if peer else values[4:]:
                case ["hello", protocol, *_] if protocol != PROTOCOL and not self._warned:
                    self._warned = True
                    self._stage.notice(OTHER_VERSION)
                case ["hello", *fields] if fields[:1] == [PROTOCOL] and (peer or len(self._peers) < MOST_DEVICES):
                    hello = _convert(fields, Hello)
                    self._greet(peer or Peer(part.token, hello, transmit), hello)
                case ["do", str(command), *words] if peer:
                    self._do(peer, command, words)
                case ["answer" | "fault" as verb, number, *answer] if peer:
                    peer.answered(_convert(number, int), verb == "fault", answer)
                case ["bye"] if peer:
                    self._drop(peer)

    def _greet(self, peer: Peer, hello: Hello) -> None:
        now, lane = time.monotonic(), hello.lane
        self._peers[peer.token], peer.hello = peer, hello
        owner = self.lanes.get(lane)
        # Against when it last spoke itself, since all fall silent together when Live is busy.
        free = not owner or owner is peer or peer.heard_at - owner.heard_at > QUIET
        peer.heard_at = now
        self._give_lane(peer, lane if free else None)
        if not self._stage.work.busy("devices"):
            self._stage.work.spawn(self._watch(), "devices")
        if free:
            heard = [other.hello for _, other in sorted(self.lanes.items()) if now - other.heard_at < QUIET]
            if heard[0] is hello:
                self._leader.follow(hello, heard)
            self._update(lane, peer)
        if now - peer.shown_at > SHOW_EVERY:
            peer.shown_at = now
            self._show(lane, peer)

    def _do(self, peer: Peer, command: str, words: list[Any]) -> None:
        def reply(result: str | UserError) -> None:
            peer.message = str(result)

        lane = peer.hello.lane
        self._stage.traffic.osc("in", peer.hello.port, f"lane {lane} {command}", words)
        if self.lanes.get(lane) is peer:
            peer.message = peer.message if words else f"{command}..."
            self._stage.queue.put(["lane", lane, command, *words], reply, knob=(lane, command) if words else None)

    # Coming and going

    def _give_lane(self, peer: Peer, lane: int | None) -> None:
        before = dict(self.lanes)
        for left in [left for left, other in before.items() if other is peer and left != lane]:
            del self.lanes[left]
            self._stage.notice(f"Lane {left} has lost its device in Live.")
        if lane and before.get(lane) is not peer:
            self.lanes[lane] = peer
            self._stage.notice(f'Lane {lane} has the device on "{printable(peer.hello.track)[:60]}" in Live.')
        if not self.lanes:
            self._leader = Leader(self._stage)
        self._lend_routes()
        if self.lanes != before:
            self._stage.show(self._stage.music)

    def _drop(self, peer: Peer) -> None:
        del self._peers[peer.token]
        self._give_lane(peer, None)

    async def _watch(self) -> None:
        while self._peers:
            await asyncio.sleep(1)
            for peer in [peer for peer in self._peers.values() if time.monotonic() - peer.heard_at > GONE]:
                self._drop(peer)

    def _lend_routes(self) -> None:
        """To lanes that have none of their own. SysEx reaches every Dexed, so it will do for one alone."""
        dexeds = [lane for lane, peer in self.lanes.items() for _ in re.findall("(?i)dexed", peer.hello.instruments)]
        for lane in LANES:
            by_sysex = dexeds == [lane] and self._stage.music.lane(lane).synth == DX7.key
            route = Route("dexed") if by_sysex else self.route(lane)
            present = self._stage.config.lane(lane).patches
            if present != route and present in (None, self._stage.links.lent.get(lane)):
                self._stage.links.lend(lane, route)

    # To the devices

    def _notice(self, text: str) -> None:
        about = re.match(r"Lane (\d)\b", text)
        for lane, peer in self.lanes.items():
            if not about or int(about[1]) == lane:
                peer.message = text

    def _silence(self, lane: int) -> str:
        """Why its device is to play nothing, if it is."""
        port = self._stage.config.lane(lane).midi_out
        reasons = {"muted": lane in self._stage.desk.muted, f"on {port}": port, "stopped": self._leader.resting}
        return next((reason for reason, holds in reasons.items() if holds), "")

    def _update_all(self) -> None:
        for lane, peer in self.lanes.items():
            self._update(lane, peer)

    def _update(self, lane: int, peer: Peer) -> None:
        """Send it its loop if it lacks that, and whether to sound."""
        (steps, quantum), now = self._cues.get(lane, (Steps(), 1)), time.monotonic()
        if steps.id != peer.offered[0] or (steps.id != peer.hello.loop and now - peer.offered[1] > OFFER_EVERY):
            peer.offered = steps.id, now
            peer.send("loop", steps.id, steps.length, quantum, *steps.notes)
        silence = self._silence(lane)
        peer.send("sound", int(not silence), int(silence == "stopped"))  # which ends when Live stops, even without us

    def _show(self, lane: int, peer: Peer) -> None:
        if (owner := self.lanes[lane]) is peer:
            peer.send(*panel.lane_panel(lane, self._stage.reports.lane_values(lane), self._silence(lane), peer.message))
        else:
            peer.send("sound", 0)
            peer.send(*panel.refusal(f'The device on "{owner.hello.track}" has lane {lane}. Choose another lane.'))
