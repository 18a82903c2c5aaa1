"""Python source as a third language of the driver. Its passes keep comments and layout."""

from reducer.moves import Language, Pass
from reducer.source import expressions, statements, strings
from reducer.source.text import Source

__all__ = ["COARSE", "PASSES", "PYTHON", "STATEMENTS", "Source"]

STATEMENTS: tuple[Pass, ...] = (statements.drop_statements, statements.unwrap_blocks)
COARSE: tuple[Pass, ...] = (
    *STATEMENTS,
    expressions.drop_settings,
    strings.drop_lines,
)
PASSES: tuple[Pass, ...] = (
    expressions.drop_elements,
    expressions.hoist_operands,
    statements.inline_names,
    *COARSE,
    expressions.shrink_numbers,
)
PYTHON = Language(
    size=lambda source: source.size,
    fingerprint=lambda source: source.text,
    hazards=lambda source: source.undefined,
    tidy=statements.without_unused_imports,
    parts=lambda source: source.statement_keys,
    whole=lambda source: source.is_python,
)
