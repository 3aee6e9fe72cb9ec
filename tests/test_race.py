"""`auto` for the DX7: glimpses, what a target calls for, the race, and several samples."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.stats import spearmanr
from sounds import RATE, noise, patch, tone

from bridge.maps import SoundMap
from evo import lanes
from evo.jit import kernel
from evo.search.loop import Limits
from evo.search.race import Climb
from evo.sound.climber import VoiceClimber
from evo.sound.match import Match
from evo.sound.matcher import Matcher, axes_for, ready_scorer
from evo.sound.pitch import find_pitch
from evo.sound.recording import Recording
from evo.sound.samples import together
from evo.sound.settings import UNSTEERED, Settings, Steering
from evo.sound.target import prepare
from evo.sound.traits import traits_of
from evo.store import Run, SavedSearch
from evo.synths.dx7 import fourier, reference, sysex
from evo.synths.dx7.voice import INDEX, of_operators
from evo.synths.instrument import DX7, Choice
from evo.synths.synth import Note
from tui.cli import main

TIMES = np.arange(2 * RATE) / RATE
PLUCK = patch(
    {"OP1 OUTPUT LEVEL": 99, "OP2 OUTPUT LEVEL": 80, "OP2 F COARSE": 3, "OP2 EG LEVEL 2": 60, "OP2 EG RATE 2": 55}
)


def play(voice, key=60, velocity=80, hold=0.4, seconds=0.5):
    return next(reference.render(voice[None], Note(key, velocity, hold), RATE, int(seconds * RATE)))


def heard(audio, **facts):
    return prepare("sound", Recording(audio.astype(np.float32), RATE), **facts)


def sung(cents=0 * TIMES, level=1):
    phase = 2 * np.pi * np.cumsum(261.63 * 2 ** (cents / 1200)) / RATE
    return 0.2 * level * sum(np.sin(number * phase) / number for number in (1, 2, 3))


def race(target, evaluations, steering=UNSTEERED, **settings):
    with closing(ready_scorer(target, Settings(seed=1, **settings), 2)) as scorer:
        matcher = Matcher(scorer, SavedSearch(0, [], {}, axes_for(scorer), 0, 0, np.empty(0), None), steering)
        found = []
        for _ in matcher.reporting(Limits(evaluations=evaluations), 0, found.append):
            pass
    return matcher.map, found


@kernel
def power_spectra(frames, turns, power):
    fourier.power_spectra(frames, turns, power)


@pytest.mark.parametrize("size", [8, 512, 4096])
def test_the_transform_in_lanes_is_numpys(size):
    audio = np.random.default_rng(0).standard_normal((size, lanes.LANES), np.float32)
    (places, turns), frames, power = fourier.transform(size), lanes.aligned(size), lanes.aligned(size // 2)
    frames[places] = audio
    power_spectra(frames, turns, power)
    assert np.allclose(power[1:], abs(np.fft.rfft(audio, axis=0)[1:-1]) ** 2, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("settings", [{}, {"loss": "lsd"}, {"loss": "lsd", "space": "paper-6op", "rate": 22050}])
def test_glimpses_rank_voices_as_whole_notes_do(settings):
    with closing(ready_scorer(heard(sung(level=np.exp(-TIMES))), Settings(**settings), 2)) as scorer:
        rng = np.random.default_rng(0)
        climber = VoiceClimber(scorer, scorer.space, {})
        starts = climber.random(48, rng)
        voices, _ = climber.climb([Climb(start, 40) for start in starts], starts, rng)
        same, guesses = climber.climb([Climb(voice, 1, stage=2) for voice in voices], starts, rng)
        errors = scorer.estimate(voices)[0]
        assert np.median(errors) < np.median(scorer.estimate(starts)[0])
    assert np.array_equal(same, voices)
    assert spearmanr(guesses, errors).statistic > 0.9


@pytest.mark.parametrize(
    ("audio", "wanted"),
    [
        (sung() + noise(2) / 300, {}),
        (sung(level=np.exp(-4 * TIMES)), {"fades": True}),
        (sung(30 * np.sin(2 * np.pi * 5.5 * TIMES)), {"vibrato": 5.5, "vibrato_cents": 30}),
        (sung(level=1 + 0.6 * np.sin(2 * np.pi * 7 * TIMES)), {"tremolo": 7, "beats": True}),
        (sung(-150 * np.exp(-TIMES / 0.06)), {"glides": True}),
        (sung() + sung(10 + 0 * TIMES), {"beats": True, "tremolo": None}),
    ],
    ids=["steady", "plucked", "vibrato", "tremolo", "scoop", "chorus"],
)
def test_a_target_calls_for_what_it_has_and_no_more(audio, wanted):
    traits = traits_of(heard(audio), 80)
    for name in ("vibrato", "vibrato_cents", "tremolo", "beats", "glides", "fades"):
        if (value := wanted.get(name, 0)) is not None:
            assert float(getattr(traits, name)) == pytest.approx(float(value), rel=0.1), name


def test_a_target_too_high_to_match_gets_a_remark():
    assert "above 16 kHz" in heard(tone(19000, 0.1, partials=[1])).remarks[0]
    assert not heard(np.diff(noise(0.1), 3)).remarks  # a bright hi-hat


def test_a_race_beats_the_papers_method_with_a_voice_that_can_be_played():
    target = heard(play(PLUCK))
    (elite_map, _), (papers, _) = race(target, 700), race(target, 700, method="ns-gc")
    assert elite_map.best_error < min(0.15, papers.best_error / 2)
    assert elite_map.metrics(elite_map.elites().errors).qd_score > papers.metrics(papers.elites().errors).qd_score

    (best,) = elite_map.elites().best(1).genomes
    for key in (36, 60, 84):
        pitch = find_pitch(play(best, key), RATE, key)
        assert abs(pitch.cents) < 10
        assert 0.04 < abs(play(best, key)).max() < 1
    assert np.std(play(best, velocity=120)) > 1.5 * np.std(play(best, velocity=30))
    assert not play(best, seconds=12)[-RATE:].any()
    assert not best[[INDEX["LFO PM DEPTH"], INDEX["LFO AM DEPTH"], *of_operators("MODE")]].any()


def test_a_vibrato_is_carried_into_the_voice():
    (best,) = race(heard(sung(30 * np.sin(2 * np.pi * 5.5 * TIMES))[:RATE]), 264)[0].elites().best(1).genomes
    traits = traits_of(heard(play(best, hold=2, seconds=2), key=60), 80)
    assert traits.vibrato == pytest.approx(5.5, abs=0.4)
    assert 15 < traits.vibrato_cents < 50


def test_a_focus_is_searched_more_than_the_rest():
    target, region = heard(tone(seconds=0.1)), (0, 12, 9, 19)

    def inside(steering):
        elite_map, found = race(target, 400, steering)
        across, up = elite_map.cells(np.vstack([some.descriptors for some in found[1:]])).T
        return np.mean((across <= 9) & (up >= 12))

    assert inside(Steering(focus=region)) > 1.3 * inside(UNSTEERED)


def test_a_parents_modulator_cannot_become_a_carrier_that_never_ends():
    parent = patch({"OP2 EG LEVEL 4": 99, "OP2 EG RATE 4": 0, "OP2 RATE SCALING": 5}, PLUCK)
    _, found = race(heard(tone(seconds=0.1)), 264, Steering(parent=tuple(parent.tolist())))
    children = found[-1].genomes
    assert (children[:, INDEX["OP2 RATE SCALING"]] == 5).all()
    assert not children[:, of_operators("EG LEVEL 4")].any()
    assert children[:, of_operators("EG RATE 4")].min() >= 35


@pytest.mark.parametrize("preset", [True, False])
def test_a_run_that_is_carried_on_inherits_from_its_preset_and_from_nothing_else(preset, tmp_path):
    start = tuple(patch({"OP2 RATE SCALING": 5}, PLUCK).tolist()) * preset
    target, path = heard(tone(seconds=0.1)), tmp_path / "run.ecotone"
    with closing(Match.start(path, target, Settings(seed=1), 2, Choice(DX7, start))) as match:
        list(match.generations(Limits(evaluations=0)))  # one voice, which agrees with itself on everything
    with closing(Match.resume(path, path, 2)) as match:
        list(match.generations(Limits(evaluations=64)))
        voices = match.map.all_elites().genomes
    assert set(voices[:, INDEX["OP2 RATE SCALING"]]) == {5 * preset}
    assert np.ptp(voices[:, of_operators("R SCALE DEPTH")], axis=0).any() != preset


def test_locked_levels_that_are_quiet_still_give_a_map():
    locks = dict.fromkeys(of_operators("OUTPUT LEVEL").tolist(), 70)
    assert len(race(heard(tone(seconds=0.1)), 200, Steering(locks))[0].elites()) > 10


def test_layers_of_a_note_get_velocities_from_their_levels():
    soft, loud, high = heard(tone() / 4), heard(tone()), heard(tone(523.25) / 9)
    for samples, first, others, wanted in [
        ([soft, loud, high], None, None, [55, 110, 110]),
        ([soft, loud], 40, None, [40, 80]),
        ([soft, high], None, None, [80, 80]),
        ([soft, loud], None, [5], [80, 5]),
    ]:
        assert [sample.velocity for sample in together(samples, first, others, 80).samples] == wanted


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """Of a voice that is far duller up the keyboard."""
    monkeypatch.chdir(tmp_path)
    voice = patch({"OP2 BREAK POINT": 31, "OP2 R SCALE DEPTH": 45}, PLUCK)
    for key in (48, 84):
        soundfile.write(f"{key}.wav", play(voice, key, hold=0.2, seconds=0.25), RATE)


def test_one_voice_matches_several_samples_and_its_run_remembers_them(samples):
    assert main(["match", "48.wav", "--also", "84.wav", "--evaluations", "650", "--seed", "1", "--out", "both"]) == 0
    result = json.loads(Path("both/result.json").read_text())
    assert [sample["note"] for sample in result["samples"]] == [48, 84]
    assert result["error"] == pytest.approx(np.mean([sample["error"] for sample in result["samples"]]))
    assert result["error"] < 0.25
    (best,) = sysex.read(Path("both/best.syx")).voices
    assert best.patch[[*of_operators("L SCALE DEPTH"), *of_operators("R SCALE DEPTH")]].any()

    assert main(["match", "both", "--evaluations", "0", "--out", "again"]) == 0
    assert json.loads(Path("again/result.json").read_text())["samples"] == result["samples"]
    with closing(Run(Path("both/run.ecotone"))) as run:
        sounds = SoundMap.read(run, run.latest_search("sound"), run.instruments())
    assert [facts["key"] for facts, _ in sounds.afresh(9, sounds.instrument, None).task.others] == [84]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("48.wav --also-notes 60", "describes the files of --also"),
        ("48.wav --also 84.wav --also-velocities 1,2", "one value for each file of --also: 1, not 2"),
        ("48.wav --also" + " 84.wav" * 12, "at most 12 samples"),
        ("48.wav --also gone.wav", "gone.wav"),
        ("48.wav --also 48.wav", "at about the same level"),
        ("--also 48.wav 84.wav", "Name the first sample"),
        (". --also 84.wav", "not a folder"),
    ],
)
def test_samples_that_make_no_sense_are_refused(samples, capsys, words, reason):
    assert main(["match", *words.split(), "--out", "out"]) == 1
    assert reason in capsys.readouterr().err
    assert not Path("out").exists()
