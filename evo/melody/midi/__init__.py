"""MIDI files: reading the melody out of one, and writing a tune to one."""
