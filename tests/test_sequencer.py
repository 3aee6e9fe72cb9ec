"""The sequencer and the clocks, on time that the test controls."""

import math

import numpy as np
import pytest
from gear import sounding
from hypothesis import given
from hypothesis import strategies as st

from bridge.midi.clock import Clock
from bridge.midi.follower import MidiClock
from bridge.midi.messages import BEAT, PULSE, Event, Heard, Loop, Timeline
from bridge.midi.sequencer import Sequencer

BAR = 4 * BEAT


def loop(*pitches, length=BEAT, channel=0, **more):
    notes = (Event(place * BEAT, bytes([0x90 | channel, pitch, 90]), length) for place, pitch in enumerate(pitches))
    return Loop("loop", len(pitches) * BEAT, tuple(notes), **more)


class Rig:
    """At 60 bpm, so that a second is a beat."""

    def __init__(self, loops, clock=Clock):
        self.clock, self.now, self.sent = clock(Timeline(bpm=60)), 0.0, []
        self.sequencer, self.ticks = Sequencer(self.clock, self._send), []
        self.sequencer.cue(dict(enumerate(loops)), 1, 0)
        self.clock.play(0, 0)

    def _send(self, _lane, _port, message, tick):
        self.sent.append((self.now, message))
        self.ticks.append(tick)

    def run(self, until, oversleep=0.0):
        while True:
            self.sequencer.follow_transport()
            if (due := self.sequencer.advance(self.now) + oversleep) > until:
                self.now = until
                return self
            self.now = due

    def hear(self, time, *message, port="daw"):
        self.run(time).clock.hear(Heard(port, bytes(message), time))
        self.run(time)

    def pulses(self, start, count, bpm=60):
        for pulse in range(count):
            self.hear(start + pulse * 60 / (24 * bpm), 0xF8)

    @property
    def notes(self):
        return [(round(time, 4), message[1]) for time, message in self.sent if message[0] & 0xF0 == 0x90]

    @property
    def messages(self):
        return [message for _, message in self.sent]


def test_waking_late_each_time_adds_up_to_no_drift():
    assert Rig([loop(60, 62)]).run(3600.5, oversleep=0.004).notes[-1] == (3600.004, 60)


def test_a_note_ends_before_the_next_begins_in_any_lane():
    assert [message[0] for message in Rig([loop(60), loop(64)]).run(1).messages] == [0x90] * 2 + [0x80] * 2 + [0x90] * 2


@pytest.mark.parametrize(("quantum", "first"), [(1, 2), (BEAT, 2), (BAR, 4), (2 * BAR, 8)])
def test_a_new_loop_takes_over_on_the_boundary_at_its_place_in_the_song(quantum, first):
    rig = Rig([loop(40, length=9 * BEAT)]).run(1.5)
    rig.sequencer.cue({0: loop(*range(60, 76))}, quantum, rig.now)
    assert next(note for note in rig.run(9.5).notes if note[1] != 40) == (first, 60 + first)
    assert sounding(rig.messages) == {(0, 69)}


def test_a_muted_lane_is_silent_at_once_and_comes_back_in_its_place():
    rig = Rig([loop(60, 61, 62, 63), loop(40, channel=1)]).run(0.5)
    rig.sequencer.mute(0, True, rig.now)
    assert sounding(rig.messages) == {(1, 40)}
    rig.run(2.5).sequencer.mute(0, False, rig.now)
    assert [note for note in rig.run(3.5).notes if note[1] != 40] == [(0, 60), (3, 63)]


def test_latency_sends_notes_early_but_not_the_clock():
    rig = Rig([loop(60, 62)])
    rig.sequencer.latency, rig.sequencer.leading = 0.03, True
    rig.clock.play(1, 0)
    assert rig.run(2).notes == [(0.97, 60), (1.97, 62)]
    assert [entry for entry in rig.sent if entry[1][0] > 0xF0][:2] == [(1, b"\xfa"), (1, b"\xf8")]


def test_a_leader_gives_its_place_and_then_24_pulses_a_beat():
    rig = Rig([])
    rig.sequencer.leading = True
    rig.clock.play(0, 9 * BAR)
    rig.run(0.99).clock.stop()
    assert rig.run(2).messages == [bytes([0xF2, 144 % 128, 1]), b"\xfb", *[b"\xf8"] * 24, b"\xfc"]


def test_after_a_long_hold_up_the_missed_notes_are_not_played_in_a_heap():
    rig = Rig([loop(60, 61, 62, 63)]).run(0.5)
    rig.now = 6.5
    assert rig.run(7).notes == [(0, 60), (7, 63)]


def test_tempo_changes_in_a_loop_are_played_and_it_can_end():
    events = Event(0, 60.0), Event(0, b"\x90\x3c\x40", 9), Event(BEAT, 120.0), Event(BEAT, b"\x90\x3e\x40", 9)
    assert Rig([Loop("", 2 * BEAT, events, rounds=2)]).run(9).notes == [(0, 60), (1, 62), (1.5, 60), (2.5, 62)]


def test_a_note_that_a_jump_cuts_short_is_recorded_as_ending_where_the_song_was():
    rig = Rig([loop(60)]).run(0.5)
    rig.sequencer.advance(rig.now)
    rig.clock.play(rig.now, 40 * BEAT)
    assert rig.run(0.6).ticks == [0, BEAT // 2, 40 * BEAT]


def test_a_pedal_and_a_bend_are_let_go_on_a_stop():
    rig = Rig([Loop("", BAR, (Event(0, b"\xb2\x40\x7f"), Event(0, b"\xe2\x00\x70")))]).run(1)
    rig.clock.stop()
    assert rig.run(2).messages[2:] == [b"\xb2\x40\x00", b"\xe2\x00\x40"]


_LOOPS = st.builds(
    lambda pitches, length: loop(*pitches, length=length),
    st.lists(st.integers(60, 62), min_size=1, max_size=4),
    st.integers(1, 6 * BEAT),
)
_ACTS = st.one_of(
    st.tuples(st.just("cue"), st.integers(0, 3), st.none() | _LOOPS, st.sampled_from([1, BEAT, BAR])),
    st.tuples(st.just("mute"), st.integers(0, 3), st.booleans()),
    st.tuples(st.just("tempo"), st.floats(20, 999)),
    st.tuples(st.just("play"), st.integers(0, 9 * BEAT)),
    st.tuples(st.just("stop")),
)


@given(st.lists(_LOOPS, max_size=4), st.lists(st.tuples(st.floats(0, 3), _ACTS), max_size=20))
def test_whatever_is_done_each_note_gets_one_note_off(loops, acts):
    rig = Rig(loops)
    for wait, act in [*acts, (1, ("stop",))]:
        rig.run(rig.now + wait)
        match act:
            case "cue", lane, new, quantum:
                rig.sequencer.cue({lane: new}, quantum, rig.now)
            case "mute", lane, muted:
                rig.sequencer.mute(lane, muted, rig.now)
            case "tempo", bpm:
                rig.clock.set_tempo(rig.now, bpm)
            case "play", tick:
                rig.clock.play(rig.now, tick)
            case _:
                rig.clock.stop()
    for pitch in 60, 61, 62:
        kinds = [message[0] for message in rig.run(rig.now).messages if message[1] == pitch]
        assert kinds == [0x90, 0x80] * (len(kinds) // 2)


def following():
    return Rig([loop(*range(60, 68))], MidiClock)


def test_the_first_pulse_after_start_is_the_downbeat():
    rig = following()
    rig.pulses(0, 30, 120)
    rig.hear(1, 0xFA)
    assert rig.run(1.2).notes == []
    rig.pulses(1.25, 49, 120)
    assert rig.run(2.3).notes == [(1.25, 60), (1.75, 61), (2.25, 62)]


def test_pulses_that_go_on_after_stop_play_nothing_and_continue_resumes():
    rig = following()
    rig.hear(0, 0xFA)
    rig.pulses(0, 36)
    rig.hear(1.49, 0xFC)
    rig.pulses(1.5, 60)
    assert (rig.notes, sounding(rig.messages)) == ([(0, 60), (1, 61)], set())
    rig.hear(3.99, 0xFB)
    rig.pulses(4, 24)
    assert rig.notes[2:] == [(4.5, 62)]


def test_song_position_counts_sixteenths_and_may_jump_while_playing():
    rig = following()
    rig.hear(0, 0xF2, 140 % 128, 1)
    rig.hear(0, 0xFB)
    rig.pulses(1, 30)
    rig.hear(2.24, 0xF2, 4, 0)
    rig.pulses(2.25, 2)
    assert (rig.notes, sounding(rig.messages)) == ([(1, 63), (2, 64), (2.25, 61)], {(0, 61)})


def test_a_lost_clock_is_run_on_and_found_again_in_place():
    rig = following()
    rig.hear(0, 0xFA)
    rig.pulses(0, 48)
    rig.run(4.4).clock.update(4.4)
    assert "lost" in str(rig.clock)
    rig.pulses(4.505, 48)
    assert rig.notes[3:] == [(3, 63), (4, 64), (5.005, 65), (6.005, 66)]


def test_a_second_clock_is_not_heeded():
    rig = following()
    rig.hear(0, 0xFA)
    for pulse in range(49):
        rig.hear(pulse / 24, 0xF8)
        rig.hear(pulse / 24 + 0.01, 0xFC if pulse == 9 else 0xF8, port="keyboard")
    assert rig.notes == [(0, 60), (1, 61), (2, 62)]


def misses(bpms, jitter):
    """How far from each pulse, in seconds, the follower expected it."""
    true = np.cumsum(60 / 24 / bpms)
    clock, expected = MidiClock(Timeline()), []
    clock.hear(Heard("", b"\xfa", 0))
    for pulse, time in enumerate(true[:-1] + jitter[: len(true) - 1], 1):
        clock.hear(Heard("", b"\xf8", time))
        expected.append(clock.timeline.time_of(pulse * PULSE))
    return abs(expected - true[1:])


@given(st.floats(40, 240), st.integers(0, 2**32))
def test_jitter_is_smoothed_within_a_bar(bpm, seed):
    jitter = np.random.default_rng(seed).uniform(-0.002, 0.002, 300)
    assert misses(np.full(300, bpm), jitter)[96:].max() < 0.002


def test_a_ramp_and_a_jump_are_followed_and_one_late_pulse_is_not():
    bpms = np.concatenate([np.full(200, 100), np.linspace(100, 140, 400), np.full(200, 140), np.full(200, 70)])
    jitter = np.random.default_rng(0).uniform(-0.001, 0.001, len(bpms))
    jitter[150] += 0.02
    missed = misses(bpms, jitter)
    assert missed[96:200].max() < 0.001
    assert missed[200:799].max() < 0.004
    assert missed[824:].max() < 0.002


@given(st.lists(st.tuples(st.floats(0, 0.5), st.sampled_from([0xF8] * 6 + [0xFA, 0xFB, 0xFC, 0xF2, 0xF1]))))
def test_no_stream_of_clock_messages_upsets_the_follower(stream):
    rig = following()
    for wait, kind in [*stream, (0, 0xFC)]:
        rig.hear(rig.now + wait, kind, *[3, 0] * (kind == 0xF2))
        assert all(map(math.isfinite, rig.clock.timeline))
    assert not sounding(rig.messages)


def test_keys_that_will_not_come_round_again_get_one_more_note_off():
    rig = Rig([loop(60, 62), loop(70)]).run(3.5)
    assert rig.sequencer.forsaken() == []
    rig.sequencer.cue({0: loop(62, 64)}, BAR, rig.now)
    assert (rig.run(4.5).sequencer.forsaken(), rig.sequencer.forsaken()) == ([("", b"\x80\x3c\0")], [])
    rig.sequencer.mute(1, True, rig.now)
    assert rig.sequencer.forsaken() == [("", b"\x80\x46\0")]
    rig.sequencer.halt()
    assert rig.sequencer.forsaken() == [("", b"\x80\x3e\0")]
