"""Runs ONNX's backend node tests through the built-in compiler, with every memory access checked.

The exit status is 1 if any result is wrong.
"""

import argparse
import re
import warnings
from collections import Counter
from typing import Any

import numpy
import onnx
import torch
from onnx.backend.test.loader import load_model_tests

import compiler


def node_tests() -> list[Any]:
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def as_array(data: Any) -> Any:
    if isinstance(data, onnx.TensorProto):
        return onnx.numpy_helper.to_array(data)
    return numpy.array(data) if isinstance(data, numpy.generic) else data


def as_tensor(data: Any) -> Any:
    """What PyTorch cannot hold stays as it is, for the compiler to refuse."""
    array = as_array(data)
    if isinstance(array, numpy.ndarray) and array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(numpy.int16).copy()).view(torch.bfloat16)
    try:
        return torch.from_numpy(array.copy())
    except (TypeError, AttributeError):
        return array


def run_test(test: Any, opt_level: int = 0) -> tuple[str, str]:
    """`pass`, `unsupported` or `wrong`, and the reason."""
    try:
        for given, wanted in test.data_sets:
            inputs = [as_tensor(each) for each in given]
            compiled = compiler.compile(test.model, inputs, opt_level=opt_level, checked=True)
            for actual, expected in zip(compiled(*inputs), map(as_tensor, wanted), strict=True):
                # ONNX's own runner allows bfloat16 results two ulps.
                rtol = max(test.rtol, 2**-6) if actual.dtype is torch.bfloat16 else test.rtol
                torch.testing.assert_close(
                    actual, expected, rtol=rtol, atol=test.atol, equal_nan=True
                )
    except compiler.UnsupportedError as error:
        return "unsupported", str(error)
    except Exception as error:
        return "wrong", " ".join(f"{type(error).__name__}: {error}".split())
    return "pass", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the tests whose name matches")
    parser.add_argument("--verbose", action="store_true", help="also count what is unsupported")
    options = parser.parse_args()
    torch.set_num_threads(1)
    counts: Counter[str] = Counter()
    lacking: Counter[str] = Counter()
    for number, test in enumerate(t for t in node_tests() if re.search(options.pattern, t.name)):
        outcome, reason = run_test(test, opt_level=2 if number % 4 == 0 else 0)
        counts[outcome] += 1
        if outcome == "wrong":
            print(f"wrong {test.name}: {reason[:300]}", flush=True)
        elif outcome == "unsupported":
            lacking[reason] += 1
    if options.verbose:
        print("\n".join(f"{count:4} {reason}" for reason, count in lacking.most_common()))
    print(dict(counts))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
