"""The table of the ONNX nodes that can be drawn. `@op` and `@pattern` add rows to it.

An entry's function adds nodes, and gives the value that a chain would go on with.
"""

from fuzz.generator.table import COMMON, CORE, RARE, Entry, Table

__all__ = ["COMMON", "CORE", "RARE", "TABLE", "Entry", "op", "pattern"]

TABLE = Table()
op, pattern = TABLE.op, TABLE.recipe
