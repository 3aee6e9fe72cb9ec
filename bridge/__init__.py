"""Joins `evo` to DAWs, MIDI ports and audio devices. Knows no screen."""
