from typing import Any


def reduce_case(*a: Any) -> Any:
    raise NotImplementedError
