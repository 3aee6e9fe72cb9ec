"""The player's clock, following another program's readings of the time."""

import pytest

from bridge.midi.clock import Clock
from bridge.midi.messages import BEAT, Timeline


def test_the_player_falls_in_with_rough_readings_and_starts_afresh_only_at_a_jump():
    clock = Clock(Timeline())
    clock.follow(Timeline(0.04, 0.08 * BEAT), 0.05)
    assert (clock.running, clock.cue) == (True, 0)
    clock.cue = None
    for count in range(2, 40):
        clock.follow(Timeline(count / 20 + 0.03 + 0.02 * (-1) ** count, count / 10 * BEAT), count / 20 + 0.05)
    assert (clock.cue, clock.timeline.time_of(4 * BEAT)) == (None, pytest.approx(2.03, abs=0.004))
    clock.follow(Timeline(2, 16.5 * BEAT), 2)
    assert clock.cue == 16.5 * BEAT
