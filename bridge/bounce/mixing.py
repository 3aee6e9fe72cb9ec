"""From a group's notes to its WAV files."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import soundfile

from bridge.bounce.parts import Group
from bridge.bounce.tape import BLOCK, Tape
from bridge.bounce.voices import TAILS, Renderer, pieces
from evo.errors import UserError
from evo.files import replacing
from evo.jit import CORES
from evo.synths.hosted import pool
from evo.synths.instrument import Instrument

PEAK = 10 ** (-1 / 20)  # which leaves room for peaks between samples
MOST_FRAMES = ((1 << 32) - 1000) // 6  # that a WAV file can hold


def _check(group: Group, rate: int) -> None:
    if group.seconds > (most := MOST_FRAMES / rate - TAILS[-1]):
        raise UserError(
            f"{group.seconds / 60:.0f} minutes are more than a WAV file holds at this rate: {most // 60:.0f}."
        )


def _write(path: Path, tape: Tape, frames: int, gain: float, rate: int) -> None:
    try:
        with replacing(path) as draft, soundfile.SoundFile(draft, "w", rate, 2, "PCM_24", format="WAV") as file:
            for block in tape.blocks(frames):
                file.write(block * np.float32(gain))
    except soundfile.SoundFileError:
        raise UserError(f"{path} cannot be written. Free some space.") from None


def _bounce(
    group: Group,
    instruments: Mapping[str, Instrument],
    folder: Path,
    rate: int,
    loop: bool,
    tell: Callable[[str], None],
) -> list[Path]:
    """All get one gain, so that the stems add up to the mix and nothing clips."""
    render, frames = Renderer(rate, group.bpm), round(group.seconds * rate)
    with ExitStack() as stack, ThreadPoolExecutor(CORES) as threads:
        names = [*group.stems, *["mix"] * group.mixed]
        tapes = {name: stack.enter_context(closing(Tape(folder, loop=frames * loop))) for name in names}
        for name, stem in group.stems.items():
            every = list(pieces(stem, instruments))
            for first in range(0, len(every), 4 * CORES):  # no more than a few wait in memory
                some = every[first : first + 4 * CORES]
                for piece, audio in zip(some, threads.map(render, some), strict=True):
                    tapes[name].add(round(piece.time * rate), audio.T)
                tell(f"Rendering {name}: {some[-1].time:.0f} of {group.seconds:.0f} s")
        frames = max(frames, *(tape.frames for tape in tapes.values()))
        if group.mixed:
            for number, blocks in enumerate(zip(*(tapes[name].blocks(frames) for name in group.stems), strict=True)):
                tapes["mix"].add(number * BLOCK, pool.ask(None, "mix", [block.T.copy() for block in blocks]).T)
                tell(f"Mixing: {number * BLOCK / rate:.0f} of {group.seconds:.0f} s")
        peak = max(float(abs(block).max()) for tape in tapes.values() for block in tape.blocks(max(frames, 1)))
        for name, tape in tapes.items():
            _write(folder / f"{name}.wav", tape, frames, PEAK / max(peak, 1e-3), rate)
    return [folder / f"{name}.wav" for name in names]


def bounce(
    groups: Sequence[Group],
    instruments: Mapping[str, Instrument],
    folder: Path,
    rate: int,
    *,
    loop: bool,
    tell: Callable[[str], None],
) -> list[Path]:
    for group in groups:
        _check(group, rate)
    folder.mkdir(parents=True, exist_ok=True)
    return [file for group in groups for file in _bounce(group, instruments, folder, rate, loop, tell)]
