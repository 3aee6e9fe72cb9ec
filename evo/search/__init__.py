"""Search methods over any genome, and the map of what they find."""
