"""Runs code that nobody has read, so that it can read what its user can and change nothing."""
