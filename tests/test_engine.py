"""The batch engine against Dexed's."""

import dexed
import numpy as np
import pytest
from scipy.signal import lfilter
from sounds import RATE, loudness_error, patch, random_patches

from evo.synths.dx7 import batch, reference
from evo.synths.dx7.algorithms import OPERATORS
from evo.synths.dx7.voice import INDEX
from evo.synths.synth import Note

NOTE = Note(60, 80, 0.3)
RICH = patch(
    {
        f"OP{number} {name}": value
        for number in range(1, 7)
        for name, value in {
            "OUTPUT LEVEL": 70 + 2 * number,
            "F COARSE": number,
            "F FINE": 7 * number,
            "EG RATE 1": 60 + 5 * number,
            "EG RATE 2": 55,
            "EG LEVEL 2": 85,
            "EG RATE 3": 50,
            "EG LEVEL 3": 92,
            "EG RATE 4": 60,
        }.items()
    }
)


def every_operator(settings):
    return {f"OP{number} {name}": value for number in range(1, 7) for name, value in settings.items()}


def render(engine, patches, note=NOTE, rate=RATE, seconds=0.5):
    return np.array([audio.copy() for audio in engine.render(np.array(patches), note, rate, int(seconds * rate))])


def difference(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(first)


def assert_same_waveform(values, **how):
    (true,), (ours,) = (render(engine, [values], **how) for engine in (reference, batch))
    assert difference(true, ours) < 0.01
    return true


@pytest.mark.parametrize("algorithm", range(32))
def test_every_algorithm_with_and_without_feedback(algorithm):
    loud = {"ALGORITHM": algorithm, "OP6 OUTPUT LEVEL": 90}
    plain, fed = (assert_same_waveform(patch(loud | {"FEEDBACK": depth}, RICH)) for depth in (0, 6))
    assert difference(plain, fed) > 0.002


@pytest.mark.parametrize("algorithm", [0, 1, 7, 17, 30])
@pytest.mark.parametrize(("key", "depth"), [(31, 7), (60, 7), (97, 7), (70, 6)])
def test_chaotic_feedback_gives_dexeds_own_noise(algorithm, key, depth):
    loud = every_operator({"OUTPUT LEVEL": 99, "OSC DETUNE": 9}) | {"ALGORITHM": algorithm, "FEEDBACK": depth}
    source = OPERATORS[algorithm, 0] + 1
    soft = {f"OP{number} OUTPUT LEVEL": 70 for number in range(1, 7) if number != source}
    assert_same_waveform(patch(loud | soft, RICH), note=Note(key, 80, 0.3))


FEATURES = {
    "pitch envelope": {f"PITCH EG LEVEL {n}": level for n, level in enumerate((70, 40, 52, 20), 1)},
    "fixed frequency": {"OP1 MODE": 1, "OP1 F COARSE": 6, "OP1 OSC DETUNE": 12, "PITCH EG LEVEL 4": 60},
    "detune": every_operator({"OSC DETUNE": 0}),
    "transpose": {"TRANSPOSE": 31},
    "velocity": every_operator({"KEY VELOCITY": 7}),
    "rate scaling": every_operator({"RATE SCALING": 7}),
    "delayed attack": {"OP1 EG LEVEL 1": 0, "OP1 EG RATE 1": 25, "OP1 EG RATE 2": 90},
    "pause": {"OP1 EG LEVEL 2": 99, "OP1 EG RATE 2": 50, "OP1 EG LEVEL 3": 0},
    "level after release": {"OP1 EG LEVEL 4": 99},
    "delayed LFO": {"LFO DELAY": 30, "LFO PM DEPTH": 60, "P MODE SENS.": 4},
    "free LFO": {"LFO KEY SYNC": 0, "LFO PM DEPTH": 60, "P MODE SENS.": 4},
    **{f"vibrato {wave}": {"LFO WAVE": wave, "LFO PM DEPTH": 50, "P MODE SENS.": 3} for wave in range(6)},
    **{f"tremolo {n}": {"LFO AM DEPTH": 80} | every_operator({"A MOD SENS.": n}) for n in (1, 2, 3)},
    **{
        f"{side} scaling {curve}": every_operator(
            {"BREAK POINT": point, f"{side} SCALE DEPTH": 30, f"{side} KEY SCALE": curve}
        )
        for side, point in (("L", 80), ("R", 10))
        for curve in range(4)
    },
}


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_changes_the_sound_as_in_dexed(feature):
    base = patch({"ALGORITHM": 4}, RICH)
    true = assert_same_waveform(patch(FEATURES[feature], base))
    assert difference(true, render(reference, [base])[0]) > 0.05


@pytest.mark.parametrize("rate", [16385, 22050, 48000, 96000, 192000])
def test_any_sample_rate(rate):
    assert_same_waveform(patch(FEATURES["pitch envelope"] | FEATURES["vibrato 0"], RICH), rate=rate)


@pytest.mark.parametrize("note", [Note(60, 80, 0.6), Note(33, 127, 0.2), Note(91, 20, 2), Note(60, 80, 0)])
def test_audible_random_voices_meet_the_bound(note):
    true, ours = (render(engine, random_patches(160, note.key), note, seconds=1) for engine in (reference, batch))
    errors = [loudness_error(*pair) for pair in zip(true, ours, strict=True) if abs(pair[0]).max() > 0.002]
    assert len(errors) > 15
    assert np.median(errors) <= 0.01
    assert np.percentile(errors, 90) <= 0.04


@pytest.mark.parametrize("key", [0, 127])
def test_the_ends_of_the_keyboard_with_any_transposition(key):
    for transpose in 0, 48:
        assert_same_waveform(patch({"TRANSPOSE": transpose}, RICH), note=Note(key, 127, 0.3))


def test_a_voice_does_not_depend_on_its_neighbours():
    patches = random_patches(40)
    patches[::3, INDEX["ALGORITHM"]] = 3
    patches[2::7] = patch({"FEEDBACK": 7, "OP6 OUTPUT LEVEL": 99}, RICH)
    patches[1] = patch({"OP1 OUTPUT LEVEL": 99})  # over early, so that alone it takes the short cut through silence
    alone = np.concatenate([render(batch, [values], seconds=1) for values in patches])
    assert np.array_equal(render(batch, patches, seconds=1), alone)


def test_the_reference_has_the_plugins_gain_and_dc_blocker():
    synth = dexed.DexedSynth(RATE)
    synth.load_patch(dexed.Patch.from_sysex(RICH.tobytes() + bytes(10)))
    expected = lfilter([0.125, -0.125], [1, 126 / RATE - 1], synth.render(60, 80, 0.3, 0.5))
    np.testing.assert_allclose(render(reference, [RICH])[0], expected, atol=1e-6)
