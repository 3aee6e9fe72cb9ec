"""A real Ardour with no screen, on JACK. Its OSC port is fixed, so only one test file may start it."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import soundfile
from rig import QUIET, need, running, until

from evo.synths.dx7.voice import PARAMETERS
from evo.synths.synth import Parameter

HERE = Path(__file__).parent
MASTER = "ardour:Master/audio_out 1"
NEKOBI = (
    Parameter("Waveform", 1, choice=True),
    Parameter("Tuning", 24, 12),
    Parameter("Cutoff", 100, 25),
    Parameter("VCF Resonance", 95, 25),
    Parameter("Env Mod", 100, 50),
    Parameter("Decay", 100, 75),
    Parameter("Accent", 100, 25),
    Parameter("Volume", 100, 75),
)


def midi_input(track):
    return f"ardour:{track}/midi_in 1"


def _configure(folder, replies_to_sender):
    (folder / "scripts").mkdir(parents=True)
    setting = 'address-only="0"' if replies_to_sender else ""
    protocol = f'<Protocol name="Open Sound Control (OSC)" active="1" {setting}/>'
    clock = '<Option name="send-midi-clock" value="1"/>'
    (folder / "config").write_text(
        f"<Ardour><Config>{clock}</Config><ControlProtocols>{protocol}</ControlProtocols></Ardour>"
    )
    rows = (
        f'{{ ["type"] = "input", name = "{each.name}", min = 0, max = 1, default = {each.default / each.maximum} }},'
        for each in reversed(PARAMETERS)
    )
    instrument = (HERE / "ardour-dexed.lua").read_text().replace("--[[PARAMETERS]]", "\n".join(rows))
    (folder / "scripts/dexed.lua").write_text(instrument)


@contextmanager
def ardour(tracks=("Bass", "Keys"), *, replies_to_sender=False):
    """Its process. Start `rig.jack_server()` first. "Bass" has Nekobi, and any other track our Lua "Dexed".

    OSC and MIDI clock are switched on, and otherwise as Ardour comes: it listens on 3819 and replies to 8000.
    """
    need("ardour7-lua")
    # At about one start in ten, two of Ardour's threads speak to JACK at once, and JACK hangs up. Ardour then
    # ends, lacks ports, or waits for ever.
    for _ in range(6):
        with _started(tracks, replies_to_sender) as (process, ready, log):
            if ready and process.poll() is None and {MASTER, *map(midi_input, tracks)} <= _ports():
                yield process
                return
    raise AssertionError(log)


def _ports():
    return set(subprocess.run(["jack_lsp"], capture_output=True, text=True, timeout=30).stdout.splitlines())


@contextmanager
def _started(tracks, replies_to_sender):
    with tempfile.TemporaryDirectory() as name, open(f"{name}/log", "w") as log:
        home = Path(name)
        _configure(home / "config/ardour7", replies_to_sender)
        folders = {"XDG_CONFIG_HOME": "config", "XDG_CACHE_HOME": "cache", "ARDOUR_PROJECT": "project", "HOME": ""}
        environment = os.environ | {key: str(home / folder) for key, folder in folders.items()}
        environment["ARDOUR_TRACKS"] = " ".join(tracks)
        with running("ardour7-lua", HERE / "ardour.lua", env=environment, stdout=log, stderr=log) as process:
            ready = (home / "project/ready").exists
            with suppress(AssertionError):
                until(lambda: ready() or process.poll() is not None, 25)
            try:
                yield process, ready(), (home / "log").read_text()
            finally:  # JACK waits ten seconds for a client that has gone without a word
                with suppress(subprocess.TimeoutExpired, FileNotFoundError):
                    (home / "project/quit").touch()
                    process.wait(5)


def recorded(seconds):
    """The master bus's left channel for some whole seconds, at `rig.RATE`."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["jack_rec", "-f", f"{folder}/take.wav", "-d", str(seconds), "-b", "24", "-B", "262144", MASTER]
        subprocess.run(command, check=True, timeout=seconds + 30, **QUIET)
        return soundfile.read(f"{folder}/take.wav")[0]
