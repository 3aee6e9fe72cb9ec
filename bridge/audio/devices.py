"""The computer's audio devices, through PortAudio."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from evo.errors import UserError
from evo.names import printable

Device = dict[str, Any]

_INSTALL = "Install it ('sudo apt install libportaudio2')" if sys.platform == "linux" else "Install Ecotone again"


@cache
def _library() -> Any:
    try:
        import sounddevice
    except Exception:  # OSError with no library; its own error, which cannot be named yet, if that will not start
        return None
    return sounddevice


def portaudio() -> Any:
    if not _library():
        raise UserError(f"There is no sound, because PortAudio cannot be loaded. {_INSTALL}, and start again.")
    return _library()


@contextmanager
def explained(device: Device) -> Iterator[None]:
    try:
        yield
    except portaudio().PortAudioError as error:
        problem = printable(f"Audio device {device['name']!r} cannot be used ({error.args[0]})")
        raise UserError(f"{problem}. Close whatever else has it open.") from error


def _systems() -> list[dict[str, Any]]:
    """The default first, but on Windows that is MME, which is 90 ms late."""
    library = portaudio()
    usual = library.query_hostapis(library.default.hostapi)
    return sorted(library.query_hostapis(), key=lambda system: ("WASAPI" not in system["name"], system != usual))


def defaults(kind: str) -> list[Device]:
    """Each audio system's choice of "input" or "output", best first."""
    numbers = [system[f"default_{kind}_device"] for system in _systems()]
    return [portaudio().query_devices(number) for number in numbers if number >= 0]


def inputs() -> dict[str, Device]:
    """By name, with the default first."""
    found: dict[str, Device] = {}
    others = [portaudio().query_devices(number) for system in _systems() for number in system["devices"]]
    for device in defaults("input") + others:
        if device["max_input_channels"]:
            found.setdefault(printable(device["name"]), device)
    return found


def close() -> None:
    if _library():
        _library()._terminate()


def look_again() -> None:
    """PortAudio lists devices only as it starts. No stream may be open."""
    if _library():
        close()
        _library()._initialize()
