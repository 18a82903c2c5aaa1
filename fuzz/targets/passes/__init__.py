"""Targets that are one pass or one optimiser. Each runs on an engine that is not under test."""
