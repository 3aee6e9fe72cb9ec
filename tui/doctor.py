"""`ecotone doctor`"""

import tempfile
from argparse import Namespace
from contextlib import aclosing, closing
from pathlib import Path

from bridge import controls, doctor, remote
from bridge.audio.speaker import Speaker
from bridge.config import Config
from bridge.daws.daws import Daws
from bridge.doctor import BAD, GOOD
from bridge.midi.player import Player
from evo.errors import UserError
from tui.connecting import config_path, run_loop, settings, tell


async def _own_findings(config: Config) -> list[str]:
    async with aclosing(Player(Path(tempfile.gettempdir()), config.midi, 120, lambda _: None)) as player:
        player.stop()
        with closing(Daws(config.daws, player)) as daws:
            return await doctor.links(config, player, daws)


async def _audio() -> str:
    async with aclosing(Speaker(lambda _: None)) as speaker:
        return await doctor.audio(speaker)


def _findings(config: Config) -> list[str]:
    """A stage that is running holds the ports, so it is asked."""
    port = f"OSC port {config.osc.port}"
    try:
        remote.bind(config.osc).close()
        first = f"{GOOD}{port} is free for the stage"
    except UserError as error:
        first = f"{BAD}{error}"
        try:
            if remote.request(config.osc, ["help"], 2):
                return [
                    f"{GOOD}{port}: the stage is running, and reports:",
                    remote.request(config.osc, ["check"], 70) or "",
                ]
        except (UserError, OSError):
            pass
    return [first, *run_loop(_own_findings(config))]


def run(options: Namespace) -> int:
    config, path = settings(options), config_path(options)
    controls.check_controls(config.controls)
    tell(f"{GOOD}Config: {path}" + " (not written yet)" * (not path.exists()))
    tell(run_loop(_audio()))
    tell(findings := "\n".join(_findings(config)))
    return int(BAD in findings)
