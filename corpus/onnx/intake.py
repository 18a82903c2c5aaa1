"""From an `.onnx` file, and what its user said of its inputs, to a program and a case."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from corpus.case import Case
from corpus.errors import InputError
from corpus.onnx import feeds
from corpus.onnx.load import load_model
from corpus.onnx.read import read_model
from corpus.onnx.reference import reference_name, with_reference
from corpus.onnx.write import to_case
from corpus.program import Program, Ref


@dataclass(frozen=True)
class Read:
    """`case` holds the model as its author wrote it. `notes` say what was chosen for the user."""

    program: Program
    case: Case
    notes: tuple[str, ...]
    named: Mapping[str, Ref]  # each value, by the model's name for it


def read_onnx(
    path: Path,
    inputs: Path | None = None,
    dims: Mapping[str, int] | None = None,
    *,
    may_stand_in: bool = True,
) -> Read:
    """`may_stand_in` is whether ONNX Runtime may run what ONNX's evaluator cannot."""
    if inputs and dims:
        raise InputError("--inputs already decides every size. Leave out --dim")
    model, notes = load_model(path), []
    try:
        unfed = read_model(model)
        given = feeds.from_file(inputs, unfed.declared) if inputs else []
        given = given or ([] if dims else feeds.recorded(model, unfed.declared))
        if given:
            program = with_reference(unfed.fed(given), may_stand_in=may_stand_in)
        else:
            program = feeds.made_up(unfed, dims or {}, may_stand_in=may_stand_in)
            notes.append(_made_up_note(program))
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error
    notes.append(f"the reference is {reference_name(program)}")
    return Read(program, to_case(program, model), tuple(notes), unfed.named)


def _made_up_note(program: Program) -> str:
    sizes = {
        symbol: " then ".join(dict.fromkeys(str(value.shape[axis]) for value in each.values))
        for each in program.arguments
        for symbol, axis in zip(each.symbols, each.dynamic, strict=True)
    }
    chosen = ", ".join(f"{symbol}={size}" for symbol, size in sizes.items())
    return "the inputs are made up" + (f", with {chosen}" if chosen else "")
