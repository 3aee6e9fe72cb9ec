"""Reading `.syx` files as people have them, and writing strictly valid ones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evo.errors import UserError
from evo.synths.dx7.voice import DEFAULTS, MAXIMA, NAME_LENGTH, PARAMETERS, Voice

Bytes = NDArray[np.uint8]

BANK_VOICES = 32
VOICE_SIZE = len(PARAMETERS) + NAME_LENGTH
PACKED_SIZE = 128
MAX_FILE_SIZE = 16 << 20  # about 130,000 voices
MOST_MESSAGES = 200_000

SINGLE, BANK = 0, 9  # Yamaha's format numbers
_LAYOUTS = {SINGLE: (1, VOICE_SIZE), BANK: (BANK_VOICES, PACKED_SIZE)}
_OTHER_FORMATS = {
    1: "DX7 or TX7 performance data",
    2: "DX7 or TX7 performance data",
    3: "a voice for a four-operator synth (DX21, DX100, TX81Z)",
    4: "voices for a four-operator synth (DX21, DX100, TX81Z)",
    5: "the DX7II's additions to a voice",
    6: "the DX7II's additions to a bank",
    0x7E: "performance or system data for a DX7II or a later Yamaha synth",
}
_DUMP_HEADER = re.compile(rb"\xf0\x43[\x00-\x0f]([\x00-\x7f])[\x00-\x7f]{2}")
_HEADERLESS_TOLERANCE = 0.03  # the share of impossible values above which unlabelled bytes are taken for something else

_BYTES, _SHIFTS, _BITS = np.array([(entry.byte, entry.shift, entry.bits) for entry in PARAMETERS], np.uint8).T
_MASKS = (1 << _BITS) - 1


@dataclass
class Contents:
    voices: list[Voice] = field(default_factory=list)
    clamped: int = 0
    high_bits: int = 0
    bad_checksums: int = 0
    missing: int = 0

    @property
    def repairs(self) -> str:
        """What was wrong with the file, in one line. Empty for a clean file."""
        counts = {
            "out-of-range values clamped": self.clamped,
            "bytes above 127 masked": self.high_bits,
            "wrong or missing checksums": self.bad_checksums,
            "voices missing from a dump that is cut short": self.missing,
        }
        return "; ".join(f"{what}: {count}" for what, count in counts.items() if count)


def _checksum(payload: bytes) -> int:
    return -sum(payload) & 127


def _records(payload: bytes, size: int) -> Bytes:
    """The whole voices in some bytes, one a row."""
    return np.frombuffer(payload, np.uint8, len(payload) // size * size).reshape(-1, size)


def _values(records: Bytes) -> Bytes:
    """Bits that the format leaves unused are dropped, as Dexed drops them."""
    packed = records.shape[1] == PACKED_SIZE
    values = records[:, _BYTES] >> _SHIFTS & _MASKS if packed else records[:, : len(PARAMETERS)] & 127
    return np.array(values, np.uint8, order="C")


def _readable(name: str) -> str:
    return re.sub(r"[^ -~]", " ", name)[:NAME_LENGTH].rstrip()


def _dumps(data: bytes, contents: Contents) -> Iterator[Bytes]:
    """The voices of each dump. Its format number gives its length, since byte counts and end marks are often wrong."""
    headers = list(_DUMP_HEADER.finditer(data))
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        if layout := _LAYOUTS.get(header[1][0]):
            count, size = layout
            body = data[header.end() : following.start() if following else None]
            if len(body) <= count * size:
                body = body.removesuffix(b"\xf7")
            payload, checksum = body[: count * size], body[count * size :][:1]
            records = _records(payload, size)
            contents.missing += count - len(records)
            contents.bad_checksums += len(records) == count and checksum != bytes([_checksum(payload)])
            yield records


def _headerless(data: bytes) -> Iterator[Bytes]:
    """Bare voices, if the size fits and the values are those that a DX7 has."""
    for size in (PACKED_SIZE, VOICE_SIZE):
        if data and len(data) % size == 0:
            records = _records(data, size)
            values = _values(records)
            impossible = np.mean(values > MAXIMA) + np.mean(records > 127)
            # Text passes for packed voices, but has none of the small numbers that every voice has. Zeros pass too.
            plausible = np.mean(records < 9) > 0.03 and np.mean(records[:, -NAME_LENGTH:] >= 32) > 0.5
            if impossible < _HEADERLESS_TOLERANCE and plausible:
                yield records
                return


def _why_no_voices(data: bytes) -> str:
    formats = [header[1][0] for header in _DUMP_HEADER.finditer(data)]
    if any(number in _LAYOUTS for number in formats):
        return "it is cut short before the end of its first voice"
    if known := [_OTHER_FORMATS[number] for number in formats if number in _OTHER_FORMATS]:
        return f"it holds {known[0]}"
    if re.match(rb"\xf0\x43[\x10-\x1f]", data):
        return "it holds only changes to single parameters"
    if data.startswith(b"\xf0"):
        return "it is SysEx for another instrument"
    return "it is neither SysEx nor a bare bank" if data else "it is empty"


def parse(data: bytes) -> Contents:
    contents = Contents()
    groups = _dumps(data, contents) if _DUMP_HEADER.search(data) else _headerless(data)
    for _, alike in groupby(groups, key=lambda records: records.shape[1]):  # NumPy is slow a voice at a time
        records = np.concatenate(list(alike))
        values = _values(records)
        contents.clamped += int(np.count_nonzero(values > MAXIMA))
        contents.high_bits += int(np.count_nonzero(records > 127))
        names = (_readable(name.tobytes().decode()) for name in records[:, -NAME_LENGTH:] & 127)
        contents.voices += map(Voice, names, np.minimum(values, MAXIMA))
    return contents


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_SIZE + 1)
    if len(data) > MAX_FILE_SIZE:
        raise UserError(f"{path} is over {MAX_FILE_SIZE >> 20} MB, the limit for a file of voices. Split it.")
    if data.count(b"\xf0\x43") > MOST_MESSAGES:
        raise UserError(f"{path} has over {MOST_MESSAGES:,} messages. Choose a DX7 voice or bank dump.")
    contents = parse(data)
    if not contents.voices:
        raise UserError(f"{path} has no DX7 voices: {_why_no_voices(data)}. Choose a DX7 voice or bank dump.")
    return contents


def fitted_name(name: str) -> str:
    """Such as "trumpe 3,7": a long name keeps its last word, which tells it from its relatives."""
    start, _, end = name.rpartition(" ")
    short = f"{start[: NAME_LENGTH - len(end) - 1]} {end}"
    return _readable(short if len(name) > NAME_LENGTH > len(end) + 1 else name)


def _name_bytes(voice: Voice) -> bytes:
    return _readable(voice.name).ljust(NAME_LENGTH).encode()


def _dump(format_number: int, payload: bytes) -> bytes:
    return bytes([0xF0, 0x43, 0, format_number, *divmod(len(payload), 128), *payload, _checksum(payload), 0xF7])


def single(voice: Voice) -> bytes:
    """The 163-byte dump of one voice."""
    return _dump(SINGLE, np.minimum(voice.patch, MAXIMA).tobytes() + _name_bytes(voice))


def _packed(voice: Voice) -> bytes:
    record = np.zeros(PACKED_SIZE - NAME_LENGTH, np.uint8)
    np.bitwise_or.at(record, _BYTES, np.minimum(voice.patch, MAXIMA) << _SHIFTS)
    return record.tobytes() + _name_bytes(voice)


def bank(voices: Sequence[Voice]) -> bytes:
    """The 4,104-byte dump of up to 32 voices. Spare places get a silent voice."""
    if len(voices) > BANK_VOICES:
        raise ValueError(f"a bank holds {BANK_VOICES} voices, not {len(voices)}")
    spare = [Voice("(empty)", DEFAULTS)] * (BANK_VOICES - len(voices))
    return _dump(BANK, b"".join(map(_packed, [*voices, *spare])))
