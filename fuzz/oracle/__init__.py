"""Decides whether a difference between eager and a target is a bug. See docs/oracle.md."""
