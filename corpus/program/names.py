"""The names that an ONNX model's weights and nodes get, in a repro and wherever it is shown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

OUTPUTS = "#outputs"  # for a node with several: whether each is asked for


def kept_names(given: Iterable[str], letter: str) -> Iterator[str]:
    """The user's, where one has a name that is its own and unlike ours."""
    counts = Counter(origins := list(given))
    for at, each in enumerate(origins):
        is_usable = counts[each] == 1 and not re.fullmatch(r"([cnvx]\d+(_.*)?)?", each)
        yield each if is_usable else f"{letter}{at}"
