"""Chord symbols and progressions, as musicians spell them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import product

from evo.errors import UserError
from evo.melody.keys import MODES, Key, plain_spelling
from evo.melody.metre import MOST_BARS
from evo.notes import ROOT, pitch_class

LONGEST = 2000  # letters in a progression
_NATURAL = {1: 0, 2: 2, 3: 4, 4: 5, 5: 7, 6: 9, 7: 10, 9: 2, 11: 5, 13: 9}  # semitones above the root
_QUALITIES: dict[tuple[int, ...], str] = {(4, 7): "", (3, 7): "m", (3, 6): "dim", (4, 8): "aug"}
_QUALITIES |= {(4, 7, 11): "maj7", (4, 7, 10): "7", (3, 7, 10): "m7", (3, 6, 10): "m7b5", (3, 6, 9): "dim7"}
_HELD_QUALITIES = {(5, 7): "sus4", (2, 7): "sus2", (4, 7, 9): "6", (3, 7, 9): "m6", (5, 7, 10): "7sus4"}
_HELD_QUALITIES |= {(2, 4, 7): "add9", (2, 4, 7, 10): "9", (2, 4, 7, 11): "maj9", (2, 3, 7, 10): "m9"}
_MAJOR = r"(?i:major|maj|ma(?!dd))|M|Δ|∆|△|\^"
_SYMBOL = re.compile(
    rf"(?P<root>(?i:{ROOT}))\(?"
    r"(?:(?P<diminished>(?i:dim)|°|o(?!mit))|(?P<half>ø|Ø)|(?P<augmented>(?i:aug)|\+)|"
    r"(?P<minor>(?i:minor|min|mi)|m(?!(?i:aj|a\d))|-))?"
    rf"(?P<major>{_MAJOR})?(?P<top>69|13|11|9|7|6|5|4|2)?(?P<changes>.*?)(?:/(?P<bass>(?i:{ROOT})))?"
)
_CHANGE = re.compile(r"(?i)sus([24]?)|(add|no|omit)?([#b+-]?)(13|11|[2-79])|(alt|aug|\+)")


@dataclass(frozen=True)
class Chord:
    name: str
    root: str
    tones: tuple[tuple[int, int], ...]  # scale steps and semitones above the root
    bass: int  # a pitch class

    @property
    def classes(self) -> list[int]:
        return [(pitch_class(self.root) + semitones) % 12 for _, semitones in self.tones]


Bar = tuple[Chord | None, ...]
"""The chords that share a bar equally. None is no chord."""


def _stack(symbol: re.Match[str]) -> dict[int, int]:
    """The chord before any changes to it: semitones for each of its numbers."""
    flat_fifth = bool(symbol["diminished"] or symbol["half"])
    tones = {1: 0, 3: 4 - (flat_fifth or bool(symbol["minor"])), 5: 7 - flat_fifth + bool(symbol["augmented"])}
    implies_seventh = symbol["half"] or (symbol["major"] or "m")[0] not in "mM"
    match top := int(symbol["top"] or 7 * bool(implies_seventh)):
        case 5:
            del tones[3]
        case 4:
            tones = {1: 0, 4: 5, 5: 7}
        case 2 | 6:
            tones[top] = _NATURAL[top]
        case 69:
            tones |= {6: 9, 9: 2}
        case 7 | 9 | 11 | 13:
            tones[7] = 11 if symbol["major"] else 10 - bool(symbol["diminished"])
            tones |= {number: _NATURAL[number] for number in (9, top) if 7 < number <= top}
    return tones


def parse_chord(text: str) -> Chord:
    symbol = _SYMBOL.fullmatch(re.sub(r"(?<!^.)\(|[),:]|/(?=9|[Mm]aj|M7)", "", text))  # C(#5) is not C#5
    if not symbol or _CHANGE.sub("", symbol["changes"]):
        raise UserError(f"{text!r} is not a chord. Write them as in 'Am F C/E G7', 'Dm7b5' or 'Bbsus4'.")
    tones = _stack(symbol)
    for change in _CHANGE.finditer(symbol["changes"].lower()):
        suspended, verb, sign, number, other = change.groups()
        if suspended is not None:
            tones.pop(3, None)
            number = suspended or "4"
        if other:
            tones[5] = 8
        elif verb in ("no", "omit"):
            tones.pop(int(number), None)
        else:
            tones[int(number)] = _NATURAL[int(number)] + (sign in ("#", "+")) - (sign in ("b", "-"))
    root = symbol["root"].capitalize()
    steps = tuple(sorted(((number - 1) % 7, semitones) for number, semitones in tones.items()))
    return Chord(text, root, steps, pitch_class((symbol["bass"] or root).capitalize()))


def on_one_line(chart: str) -> str:
    """Where it has bar lines, the end of a line is one too."""
    return (" | " if "|" in chart else " ").join(chart.strip().splitlines())


def parse_chords(text: str) -> tuple[Bar, ...]:
    """One chord a bar, or with bar lines: "Am F | C G7". A % or / repeats a chord, and N.C. is none."""
    if len(text) > LONGEST:
        raise UserError(f"the chords run to {len(text):,} letters. Give those of at most {MOST_BARS} bars.")
    plain = re.sub(r"(?i)(?<=[A-G#b]) (?=(major|minor|maj|min|dim|aug|sus)\d*\b)", "", plain_spelling(text))
    plain = re.sub(r"[,;](?![^(]*\))|->|→|(?<!\S)-(?!\S)|-(?=[A-G])|:(?=\|)|(?<=\|):", " ", plain)
    plain = re.sub(r"\([^)]*\)", lambda bracket: bracket[0].replace(" ", ""), plain)
    bars: list[Bar] = []
    for words in filter(None, map(str.split, plain.split("|") if "|" in plain else plain.split())):
        if words == ["%"] and bars:
            bars.append(bars[-1])
            continue
        chords = list(bars[-1][-1:]) if bars else []
        before = len(chords)
        for word in words:
            if word in ("%", "/", ".") and chords:
                chords.append(chords[-1])
            else:
                chords.append(None if word.upper().replace(".", "") == "NC" else parse_chord(word))
        bars.append(tuple(chords[before:]))
    return tuple(bars)


def spelt(bars: Iterable[Bar]) -> str:
    return "".join(f"| {' '.join(chord.name if chord else 'N.C.' for chord in bar)} " for bar in bars) + "|"


def chord_held(notes: Collection[int], key: Key) -> str:
    """The symbol for the keys that a player holds. One alone stands for the key's own triad on it."""
    bass, held, scale = min(notes) % 12, {note % 12 for note in notes}, _seven_notes(key)

    def misfit(choice: tuple[int, tuple[int, ...]]) -> tuple[float, ...]:
        root, steps = choice
        tones = {root, *((root + step) % 12 for step in steps)}
        unheld = tones - held
        return len(held - tones), len(unheld), root != bass, len(unheld - set(scale))

    qualities = _QUALITIES | _HELD_QUALITIES
    root, steps = min(product(sorted(held), qualities), key=misfit)
    return _spelt_root(root, key) + qualities[steps] + f"/{_spelt_root(bass, key)}" * (bass != root)


def _spelt_root(tone: int, key: Key) -> str:
    flattest = min(max(key.sharps - 5, -7), 0)  # twelve fifths from here spell roots as the key would
    return Key.signed((7 * tone - flattest) % 12 + flattest, minor=False).root


def _seven_notes(key: Key) -> list[int]:
    """The pitch classes that its chords are made of, from the tonic."""
    scale = key.scale if len(key.classes) == 7 else MODES["minor" if key.minor else "major"][0]
    return [(key.tonic + step) % 12 for step in scale]


def transposed(text: str, old: Key, new: Key) -> str:
    """The same chords on the same degrees of another key. One mode's own triads and sevenths become the other's."""
    before, after = _seven_notes(old), _seven_notes(new)

    def moved(root: re.Match[str]) -> str:
        tone = pitch_class(root[0].capitalize())
        tone = after[before.index(tone)] if tone in before else tone + new.tonic - old.tonic
        return _spelt_root(tone, new)

    def name(chord: Chord) -> str:
        symbol = chord.name
        for degree in range(7):
            was, now = ((2 * scale)[degree::2][: len(chord.tones)] for scale in (before, after))
            quality = _QUALITIES.get(tuple((tone - now[0]) % 12 for tone in now[1:]))
            if chord.classes == was and quality is not None and old.mode != new.mode:
                symbol = chord.root + quality + f"/{chord.name.rpartition('/')[2]}" * (chord.bass != was[0])
        return re.sub(f"(?i)^{ROOT}|(?<=/){ROOT}$", moved, symbol)

    bars = [" ".join(name(chord) if chord else "N.C." for chord in bar) for bar in parse_chords(text)]
    return f"| {' | '.join(bars)} |" if "|" in text else " ".join(bars)


def key_of(bars: tuple[Bar, ...], present: Key | None = None) -> Key | None:
    """The key that holds most of their notes, and of those the present one, or the one whose own chord stands out."""
    chords = [chord for bar in bars for chord in bar if chord]

    def foreign(key: Key) -> float:
        leading = (key.tonic + 11) % 12  # minor keys borrow it for their dominant chord
        tones = (tone for chord in chords for tone in set(chord.classes) - key.classes)
        return sum(0.3 if key.mode == "minor" and tone == leading else 1 for tone in tones)

    def fit(key: Key) -> float:
        home = [chord.root == key.root and set(chord.classes[:3]) <= key.classes for chord in chords]
        unusual = key.mode not in ("major", "minor")
        return 0.5 * home[0] + 0.2 * home[-1] + 0.3 * sum(home) / len(home) - foreign(key) - 0.5 * unusual

    roots = dict.fromkeys(chord.root for chord in chords)
    best = max((Key(root, mode) for root, mode in product(roots, list(MODES)[:6])), key=fit, default=present)
    return present if present and best and foreign(present) <= foreign(best) else best
