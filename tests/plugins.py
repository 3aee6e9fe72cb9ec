"""Real plug-ins from Debian, and a VST3 of our own."""

import hashlib
import os
import platform
import subprocess
from functools import cache
from pathlib import Path

import psutil
import pytest
from rig import need

from evo.synths.hosted import consent
from evo.synths.hosted.installed import installed
from evo.synths.instrument import CONTINUOUS, Instrument, Knob, Plugin

SOURCE = Path(__file__).parent / "standins/plugin"
DPF = Path("/usr/share/dpf/distrho")
FAULTS = ("none", "crash", "hang", "nan", "silence", "print", "leak")


_installed = cache(installed)


def real(name, kind):
    need()
    if not (found := [plugin for plugin in _installed() if (plugin.name, plugin.format) == (name, kind)]):
        pytest.skip(f"needs the plug-in {name}")
    return found[0]


@cache
def unruly():
    """Built once for each version of its source."""
    need("g++")
    if not DPF.is_dir():
        pytest.skip("needs dpf-source")
    version = hashlib.sha256((SOURCE / "unruly.cpp").read_bytes()).hexdigest()[:12]
    bundle = SOURCE.resolve().parent / "__pycache__" / version / "Unruly.vst3"
    if not (module := bundle / f"Contents/{platform.machine()}-linux/Unruly.so").exists():
        module.parent.mkdir(parents=True, exist_ok=True)
        draft, sources = module.with_suffix(f".{os.getpid()}"), [SOURCE / "unruly.cpp", DPF / "DistrhoPluginMain.cpp"]
        flags = ["-shared", "-fPIC", "-w", "-DDISTRHO_PLUGIN_TARGET_VST3", f"-I{SOURCE}", f"-I{DPF}"]
        subprocess.run(["g++", *flags, *sources, "-o", draft], check=True)
        draft.replace(module)
    return Plugin("Unruly", "VST3", str(bundle))


def faulty(**changes):
    """Unruly with no survey: a patch is its tone, and the number of a fault."""
    consent.Need(unruly()).allow()
    knobs = Knob("Tone", CONTINUOUS, low=0, high=CONTINUOUS), Knob("MIDI Fault", 6, low=0, high=6)
    return Instrument(unruly(), knobs, **{"pace": 0.01, "transpose": 12} | changes)


def hosts(of=None):
    def is_host(process):
        try:
            return "evo.synths.hosted.host" in process.cmdline()
        except psutil.Error:
            return False

    return list(filter(is_host, psutil.Process(of).children(recursive=True)))
