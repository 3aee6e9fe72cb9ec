"""Bring the tables in docs/commands.md up to date with bridge/commands.py."""

from pathlib import Path

from bridge.commands import reference

page = Path(__file__).parent.parent / "docs" / "commands.md"
text = page.read_text("utf-8")
page.write_text(text[: text.index("### ")] + reference() + text[text.index("\n## OSC") :], "utf-8")
