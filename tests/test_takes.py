"""MIDI files into the player, and takes out of it."""

import errno
from pathlib import Path

import mido
import pytest
from gear import sounding
from midi import melody, metre, played, saved, smf, tempo, track

from bridge.midi import take
from bridge.midi.file import read_piece
from bridge.midi.messages import BEAT
from evo.errors import UserError


def piece(tmp_path, *tracks, tempo_changes=True, **how):
    return read_piece(saved(tmp_path, smf(*tracks, **how)), tempo_changes=tempo_changes)


def test_every_track_is_looped_as_played_with_its_pedal_and_program(tmp_path):
    chord = played([(0, 48, 48), (0, 48, 52)]) + [(0, b"\xc0\x05"), (1, b"\xb0\x40\x7f"), (144, b"\xb0\x40\x00")]  # noqa: RUF005
    found = piece(tmp_path, metre(3, 4) + tempo(90), chord, played([(73.5, 12, 36)], channel=9))
    assert (found.notes, str(found.metre), round(found.bpm), found.loop.ticks) == (3, "3/4", 90, 6 * BEAT)
    assert [(tick, message.hex(), length) for tick, message, length in found.loop.events] == [
        (0, "c005", 0),
        (0, "90305a", 2 * BEAT),
        (0, "90345a", 2 * BEAT),
        (40, "b0407f", 0),
        (2940, "99245a", BEAT // 2),
        (6 * BEAT - 1, "b04000", 0),
    ]


def test_a_loop_keeps_the_rest_at_its_end_and_a_note_with_no_end_is_given_one(tmp_path):
    loop = piece(tmp_path, track([(0, b"\x90\x3c\x40")], end=192)).loop
    assert (loop.ticks, loop.events[0].length) == (8 * BEAT, 8 * BEAT)


def test_tempo_changes_are_left_out_when_another_tempo_rules(tmp_path):
    events = played(melody()) + tempo(100) + tempo(150, 96)
    for wanted, tempi in (True, [(0, 100), (4 * BEAT, 150)]), (False, []):
        found = piece(tmp_path, events, tempo_changes=wanted).loop.events
        assert [(tick, round(bpm)) for tick, bpm, _ in found if isinstance(bpm, float)] == tempi


def test_a_file_with_no_notes_is_refused(tmp_path):
    with pytest.raises(UserError, match="has no notes"):
        piece(tmp_path, tempo(100))


def notes(path):
    """Track by track, with times in beats."""
    file, found = mido.MidiFile(path), {}
    for each in file.tracks[1:]:
        assert not sounding(message.bytes() for message in each if not message.is_meta)
        times = [sum(message.time for message in each[: place + 1]) / BEAT for place in range(len(each))]
        found[each.name] = [
            (time, event.note) for time, event in zip(times, each, strict=True) if event.type == "note_on"
        ]
    return found


def play(recording, lane, pitch, beat, bpm=100, end=True):
    recording.conduct(bpm, (3, 4), beat * BEAT)
    recording.add(lane, bytes([0x90, pitch, 90]), beat * BEAT)
    if end:
        recording.add(lane, bytes([0x80, pitch, 0]), (beat + 1) * BEAT)


def test_a_take_has_a_track_a_lane_and_goes_on_in_the_right_place_in_the_bar_after_a_jump(tmp_path):
    recording = take.Take(tmp_path / "take.mid")
    recording.start(30 * BEAT, 3 * BEAT)
    play(recording, 1, 60, 30)
    recording.save()
    play(recording, 2, 40, 31, bpm=50)
    recording.start(BEAT, 3 * BEAT)
    play(recording, 1, 62, 1, bpm=50)
    assert notes(recording.close()) == {"Lane 1": [(0, 60), (4, 62)], "Lane 2": [(1, 40)]}
    assert mido.MidiFile(recording.path).length == pytest.approx(0.6 + 4 * 1.2)
    assert list(tmp_path.iterdir()) == [recording.path]


def test_a_journal_cut_short_by_a_power_cut_is_recovered_once(tmp_path):
    recording = take.Take(tmp_path / "take.mid")
    play(recording, 1, 60, 0)
    play(recording, 1, 62, 1, end=False)
    recording.save()
    with (tmp_path / "take.journal").open("ab") as journal:
        journal.write(b"\0\0\n1920 1 803")
    assert (take.recover(tmp_path), take.recover(tmp_path)) == ([recording.path], [])
    assert notes(recording.path) == {"Lane 1": [(0, 60), (1, 62)]}


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    recording, usual = take.Take(tmp_path / "full" / "take.mid"), Path.mkdir
    play(recording, 1, 60, 0)
    recording.save()

    def full(path, **how):
        if path.name == "full":
            raise OSError(errno.ENOSPC, "No space left on device")
        usual(path, **how)

    monkeypatch.setattr(Path, "mkdir", full)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    play(recording, 1, 62, 1)
    with pytest.raises(OSError, match="No space"):
        recording.save()
    assert notes(recording.close()) == {"Lane 1": [(0, 60), (1, 62)]}
