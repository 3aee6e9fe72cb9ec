"""Letters of three pixels by five, to be read from afar."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

# An octal digit for each row.
_SHAPES = """
0:75557 1:26227 2:71747 3:71717 4:55711 5:74717 6:74757 7:71111 8:75757 9:75717 A:25755 B:65656 C:34443 D:65556
E:74647 F:74644 G:34553 H:55755 I:72227 J:11152 K:55655 L:44447 M:57755 N:65555 O:25552 P:65644 Q:25563 R:65655
S:34216 T:72222 U:55557 V:55552 W:55775 X:55255 Y:55222 Z:71247 -:00700 ,:00024 .:00002 >:42124 #:57575 /:11244
%:51245 *:05250 |:22222 _:00007 +:02720 m:00775 b:44656 …:00005 →:42124 ?:61202
"""
_ROWS = {shape[0]: [int(row, 8) for row in shape[2:]] for shape in _SHAPES.split()} | {" ": [0] * 5}
WIDTH, HEIGHT = 4, 5


def lettered(words: str, scale: int = 1) -> NDArray[np.intp]:
    """Ones for ink. Of small letters there are only those of chords."""
    plain = [letter if letter in _ROWS else unicodedata.normalize("NFD", letter)[0].upper() for letter in words or " "]
    rows = np.array([_ROWS.get(letter, _ROWS["?"]) for letter in plain])
    image = np.hstack(list(rows[..., None] >> np.array([2, 1, 0, 3]) & 1))
    return image.repeat(scale, 0).repeat(scale, 1)
