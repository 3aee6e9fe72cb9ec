"""The choices that a melody search offers. It imports nothing slow, since `--help` reads it."""

STYLES = ("folk", "chorale", "lieder", "pop", "bass", "arpeggio")
DEFAULT_STYLE = "pop"
DEFAULT_BARS = 4
DEFAULT_COUNT = 8
DEFAULT_AMOUNT = 0.35
MOST_LOOPS = 500
MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf")

DESCRIPTORS = {  # unit, and a musician's words for low and high
    "density": ("notes a bar", "sparse", "busy"),
    "range": ("semitones", "narrow", "wide"),
    "syncopation": ("share of notes", "square", "pushed"),
    "contour": ("pitch against time", "falling", "rising"),
    "repetition": ("share of figures", "wandering", "insistent"),
}
DEFAULT_AXES = ("density", "range")
