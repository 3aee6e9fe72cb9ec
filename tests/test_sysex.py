import dexed
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sounds import patch, random_patches

from evo.errors import UserError
from evo.synths.dx7 import sysex
from evo.synths.dx7.voice import INDEX, MAXIMA, PARAMETERS, Voice

VOICES = [Voice(f"VOICE {number}", values) for number, values in enumerate(random_patches(32))]
BANK = sysex.bank(VOICES)
PAYLOAD = BANK[6:-2]
UNPACKED = b"".join(sysex.single(voice)[6:-2] for voice in VOICES)
SUPPLEMENT = b"\xf0\x43\x00\x06\x08\x60" + bytes(1121) + b"\xf7"
PARAMETER_CHANGE = b"\xf0\x43\x10\x00\x69\x28\xf7"


def plain(voices):
    return [(name, values.tolist()) for name, values in voices]


def read(tmp_path, data):
    (tmp_path / "voices.syx").write_bytes(data)
    return sysex.read(tmp_path / "voices.syx")


def test_the_table_has_dexeds_names_at_dexeds_bytes():
    assert len(PARAMETERS) == len(INDEX) == 145
    names = "OP6 EG RATE 1", "OP1 OUTPUT LEVEL", "OP3 A MOD SENS.", "ALGORITHM", "P MODE SENS.", "TRANSPOSE"
    assert [INDEX[name] for name in names] == [0, 121, 77, 134, 143, 144]


def test_dexed_reads_our_bank(tmp_path):
    (tmp_path / "bank.syx").write_bytes(BANK)
    theirs = dexed.Patch.load_bank(str(tmp_path / "bank.syx"))
    assert [(voice.name.strip(), list(voice.to_sysex()[:145])) for voice in theirs] == plain(VOICES)


@given(st.binary(min_size=145, max_size=145), st.text())
def test_what_we_write_is_strictly_valid_and_reads_back(values, name):
    voice = Voice(name, np.frombuffer(values, np.uint8))
    for dump, header, size in (sysex.single(voice), "f0430000011b", 163), (sysex.bank([voice]), "f04300092000", 4104):
        assert (len(dump), dump[:6].hex(), dump[-1]) == (size, header, 0xF7)
        assert max(dump[1:-1]) < 128
        assert sum(dump[6:-1]) % 128 == 0
        contents = sysex.parse(dump)
        assert not contents.repairs
        assert contents.voices[0].patch.tolist() == np.minimum(voice.patch, MAXIMA).tolist()
        assert contents.voices[0].name.isprintable()


@pytest.mark.parametrize(
    ("data", "copies", "repair"),
    [
        pytest.param(PAYLOAD, 1, "", id="no header"),
        pytest.param(UNPACKED, 1, "", id="no header, unpacked"),
        pytest.param(b"".join(map(sysex.single, VOICES)), 1, "", id="single voices"),
        pytest.param(b"".join([*map(sysex.single, VOICES), BANK, *map(sysex.single, VOICES)]), 3, "", id="mixed"),
        pytest.param(BANK + BANK, 2, "", id="joined"),
        pytest.param(BANK[:-1] + BANK, 2, "", id="joined, no end mark"),
        pytest.param(b"Saved by a librarian\r\n" + BANK + b"\x1a" * 120, 1, "", id="text around"),
        pytest.param(b"\xf0\x43\x0e\x09\x10\x00" + BANK[6:], 1, "", id="device number and wrong count"),
        pytest.param((PARAMETER_CHANGE + SUPPLEMENT + BANK) * 2, 2, "", id="DX7II"),
        pytest.param(BANK[:-2] + bytes([BANK[-2] ^ 1, 0xF7]), 1, "checksums: 1", id="wrong checksum"),
        pytest.param(BANK[:-2] + b"\xf7", 1, "checksums: 1", id="no checksum"),
        pytest.param(BANK[:9] + bytes([BANK[9] | 128]) + BANK[10:], 1, "above 127 masked: 1", id="high bit"),
    ],
)
def test_an_untidy_file_gives_the_voices_of_a_clean_one(tmp_path, data, copies, repair):
    contents = read(tmp_path, data)
    assert plain(contents.voices) == plain(VOICES) * copies
    assert contents.repairs.endswith(repair)
    assert bool(contents.repairs) == bool(repair)


def test_a_bank_cut_short_gives_its_whole_voices(tmp_path):
    contents = read(tmp_path, BANK[:520])
    assert plain(contents.voices) == plain(VOICES[:4])
    assert contents.repairs.endswith("cut short: 28")


def test_values_out_of_range_are_clamped_and_counted():
    dump = bytearray(sysex.single(Voice("X", patch())))
    dump[6 + INDEX["OP1 OUTPUT LEVEL"]], dump[6 + INDEX["LFO WAVE"]] = 127, 7
    contents = sysex.parse(bytes(dump))
    assert plain(contents.voices) == plain([("X", patch({"OP1 OUTPUT LEVEL": 99, "LFO WAVE": 5}))])
    assert contents.clamped == 2


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (BANK[:100], "cut short"),
        (BANK[:3] + b"\x04" + BANK[4:], "four-operator"),
        (b"Manager\0" + BANK[:3] + b"\x02" + BANK[4:], "performance"),
        (SUPPLEMENT, "DX7II"),
        (PARAMETER_CHANGE * 3, "single parameters"),
        (b"\xf0\x41\x10\x16\x12\x00\xf7", "another instrument"),
        (bytes(4096), "neither"),
        (b"A LIST OF VOICES" * 256, "neither"),
        (np.random.default_rng(0).integers(0, 128, 4096, np.uint8).tobytes(), "neither"),
        (bytes(sysex.MAX_FILE_SIZE + 1), "limit"),
        (BANK[:6] * (sysex.MOST_MESSAGES + 1), "messages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_voices_is_refused_with_the_reason(tmp_path, data, reason):
    with pytest.raises(UserError, match=f"syx.*{reason}"):
        read(tmp_path, data)


@given(st.integers(0, len(BANK)), st.integers(0, len(BANK)), st.binary(max_size=200))
def test_no_damage_gives_a_voice_out_of_range(keep, resume, junk):
    for name, values in sysex.parse(BANK[:keep] + junk + BANK[resume:]).voices:
        assert name.isprintable()
        assert (values <= MAXIMA).all()
