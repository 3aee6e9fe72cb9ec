"""Finding plug-ins without loading any."""

import os
import plistlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evo.errors import UserError
from evo.names import printable
from evo.synths.hosted import lv2
from evo.synths.instrument import PRESETS, Format, Plugin

DEEPEST = 4  # folders, in which makers sort their plug-ins
_VST2 = {"darwin": ".vst", "win32": ".dll"}.get(sys.platform, ".so")
SUFFIXES: dict[str, Format] = {".vst3": "VST3", ".component": "AU", _VST2: "VST2", ".lv2": "LV2"}  # the preferred first


def usual_folders(kind: Format) -> list[str]:
    if sys.platform == "darwin":
        name = {"AU": "Components", "VST2": "VST"}.get(kind, kind)
        unix = ["~/.lv2", "/usr/local/lib/lv2"] if kind == "LV2" else []
        return [f"~/Library/Audio/Plug-Ins/{name}", f"/Library/Audio/Plug-Ins/{name}", *unix]
    if sys.platform == "win32":
        older = [
            "%ProgramFiles%/VSTPlugins",
            "%ProgramFiles%/Steinberg/VSTPlugins",
            "%CommonProgramFiles%/Steinberg/VST2",
        ]
        own = {"VST3": ["%LOCALAPPDATA%/Programs/Common/VST3"], "LV2": ["%APPDATA%/LV2"], "VST2": older}
        return [*own.get(kind, []), f"%CommonProgramFiles%/{kind}"]
    names = {"VST2": ["vst", "lxvst"], "AU": []}.get(kind, [kind.lower()])
    return [root + name for name in names for root in ("~/.", "/usr/local/lib/", "/usr/lib/", "/usr/lib64/")]


def folders(kind: Format) -> list[Path]:
    """With those of VST3_PATH, VST_PATH or LV2_PATH first."""
    extra = os.environ.get(f"{kind.replace('VST2', 'VST')}_PATH", "").split(os.pathsep)
    return [
        Path(os.path.expanduser(os.path.expandvars(folder))) for folder in filter(None, [*extra, *usual_folders(kind)])
    ]


def _within(folder: Path, suffix: str, depth: int = DEEPEST) -> Iterator[Path]:
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() == suffix:
                yield path
            elif depth and path.is_dir():
                yield from _within(path, suffix, depth - 1)


def _is_effect(component: Path) -> bool:
    with suppress(Exception):  # then it is listed, and loading it will tell
        about = plistlib.loads((component / "Contents/Info.plist").read_bytes())
        return all(each["type"] != "aumu" for each in about["AudioComponents"])
    return False


def _held_by(path: Path) -> list[Plugin]:
    """Without effects, where a format tells them apart."""
    kind, path = SUFFIXES[path.suffix.lower()], path.resolve()
    if kind == "LV2":
        with suppress(ValueError):
            return [Plugin(printable(name), kind, str(path), uri) for uri, name in lv2.instruments(path).items()]
        return []
    name = printable(path.stem).removesuffix("_vst").removesuffix("-vst")
    return [] if kind == "AU" and _is_effect(path) else [Plugin(name, kind, str(path))]


def installed() -> list[Plugin]:
    paths = (path for suffix, kind in SUFFIXES.items() for folder in folders(kind) for path in _within(folder, suffix))
    return list(dict.fromkeys(plugin for path in paths for plugin in _held_by(path)))


def _one(asked: str, fitting: list[Plugin], preset: Path | None) -> Plugin:
    if len(names := sorted({plugin.name for plugin in fitting})) > 1:
        listed = ", ".join(names[:8]) + ", and more" * (len(names) > 8)
        raise UserError(f"{asked!r} could be {listed}. Give a whole name, or a URI.")
    return max(fitting, key=lambda plugin: bool(preset and preset.suffix.lower() in PRESETS[plugin.format]))


def find(asked: str, preset: Path | None = None) -> Plugin:
    """By path, URI, name or part of a name. Of one name in several formats, the preset's or the preferred."""
    path = Path(os.path.expanduser(asked))
    if path.suffix.lower() in SUFFIXES and os.path.exists(path):
        if not (held := _held_by(path)):
            raise UserError(f"{asked} holds no instrument. 'ecotone plugins' lists some.")
        return _one(asked, held, preset)
    every, wanted = installed(), asked.casefold()
    exact = [
        each for each in every if wanted in (each.name.casefold(), each.uri.casefold(), Path(each.path).name.casefold())
    ]
    if not wanted or not (fitting := exact or [plugin for plugin in every if wanted in plugin.name.casefold()]):
        raise UserError(
            f"there is no synth {asked!r}. Give dx7 (for Dexed), analog, a path, or one from 'ecotone plugins'."
        )
    return _one(asked, fitting, preset)
