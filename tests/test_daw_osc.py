"""The address template, with Pure Data and liblo as its receivers."""

import subprocess

import pytest
from rig import need, running, until
from standins import Peer, connected, free_port, voice

from bridge.daws.generic import slug
from bridge.daws.route import Connection, Route
from evo.errors import UserError
from evo.synths.dx7.voice import MAXIMA, PARAMETERS
from evo.synths.synth import Parameter

BASS = Route("osc", "Bass")
NAMES = [slug(parameter.name) for parameter in PARAMETERS]
TABLE = Parameter("Cut-off", 100), Parameter("Wave", 3)
PD_PATCH = """#N canvas 0 0 400 300 12;
#X obj 10 10 netreceive -u -b PORT;
#X obj 10 40 oscparse;
#X obj 10 70 list trim;
#X obj 10 100 route patch;
#X obj 10 130 route bass;
#X obj 10 160 print got;
#X connect 0 0 1 0;
#X connect 1 0 2 0;
#X connect 2 0 3 0;
#X connect 3 0 4 0;
#X connect 4 0 5 0;
"""


def received(log, connection, *command):
    """The lines that a program prints for one voice, which is pushed as soon as the program listens."""

    def push():
        try:
            return daws.push(BASS, PARAMETERS, voice(1))
        except UserError:
            return None

    def lines():
        return [line.split() for line in log.read_text().splitlines() if "got:" in line or "/patch" in line]

    with log.open("w") as file, running(*command, stdout=file, stderr=subprocess.STDOUT):
        with connected(osc=connection) as daws:
            assert str(until(push)) == "145 of 145 sent"
        until(lambda: "transpose" in log.read_text() and log.read_text().endswith("\n"))
    return lines()[-145:]


def test_pure_data_gets_every_parameter_by_name(tmp_path):
    need("pd")
    port = free_port()
    (tmp_path / "synth.pd").write_text(PD_PATCH.replace("PORT", str(port)))
    command = "pd", "-nogui", "-nosound", "-nomidi", "-noprefs", "-nrt", tmp_path / "synth.pd"
    lines = received(tmp_path / "log", Connection(port=port), *command)
    assert [(name, int(value)) for _, name, value in lines] == list(zip(NAMES, voice(1).tolist(), strict=True))


def test_liblo_gets_every_parameter_between_0_and_1(tmp_path):
    need("oscdump")
    port = free_port()
    lines = received(tmp_path / "log", Connection(port=port, values="unit"), "oscdump", "-L", port)
    assert [line[1:3] for line in lines] == [[f"/patch/bass/{name}", "f"] for name in NAMES]
    assert [float(line[3]) for line in lines] == pytest.approx(voice(1) / MAXIMA, abs=1e-6)


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("/{track}/{device}/{name}", [("/a_b_name/cut_off", 50), ("/a_b_name/wave", 2)]),
        ("/p/{index}", [("/p/0", 50), ("/p/1", 2)]),
        ("/set", [("/set", "cut_off", 50), ("/set", "wave", 2)]),
    ],
)
def test_names_go_into_addresses_as_plain_text(address, expected):
    with Peer() as peer, connected(osc=peer.connection(address=address, bundles=False)) as daws:
        daws.push(Route("osc", "A/b *{name}\0"), TABLE, [50, 2])
        until(lambda: len(peer.heard) == 2)
    assert peer.heard == expected


def test_only_changes_go_until_the_same_patch_comes_twice_or_the_receiver_was_away():
    with Peer() as peer:
        connection = peer.connection()
    with connected(osc=connection) as daws:
        assert daws.check(BASS) == f"sends /patch/bass/{{name}} to 127.0.0.1:{peer.port}; nothing can be confirmed"
        with peer:
            reports = [daws.push(BASS, TABLE, patch) for patch in ([1, 1], [2, 1], [2, 1])]
            assert [str(report)[:13] for report in reports] == ["2 of 2 sent", "1 change sent", "2 of 2 sent"]
            daws.undo(reports[1])
            until(lambda: len(peer.heard) == 6)
            assert peer.heard[-1] == ("/patch/bass/cut_off", 1)
        with pytest.raises(UserError, match="Nothing takes OSC"):
            daws.push(BASS, TABLE, [3, 1])
        with peer:
            assert str(daws.push(BASS, TABLE, [4, 1])) == "2 of 2 sent"


def test_lanes_clash_unless_the_address_tells_them_apart():
    with connected(one=Connection(kind="osc", address="/{name}")) as daws:
        assert daws.clash({"1": BASS, "2": Route("osc", "Lead")}) == ""
        assert "{track}" in daws.clash({"1": Route("one", "Bass"), "2": Route("one", "Lead")})
