"""Finds sounds and melodies. Knows no socket, port or screen."""
