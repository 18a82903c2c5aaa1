"""Generates programs. Importing this package loads neither torch nor Hypothesis."""

from fuzz.generator.settings import DTYPES, FEATURES, Settings

__all__ = ["DTYPES", "FEATURES", "Settings"]
