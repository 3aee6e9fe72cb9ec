"""`ecotone`, noting what its audio process reports. app.py starts it."""

import json
import os
from dataclasses import asdict

from bridge.audio.speaker import Speaker
from tui.cli import main

if __name__ == "__main__":
    with open(os.environ["TIMING_FILE"], "w", buffering=1) as notes:

        def update(speaker, status, usual=Speaker._update):
            if status != speaker.status:
                print(json.dumps(asdict(status)), file=notes)
            usual(speaker, status)

        Speaker._update = update
        raise SystemExit(main())
