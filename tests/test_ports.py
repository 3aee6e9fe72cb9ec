"""Port names as each system spells them, on a stand-in for RtMidi."""

import pytest
import rtmidi

from bridge.midi import system
from bridge.midi.messages import MidiSettings
from bridge.midi.names import find
from bridge.midi.patchbay import Patchbay
from evo.errors import UserError

ALSA = ["Midi Through:Midi Through Port-0 14:0", "Volca FM:Volca FM MIDI 1 24:0"]
MAC = ["IAC Driver Bus 10", "IAC Driver Bus 2"]


@pytest.mark.parametrize(
    ("wanted", "names", "api", "found"),
    [
        ("volca", ALSA, "alsa", ALSA[1]),
        ("Volca FM:Volca FM MIDI 1 20:0", ALSA, "alsa", ALSA[1]),
        ("24", ALSA, "alsa", None),
        ("DX7", ALSA, "alsa", None),
        ("loopMIDI Port 3", ["GS Wavetable Synth 0", "loopMIDI Port 1"], "winmm", "loopMIDI Port 1"),
        ("loopMIDI Port", ["loopMIDI Port B 1", "loopMIDI Port 2"], "winmm", "loopMIDI Port 2"),
        ("UM-ONE 1", ["2- UM-ONE 4"], "winmm", "2- UM-ONE 4"),
        ("IAC Driver Bus 1", MAC, "core", None),
        ("synth:in", ["synth-01:in"], "jack", "synth-01:in"),
        ("synth:in", ["synth-01:in", "synth:in"], "jack", "synth:in"),
        ("ardour:a/midi_in 1", ["ardour:a/midi_in 2"], "jack", None),
        ("(a", ["x (a)"], "core", "x (a)"),
    ],
)
def test_a_port_is_found_by_its_name_and_never_by_chance(wanted, names, api, found):
    assert find(wanted, names, api) == found


def test_a_name_that_fits_two_ports_is_refused():
    with pytest.raises(UserError, match="Bus 10, IAC Driver Bus 2"):
        find("iac", MAC, "core")


@pytest.fixture
def windows(monkeypatch):
    """Its devices, each with what it has been sent. A port's name ends in its index, and it opens only once."""
    devices, opened = {"GS Wavetable Synth": []}, set()

    class Client:
        device = None

        def get_ports(self):
            return [f"{name} {index}" for index, name in enumerate(devices)]

        def open_port(self, index, _):
            if (device := list(devices)[index]) in opened:
                raise rtmidi.SystemError("error creating Windows MM MIDI output port.")
            opened.add(device)
            self.device = device

        def close_port(self):
            opened.discard(self.device)

        def send_message(self, message):
            devices.get(self.device, []).append(message)

    monkeypatch.setattr(rtmidi, "get_compiled_api", lambda: [rtmidi.API_WINDOWS_MM])
    monkeypatch.setattr(system, "client", lambda *_: Client())
    return devices


def test_windows_is_told_of_loopmidi_whose_port_is_then_used(windows):
    bay = Patchbay(MidiSettings())
    assert "loopMIDI" in bay.output("").problem
    assert "GS Wavetable Synth 0" in bay.output("").problem
    windows["Ecotone"] = []
    bay.tend()
    bay.output("").send(b"\x90\x3c\x40")
    assert windows == {"GS Wavetable Synth": [], "Ecotone": [b"\x90\x3c\x40"]}


def test_a_port_that_returns_under_another_number_is_sent_the_note_offs_that_it_missed(windows):
    windows |= {"Volca": [], "Other": []}
    bay = Patchbay(MidiSettings(out="volca"))
    assert bay.output("") is bay.output("Volca 1")
    bay.output("").send(b"\x91\x3c\x40")
    del windows["Volca"]
    windows["Volca Bass"] = []
    bay.tend()
    assert "has gone" in bay.output("").problem
    windows["Volca"] = []
    bay.tend()
    assert [sent for sent in windows.values() if sent] == [windows["Volca"]] == [[b"\x81\x3c\x00"]]
