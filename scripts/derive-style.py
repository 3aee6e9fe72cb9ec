"""Make a style that ships from a folder of MIDI files: python scripts/derive-style.py FOLDER NAME CREDIT"""

import json
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

from evo.melody.library import SHIPPED, find_source

parser = ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("name", help="also to be listed in evo/melody/settings.py")
parser.add_argument("credit", help="where the tunes are from, and on what terms")
options = parser.parse_args()

source = replace(find_source(str(options.folder.resolve()), None, print), name=options.name)
parts = {
    "credit": options.credit,
    "tunes": len(source.tunes),
    "style": source.style().to_json(),
    "thesis": source.thesis_targets().to_json(),
}
(SHIPPED / f"{options.name}.json").write_text(json.dumps(parts, separators=(",", ":")) + "\n", encoding="utf-8")
