"""Whole jobs, from a user's files to a folder of results. The command line and `evo.api` both run these."""
