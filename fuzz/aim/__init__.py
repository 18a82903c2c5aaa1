"""Steers a campaign toward some of a compiler's code, and mutates seeds."""
