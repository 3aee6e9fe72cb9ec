"""The terminal interface. Holds no logic of its own."""
