"""Files that Ecotone keeps for its user."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import tomlkit
from tomlkit.exceptions import TOMLKitError

from evo.errors import UserError


def config_folder() -> Path:
    return platformdirs.user_config_path("ecotone", appauthor=False)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then takes the file's place whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def spare_path(name: str) -> Path:
    """In a new temporary folder, for a file that its own disk will not take."""
    return Path(tempfile.mkdtemp(prefix="ecotone-"), name)


def digest(path: Path) -> str:
    """Of a file, or of all in a folder but the hidden files that a file browser leaves."""
    if path.is_dir():
        parts = [(part.name, digest(part)) for part in sorted(path.glob("[!.]*"))]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_toml(path: Path, largest: int) -> tomlkit.TOMLDocument:
    if not path.is_file() or path.stat().st_size > largest:
        raise UserError(f"{path} is not a file of under {largest // 1000} kB. Check the path.")
    try:
        return tomlkit.parse(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8, as TOML must be. Save it again with that encoding.") from None
    except (TOMLKitError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Mend it: text needs straight quotes, and numbers a point."
        ) from None
