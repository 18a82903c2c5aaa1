"""The compilers under test. Each is one file, and one line in `registry`."""

from fuzz.targets.registry import BUILT_IN, parse
from fuzz.targets.spec import Spec

__all__ = ["BUILT_IN", "Spec", "parse"]
