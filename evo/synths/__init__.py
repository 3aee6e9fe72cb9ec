"""The synths that can be searched."""
