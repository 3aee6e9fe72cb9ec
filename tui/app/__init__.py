"""The terminal app. It shows the stage and sends it commands, and holds no music of its own."""

import os

os.environ.setdefault("TEXTUAL_FPS", "240")  # it draws only on a change, so this is just how soon after one
