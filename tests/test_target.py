import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from sounds import RATE, loudness_error, noise, tone

from evo.errors import UserError
from evo.sound import recording
from evo.sound.pitch import find_pitch
from evo.sound.target import prepare


@pytest.fixture
def load(tmp_path):
    def load(audio, rate=RATE, key=None, hold=None, **part):
        soundfile.write(tmp_path / "sound.wav", audio, rate, "FLOAT")
        return prepare("sound", recording.read(tmp_path / "sound.wav", **part), key, hold)

    return load


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


@pytest.mark.parametrize(
    "command",
    [
        "sox in.wav -b 24 -r 96000 -c 2 out.wav",
        "sox in.wav -b 32 -e float -r 192000 -c 6 out.wav",
        "sox in.wav -D -b 8 -r 8000 out.wav",
        "sox in.wav -r 48000 out.aiff",
        "sox in.wav -r 22050 -c 2 out.flac",
        "sox in.wav -c 2 out.ogg",
        "lame --quiet -b 96 --tt Title --add-id3v2 in.wav out.mp3",
        "lame --quiet -V 4 --resample 32 in.wav out.mp3",
    ],
)
def test_files_from_other_programs_give_the_same_target(tmp_path, load, command):
    words = command.split()
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    audio = tone(220, decay=1) * np.minimum(np.arange(RATE) / 200, 1)
    soundfile.write(tmp_path / "in.wav", np.concatenate([silence(0.7), audio]), RATE)
    subprocess.run(words, cwd=tmp_path, check=True)
    target, clean = prepare("out", recording.read(tmp_path / words[-1])), load(audio)
    assert (target.key, target.cents) == (57, 0)
    assert len(target.audio) == pytest.approx(len(clean.audio), abs=0.025 * RATE)  # lossy codecs smear an attack
    assert loudness_error(clean.audio[:40000], target.audio[:40000]) < 0.15


@pytest.mark.parametrize("lead", [0.1, 0.249, 30])
def test_leading_silence_makes_no_difference(load, lead):
    assert np.array_equal(load(np.concatenate([silence(lead), tone()])).audio, load(tone()).audio)


@pytest.mark.parametrize(
    "background", [noise(7) / 5000, noise(7) / 9, np.append(silence(0.5), noise(6.5) / 50), silence(7) + 0.2]
)
def test_the_wait_before_a_note_is_skipped_even_with_hiss_or_offset(load, background):
    target = load(np.concatenate([silence(6), tone()]) + background)
    assert (target.key, len(target.audio)) == (60, pytest.approx(RATE, abs=100))


def test_a_swell_out_of_hiss_is_found(load):
    swell = tone(seconds=2, decay=0) * np.linspace(0, 1, 2 * RATE)
    target = load(np.concatenate([silence(6), swell]) + noise(8) / 50)
    assert (target.key, len(target.audio)) == (60, pytest.approx(2 * RATE, rel=0.05))
    assert "background noise" in target.remarks[0]


def test_the_first_note_is_taken_even_if_it_is_quiet(load):
    assert load(np.concatenate([silence(1), tone(seconds=9) / 30, tone(440)])).key == 60


def test_a_slow_attack_is_not_taken_for_a_wait(load):
    assert len(load(tone(seconds=3, decay=-1) / 30).audio) == pytest.approx(3 * RATE, abs=100)


@pytest.mark.parametrize("cents", [-40, 25])
def test_a_target_is_brought_to_pitch(load, cents):
    target = load(tone(440 * 2 ** (cents / 1200), seconds=6, decay=0.1))
    assert (target.key, target.cents, len(target.audio)) == (69, cents, 4 * RATE)
    assert find_pitch(target.audio, RATE).cents == pytest.approx(0, abs=1)


def test_the_release_is_found_and_both_findings_can_be_overruled(load):
    audio = np.concatenate([silence(0.5), tone(decay=0), tone(decay=30)])
    assert load(audio).hold == pytest.approx(1, abs=0.05)
    target = load(audio, key=48, hold=0.25)
    assert (target.key, target.hold) == (48, 0.25)


def test_noise_is_a_valid_target(load):
    target = load(noise())
    assert (target.pitched, target.key, target.cents) == (False, 60, 0)


def test_start_and_length_pick_a_sound(load):
    take = np.concatenate([tone(220), silence(1), tone(330), tone(440)])
    target = load(take, start=1.5, length=1.5)
    assert (target.key, len(target.audio)) == (64, pytest.approx(RATE, abs=100))


def test_a_long_file_is_cut_says_so_and_is_not_read_further(load):
    target = load(np.concatenate([silence(2), tone(seconds=5, decay=0.1), np.full(RATE, np.nan)]))
    assert len(target.audio) == 4 * RATE
    assert "first 4 s after the onset at 2.00 s" in target.remarks[0]
    assert not load(tone(seconds=4)).remarks


def test_stereo_that_cancels_is_not_silence(load):
    target = load(np.column_stack([tone(), -tone()]))
    assert np.array_equal(target.audio, load(tone()).audio)
    assert "cancel" in target.remarks[0]


@pytest.mark.parametrize("gain", [1e-3, 32768, 1e30])
def test_any_level_will_do(load, gain):
    target = load(tone() * gain)
    assert target.key == 60
    assert abs(target.audio).max() < 1.01


@pytest.mark.parametrize(
    ("audio", "part", "cause"),
    [
        (silence(0), {}, "no audio"),
        (silence(1), {}, "is silent"),
        (noise() / 20000, {}, "is silent"),
        (silence(1) + 0.3, {}, "is silent"),
        (np.append(tone(), np.nan), {}, "not finite"),
        (np.append(tone(), np.inf), {}, "not finite"),
        (tone()[:50], {}, "under 5 ms"),
        (tone(), {"start": 2}, "ends at 1.00 s"),
        (np.append(silence(1), tone()), {"length": 0.5}, "is silent in the part"),
    ],
)
def test_a_file_with_no_usable_sound_is_refused(load, audio, part, cause):
    with pytest.raises(UserError, match=cause):
        load(audio, **part)


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.flac", "a.raw"])
@pytest.mark.parametrize(("contents", "cause"), [(b"", "is empty"), (b"<html>Not found</html>" * 99, "not audio")])
def test_a_file_that_is_not_audio_is_refused(tmp_path, name, contents, cause):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(UserError, match=cause):
        recording.read(tmp_path / name)


def test_what_would_fill_the_memory_or_never_answer_is_refused(load, tmp_path):
    with pytest.raises(UserError, match="samples a second"):
        load(np.column_stack([tone()[:99]] * 33), 192_000)
    with pytest.raises(UserError, match="not a file"):
        recording.read(tmp_path)


def test_an_opening_is_finite_and_shorter_with_many_channels(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "OPENING_SAMPLES", 400)
    soundfile.write(tmp_path / "wide.wav", np.column_stack([np.append(np.nan, tone())] * 4), RATE, "FLOAT")
    assert np.array_equal(recording.opening(tmp_path / "wide.wav")[0], np.append(0, tone()[:99]))
