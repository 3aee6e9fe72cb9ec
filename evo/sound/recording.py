"""Audio files: taking one sound out of one, reading no more than that needs, and writing one."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import soundfile

from evo.errors import UserError
from evo.synths.synth import Audio

SUFFIXES = (".wav", ".wave", ".aif", ".aiff", ".aifc", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".caf")
UNREADABLE = (".m4a", ".aac", ".wma")  # listed so that they are refused by name, not passed over
SECONDS = 4.0
ONSET = 0.01  # a sound starts with its first sample within 40 dB of its peak
SILENCE = 1e-4  # -80 dBFS, which is above dither
ROOM_NOISE = 0.07  # a steady level under this may be only the wait for a sound, so the search for one goes on
CONTRAST = 8  # how many times louder than the noise around it a sound is
LONGEST_WAIT = 600  # seconds
OPENING = 120  # seconds
MOST_SAMPLES = 32 * 192_000  # a second, over all channels
OPENING_SAMPLES = OPENING * 2 * 96_000  # so a file with more to the second has a shorter opening
CANCELLING = 0.1  # the share of the channels' energy under which their mix no longer stands for them

BLOCK_SECONDS = 0.25
BLOCKS = 18  # from the one with the onset: SECONDS, and room for a flat sound to shrink when it is brought to pitch


@dataclass(frozen=True)
class Recording:
    audio: Audio  # mono, from at most two blocks before the onset
    rate: int
    start: float = 0  # seconds into the file
    remarks: tuple[str, ...] = ()


def onset(audio: Audio) -> int:
    level = np.abs(audio)
    return int(np.argmax(level >= ONSET * level.max()))


def _noise_gate(levels: Audio) -> float:
    """A level above the steady noise that a take opens with, if a sound then stands out of it. Otherwise 0."""
    levels = levels[np.argmax(levels >= SILENCE) :]
    steady = int(np.argmax(levels > 2 * levels[0]))
    # After a short wait the sound must leap out, or the wait may have been the start of a swell.
    sound = levels if steady >= 8 else levels[: steady + 2]
    return 2 * float(levels[0]) if steady >= 2 and sound.max() >= CONTRAST * levels[0] else 0


def _scan(file: soundfile.SoundFile, block: int, frames: int) -> tuple[int, float]:
    """The block in which the first sound starts, and a noise gate if the usual rule would start it earlier."""
    levels = np.empty(0, np.float32)
    first, gate = 0, 0.0
    for start in range(0, frames, block):
        samples = file.read(min(block, frames - start), "float32")
        if not len(samples) or not np.isfinite(samples).all():
            return (first if levels.any() else len(levels)), gate
        halves = np.divide(samples.T, 2, order="C")  # NumPy is many times slower across channels than along one
        levels = np.append(levels, np.ptp(halves, axis=-1).max())  # blind to a DC offset
        peak, above_noise = levels.max(), _noise_gate(levels)
        gate = above_noise if above_noise > ONSET * peak else 0
        first = int(np.argmax(levels >= max(gate, ONSET * peak)))
        if len(levels) >= first + BLOCKS:
            loudest, softest = levels[first : first + BLOCKS].max(), levels[first + 1 : first + BLOCKS].min()
            if gate or loudest >= min(ROOM_NOISE, max(CONTRAST * float(softest), SILENCE)):
                break
    return first, gate


def _mono(channels: Audio) -> tuple[Audio, tuple[str, ...]]:
    mix = reduce(np.add, channels.T) / channels.shape[1]
    whole, *energies = (np.einsum("i,i", audio, audio, dtype=np.float64) for audio in (mix, *channels.T))
    if whole >= CANCELLING * np.mean(energies):
        return mix, ()
    loudest = int(np.argmax(energies))
    return channels[:, loudest].copy(), (f"The channels cancel in mono, so only channel {loudest + 1} is used.",)


def _read(path: Path, file: soundfile.SoundFile, start: float, length: float) -> Recording:
    rate = file.samplerate
    if not file.frames:
        raise UserError(f"{path} holds no audio. Choose another file.")
    if start * rate >= file.frames:
        raise UserError(f"{path} ends at {file.frames / rate:.2f} s. Start earlier.")
    begin = file.seek(int(start * rate))
    end = int(min(file.frames, begin + max(length * rate, 1)))
    block = math.ceil(BLOCK_SECONDS * rate)
    first, gate = _scan(file, block, min(end - begin, LONGEST_WAIT * rate))

    lead = block if first else 0
    begin = file.seek(begin + first * block - lead)
    channels = file.read(min(end - begin, lead + BLOCKS * block), "float32", always_2d=True)
    if not np.isfinite(channels).all():
        raise UserError(f"{path} has samples that are not finite numbers. Export it again.")
    audio, remarks = _mono(channels)
    if not len(audio) or np.ptp(audio / 2) < SILENCE:
        part = " in the part that was read" if start or min(end, LONGEST_WAIT * rate) < file.frames else ""
        raise UserError(f"{path} is silent{part}: no sound reaches -80 dBFS. Choose another file, or another start.")
    if lead:
        audio -= np.median(audio[:lead])  # a DC offset would pass for the onset
    noise = int(np.argmax(np.abs(audio) >= gate))
    if gate:
        remarks += (f"Took the first {(begin + noise) / rate:.2f} s for background noise.",)
    return Recording(audio[noise:], rate, (begin + noise) / rate, remarks)


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    if path.exists() and not path.is_file():  # a pipe would never answer
        raise UserError(f"{path} is not a file. Name a recording.")
    with path.open("rb") as raw:  # for the system's own words on a file that is missing or forbidden
        if not raw.read(1):
            raise UserError(f"{path} is empty. Choose another file.")
    try:
        # soundfile cannot encode a name that is not UTF-8, and on Windows needs it as text.
        with soundfile.SoundFile(path if os.name == "nt" else bytes(path)) as file:
            if file.samplerate * file.channels > MOST_SAMPLES:
                raise UserError(f"{path} has over {MOST_SAMPLES:,} samples a second. Export it in stereo, at 48 kHz.")
            yield file
    except (soundfile.LibsndfileError, TypeError) as error:  # TypeError is for a name that ends in .raw
        raise UserError(
            f"{path} is damaged, or is not audio in WAV, AIFF, FLAC, MP3 or Ogg. Export it as one."
        ) from error


def read(path: Path, start: float = 0, length: float = math.inf) -> Recording:
    """The first sound within `length` seconds of `start`."""
    with _opened(path) as file:
        return _read(path, file, start, length)


def opening(path: Path) -> tuple[Audio, int]:
    """A file's first minutes as they are, and their rate, to choose a part from."""
    with _opened(path) as file:
        frames = min(OPENING * file.samplerate, OPENING_SAMPLES // file.channels)
        channels = file.read(frames, "float32", always_2d=True)
        channels[~np.isfinite(channels)] = 0
        return _mono(channels)[0], file.samplerate


def audio_files(folder: Path) -> list[Path]:
    """Not those in subfolders, nor hidden ones such as macOS's "._" companions."""
    paths = sorted(
        path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES + UNREADABLE and path.is_file()
    )
    if not paths:
        raise UserError(f"{folder} has no WAV, AIFF, FLAC, MP3 or Ogg files. Name a file, or another folder.")
    return paths


def write_wav(path: Path, audio: Audio, rate: int) -> None:
    encoded = io.BytesIO()  # so that a full disk gives the system's own error
    soundfile.write(encoded, audio, rate, "PCM_24", format="WAV")
    path.write_bytes(encoded.getvalue())
