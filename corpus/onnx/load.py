"""Loads a model from disk with its external data, and refuses one that ONNX's checker refuses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from corpus.errors import InputError, InvalidProgramError

MOST_BYTES = (2 << 30) - (1 << 20)  # a target gets the model as one protobuf message
MOST_NESTING = 16


def load_model(path: Path) -> onnx.ModelProto:
    try:
        size = _within_limit(path, path.stat().st_size)
        model = onnx.ModelProto.FromString(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path") from None
    except DecodeError:
        raise InputError(
            f"{path} is truncated, or is not an ONNX model. Copy or export it again"
        ) from None
    if not model.graph.node:
        raise InputError(f"{path} holds no ONNX nodes: it is empty or truncated. Export it again")
    bodies = (node for function in model.functions for node in function.node)
    for tensor in (*model.graph.initializer, *_tensors([*model.graph.node, *bodies], path)):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            size += _take_in(tensor, path, size)
    try:
        check(model)
    except InvalidProgramError as error:
        raise InputError(f"{path} is not valid: {error}. Export it again, or repair it") from None
    return model


def check(model: onnx.ModelProto) -> None:
    """ONNX's checker, with its inference of types and shapes."""
    try:
        onnx.checker.check_model(model, full_check=True)
    except (
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
        ValueError,
    ) as error:
        words = " ".join(str(error).split())[:400].rstrip(".")
        raise InvalidProgramError(f"ONNX's checker says: {words}") from None


def subgraphs(attribute: onnx.AttributeProto) -> list[onnx.GraphProto]:
    return [attribute.g] if attribute.HasField("g") else list(attribute.graphs)


def _within_limit(path: Path, size: int) -> int:
    if size > MOST_BYTES:
        raise InputError(
            f"{path} is over 2 GiB with its data, the limit for a model. Cut a part out of it "
            "with onnx.utils.extract_model"
        )
    return size


def _tensors(
    nodes: Iterable[onnx.NodeProto], path: Path, depth: int = 0
) -> Iterator[onnx.TensorProto]:
    if depth > MOST_NESTING:
        raise InputError(f"{path} nests graphs over {MOST_NESTING} deep, the limit. Flatten it")
    for attribute in (each for node in nodes for each in node.attribute):
        yield from [attribute.t] if attribute.HasField("t") else attribute.tensors
        for graph in subgraphs(attribute):
            yield from graph.initializer
            yield from _tensors(graph.node, path, depth + 1)


def _take_in(tensor: onnx.TensorProto, path: Path, size: int) -> int:
    """Move a tensor's external data into it, and give their length."""
    entries = {each.key: each.value for each in tensor.external_data}
    location, folder = entries.get("location", ""), path.parent.resolve()
    about = f"{path}: the external data of {tensor.name!r}, in {location!r},"
    try:
        source = (folder / location).resolve()
        if not source.is_relative_to(folder):
            raise InputError(
                f"{about} lies outside the model's folder, so it is not read. Save the model "
                "again with its data beside it, as a file and not a link"
            )
        if not source.is_file():
            raise InputError(f"{about} is missing. Put that file beside the model")
        offset, held = int(entries.get("offset", 0)), source.stat().st_size
        length = int(entries.get("length", held - offset))
        if min(offset, length) < 0 or offset + length > held:
            raise InputError(f"{about} is truncated: the file has {held} bytes. Copy it again")
        _within_limit(path, size + length)
        with source.open("rb") as file:
            file.seek(offset)
            tensor.raw_data = file.read(length)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{about} cannot be read ({error}). Save the model again") from None
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")
    return length
