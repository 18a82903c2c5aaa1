"""The declarations of ops, one file to a group. Importing a file adds its rows to the table."""

# Hypothesis shrinks toward the first rows, so the plainest groups come first.
# isort: off
from fuzz.generator.ops import elementwise, reductions, views, joins, indexing, linear, factories
from fuzz.generator.ops import norms, windows, losses, writes, templates
from fuzz.generator.ops import foreach, matrices, quantised, spectra, uncommon

__all__ = [
    "elementwise",
    "factories",
    "foreach",
    "indexing",
    "joins",
    "linear",
    "losses",
    "matrices",
    "norms",
    "quantised",
    "reductions",
    "spectra",
    "templates",
    "uncommon",
    "views",
    "windows",
    "writes",
]
