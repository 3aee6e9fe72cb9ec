"""Names that are safe to show and to save under, and folders in which nothing is overwritten."""

import itertools
import re
import unicodedata
from collections.abc import Container
from pathlib import Path

from evo.errors import UserError


def in_ascii(text: str) -> str:
    """Without accents, or any character that a DX7 lacks."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(letter if letter.isprintable() else "?" for letter in text)


def file_name(text: str) -> str:
    """What every system allows of a user's text in the name of a file."""
    name = re.sub(r"[^\w.+-]+", "_", unicodedata.normalize("NFC", text))[:60]  # macOS keeps accents apart
    name = name.encode()[:120].decode(errors="ignore").strip("._-")  # so that two fit in 255 bytes
    return re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", r"\1_", name) or "untitled"  # Windows's devices


def unused(parent: Path, name: str, suffix: str = "", *companions: str, taken: Container[str] = ()) -> Path:
    """`name`, or failing that `name-2`, `name-3` and so on: the first that is free with each of these suffixes.

    `taken` holds names, case-folded, that are spoken for though they do not exist yet.
    """
    numbered = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    stems = (stem for stem in numbered if stem.casefold() not in taken)
    free = next(stem for stem in stems if not any((parent / (stem + end)).exists() for end in (suffix, *companions)))
    return parent / (free + suffix)


def output_folder(wanted: Path | None, name: str, purpose: str) -> Path:
    """Check a folder, but leave it to be made once there is something to put in it."""
    if wanted is None:
        return unused(Path(), f"{file_name(name)}-{purpose}")
    # Finder and Explorer leave files of their own in a folder that the user sees as empty.
    litter = (".DS_Store", "desktop.ini", "Thumbs.db")
    if wanted.exists() and (not wanted.is_dir() or any(path.name not in litter for path in wanted.iterdir())):
        raise UserError(f"{wanted} already holds something. Give --out a new or empty folder.")
    return wanted


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
