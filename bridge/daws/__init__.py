"""Pushing patches and clips into DAWs and synths: one small adapter for each."""
