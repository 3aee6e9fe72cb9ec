"""Matching a recorded sound."""
