"""The player: a process of its own that sends MIDI on time, and the handle by which the front drives it."""
