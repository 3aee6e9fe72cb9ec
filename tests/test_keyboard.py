"""Capturing a phrase, and the tempo of a MIDI clock, on a stage that is only a clock."""

import asyncio
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import mido
import numpy as np
import pytest

from bridge.keyboard import Keyboard
from bridge.midi.messages import BEAT, Heard, Status, Timeline
from bridge.state import Desk, Music
from bridge.transport import Transport


@pytest.fixture
def stage(tmp_path):
    stage = Mock(folder=tmp_path, music=Music(), desk=Desk(), ticks=lambda _: 4 * BEAT, melodies=AsyncMock())
    stage.player = SimpleNamespace(playing=True)
    return stage


def captured(stage, notes):
    """From notes that are each a beat of the song, its seconds, and the tempo as it seemed then: beats, and bars."""
    keyboard, origin = Keyboard(stage), time.perf_counter() - 100
    for beat, seconds, bpm in notes:
        stage.player.status = Status(Timeline(origin + seconds, beat * BEAT, bpm))
        keyboard.hear(Heard("keys", b"\x90\x3c\x40", origin + seconds))
        keyboard.hear(Heard("keys", b"\x80\x3c\x00", origin + seconds + 0.1))
    stage.player.status = Status(Timeline(bpm=200))
    asyncio.run(keyboard.capture(1))
    _, path, bars = stage.melodies.phrase.call_args.args
    track = mido.MidiFile(path).tracks[1]
    ticks = np.cumsum([message.time for message in track])
    return [tick / BEAT for tick, message in zip(ticks, track, strict=True) if message.type == "note_on"], bars


def test_notes_keep_their_beats_whatever_the_tempo_does_meanwhile_and_afterwards(stage):
    notes = [(16, 0, 120), (17.5, 0.75, 109), (20, 2.1, 131), (24, 4.4, 100), (30, 8, 100)]
    assert captured(stage, notes) == ([0, 1.5, 4, 8, 14], 4)


def test_a_phrase_runs_on_over_the_end_of_a_daws_loop(stage):
    assert captured(stage, [(beat % 16, beat / 2, 120) for beat in (8, 12, 15, 17, 21)]) == ([1, 5, 8, 12, 15], 4)


@pytest.mark.parametrize(
    ("played", "beats", "bars"),
    [
        ([15, 16, 20, 24, 28], [0, 4, 8, 12, 15], 4),  # a pickup
        ([1, 5, 9, 13, 16], [0, 1, 5, 9, 13], 4),  # it ends on the next downbeat
        ([0, 4, 8, 12, 16], [0, 4, 8, 12, 16], 8),  # that downbeat is taken
        ([2, 4], [2, 4], 2),
    ],
)
def test_a_note_over_the_edge_comes_round_if_there_is_room(stage, played, beats, bars):
    assert captured(stage, [(beat, beat / 2, 120) for beat in played]) == (beats, bars)


@pytest.mark.parametrize(("heard", "kept"), [([104.3, 59, 103.8, 104.1, 103.9], 104), ([97.4, 97.6, 97.5], 97.5)])
def test_a_wobbling_clock_leaves_a_steady_tempo(stage, heard, kept):
    stage.config.midi.sync, transport = "midi", Transport(stage)
    for bpm in heard:
        stage.player.status = Status(Timeline(bpm=bpm))
        transport.notice_tempo()
    assert transport.bpm == kept
