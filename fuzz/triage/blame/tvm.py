"""Blame inside TVM: a converter, a pass, or the code that computes an op."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import torch

from corpus.tensors import dtype_name
from fuzz.findings.details import Blame
from fuzz.findings.grouping import DATA_TRAITS
from fuzz.oracle.verdict import WRONG_VALUES
from fuzz.triage.blame import contrast, frames
from fuzz.triage.blame.query import BlameQuery, Location
from fuzz.triage.blame.source import blame_function, under
from fuzz.triage.traits import conditions, sites
from fuzz.workers.sandbox import Enter

_IMPORTER, _KERNELS = under("tvm/relax/frontend"), under("tvm/topi")
IS_OWN = under("tvm/relax/frontend", "tvm/relax/transform/legalize_ops", "tvm/topi")


def blame(query: BlameQuery) -> Location | None:
    return query.in_a_fork(partial(_search, query))


def earlier_mistake(query: BlameQuery) -> Location | None:
    """A converter that raises may only have been handed another one's wrong result."""
    if query.program.is_onnx or query.spec.through_onnx:
        return None
    wrong = query.in_a_fork(partial(_wrong_types, query))
    return wrong[0] if wrong else None


def _wrong_types(query: BlameQuery, enter: Enter) -> list[Location] | None:
    """None if the repro does not fail while it is watched."""
    with _watching_types() as wrong:
        return wrong if query.outcome.is_same_failure(query.run(enter)) else None


def _search(query: BlameQuery, enter: Enter) -> Location | None:
    if (wrong := _wrong_types(query, enter)) is None:
        return None
    if wrong:
        return wrong[0]
    if query.spec.options["pipeline"] != "default" and (found := _guilty_pass(query, enter)):
        return found
    # No code of any one op is on the stack, so the back end itself gave up.
    if not query.outcome.signature.function and (native := frames.in_native_code(query.outcome)):
        return native
    runs = contrast.record(query, IS_OWN, enter)
    converter = contrast.location_of(runs and runs.only(_IMPORTER))
    # A converter that is made for a whole table of ops only passes each on. If nothing but the
    # data sets the failure off, the code that computes this op is the likelier.
    if not (converter and converter.blame):
        return None
    is_passed_on = not converter.decisive and "." in _below_class(converter.blame)
    is_data = conditions(sites(query.program)) <= DATA_TRAITS
    if runs and is_passed_on and is_data and query.outcome.signature == WRONG_VALUES:
        kernel = contrast.location_of(runs.only(_KERNELS))
        if kernel and kernel.blame:
            return replace(kernel, blame=replace(kernel.blame, evidence="it computes the op"))
    is_named = query.spec.target.is_op_code(converter.blame.file, converter.blame.function)
    return converter if is_named else None


def _below_class(blame: Blame) -> str:
    return blame.function.partition(".")[2]


@contextmanager
def _watching_types() -> Iterator[list[Location]]:
    """Notes each converter whose result has another type than PyTorch gave the node."""
    from tvm.relax.frontend.torch.exported_program_translator import ExportedProgramImporter

    create, wrong = ExportedProgramImporter.create_convert_map, list[Location]()

    def convert(converter: Callable[..., Any], node: Any) -> Any:
        result = converter(node)
        if found := _wrong_type(node.meta.get("val"), result):
            kind, actual, expected = found
            # To keep an operand's dtype is a missing promotion. Any other was asked for.
            how = "an operand's" if str(actual) in _operand_dtypes(node) else "a wrong"
            evidence = f"it gives {node.target} the {kind} {actual}, where PyTorch has {expected}"
            if blame := blame_function(converter, evidence):
                # Lambdas of the table are all inside one function.
                which = f" for {node.target}" if converter.__name__ == "<lambda>" else ""
                wrong.append(Location(blame, f"{blame.name}{which}: {how} {kind}", decisive=True))
        return result

    def watched(importer: Any) -> dict[str, Any]:
        return {name: partial(convert, each) for name, each in create(importer).items()}

    with patch.object(ExportedProgramImporter, "create_convert_map", watched):
        yield wrong


def _operand_dtypes(node: Any) -> set[str]:
    values = (each.meta.get("val") for each in node.all_input_nodes)
    return {dtype_name(each.dtype) for each in values if isinstance(each, torch.Tensor)}


def _wrong_type(expected: Any, result: Any) -> tuple[str, object, object] | None:
    kind = getattr(result, "ty", None) or getattr(result, "struct_info", None)
    if not isinstance(expected, torch.Tensor) or not hasattr(kind, "ndim"):
        return None
    dtype = str(getattr(kind, "dtype", "")).removeprefix("T.")
    if hasattr(torch, dtype) and dtype != dtype_name(expected.dtype):
        return "dtype", dtype, dtype_name(expected.dtype)
    sizes = getattr(getattr(kind, "shape", None), "values", None)
    if sizes is None:
        return None
    shape = tuple(getattr(size, "value", size) for size in sizes)
    pairs = zip(shape, expected.shape, strict=False)
    differs = any(type(a) is type(b) is int and a != b for a, b in pairs)
    if differs or len(shape) != expected.dim():
        return "shape", shape, tuple(expected.shape)
    return None


def _guilty_pass(query: BlameQuery, enter: Enter) -> Location | None:
    """The last of the optional passes without which the repro passes."""
    import tvm

    stage, ran, skipped = [""], list[str](), [""]

    @tvm.instrument.pass_instrument
    class Skipper:
        def should_run(self, module: Any, info: Any) -> bool:
            if stage[0] == "optimise" and not skipped[0]:
                ran.append(str(info.name))
            return stage[0] != "optimise" or info.name != skipped[0]

    def on_stage(name: str) -> None:
        stage[0] = name
        enter(name)

    with tvm.transform.PassContext(instruments=[Skipper()]):
        query.run(on_stage)
        for skipped[0] in reversed([name for name in dict.fromkeys(ran) if name[0].isupper()]):
            if query.run(on_stage).verdict == "ok":
                evidence = "the repro passes when this pass is skipped"
                blame = Blame("tvm/relax/transform/transform.py", skipped[0], 0, evidence)
                return Location(blame, blame.name)
    return None
