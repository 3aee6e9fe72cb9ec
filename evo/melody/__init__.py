"""Melodies: reading tunes, learning a style from them, and evolving loops."""
