"""ONNX's own tests of single nodes, from the installed package."""

from __future__ import annotations

import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests

from corpus.onnx.arrays import from_array
from corpus.onnx.read import read_model
from corpus.onnx.reference import with_reference
from corpus.program import Program


@dataclass(frozen=True)
class NodeTest:
    test: Any
    is_ordinary = True

    def program(self) -> Program:
        """The test's own results are not used, since a variation would have none."""
        unfed = read_model(self.test.model)
        arrays = map(from_array, map(_as_array, self.test.data_sets[0][0]))
        given = dict(zip((each.name for each in self.test.model.graph.input), arrays, strict=True))
        fed = unfed.fed([[given[each.name] for each in unfed.declared]])
        return with_reference(fed, may_stand_in=False)


@dataclass(frozen=True)
class Operator:
    name: str
    samples: list[NodeTest]


def _as_array(data: Any) -> np.ndarray:
    return onnx.numpy_helper.to_array(data) if type(data) is onnx.TensorProto else np.asarray(data)


@cache
def operators() -> list[Operator]:
    with warnings.catch_warnings(action="ignore"):
        tests = load_model_tests(kind="node")
    found: dict[str, list[NodeTest]] = defaultdict(list)
    for test in sorted(tests, key=lambda each: (len(each.name), each.name)):
        if test.model and len(nodes := test.model.graph.node) == 1:
            found[nodes[0].op_type].append(NodeTest(test))
    return [Operator(*each) for each in sorted(found.items())]
