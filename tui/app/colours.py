"""Every scale here rises in lightness, so that it reads the same in grey, in 256 colours and to the colour-blind."""

import numpy as np
from rich.style import Style
from textual.theme import Theme

GROUND, PANEL, LINE, FAINT, INK = "#121212", "#262626", "#444444", "#949494", "#e4e4e4"
AMBER, SKY = "#ffaf00", "#5fafff"

THEME = Theme(
    "ecotone", primary=SKY, accent=AMBER, warning=AMBER, error="#ff8787", foreground=INK, background=GROUND,
    surface="#1c1c1c", panel=PANEL,
)  # fmt: skip

PLAIN, DIM, RULE, BOLD = Style(), Style(color=FAINT), Style(color=LINE), Style(bold=True)
ACCENT, COOL = Style(color=AMBER, bold=True), Style(color=SKY)
CHOSEN = Style(color=GROUND, bgcolor=AMBER, bold=True)


def _scale(stops: str, steps: int) -> tuple[str, ...]:
    colours = np.array([list(bytes.fromhex(stop)) for stop in stops.split()])
    places = np.linspace(0, len(colours) - 1, steps)
    mixed = np.column_stack([np.interp(places, range(len(colours)), channel) for channel in colours.T])
    return tuple("#" + bytes(colour).hex() for colour in mixed.round().astype(np.uint8))


# Stops of viridis and magma, by Smith and van der Walt.
MATCH = _scale("472a7a 3b528b 21918c 5ec962 fde725", 12)
HEAT = _scale("121212 51127c b73779 fc8961 fcfdbf", 16)
