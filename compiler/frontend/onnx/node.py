"""What a rule sees of an ONNX node, and the table of rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
import onnx
import torch
from onnx import TensorProto

from compiler.errors import UnsupportedError
from compiler.frontend.onnx.known import Known
from compiler.frontend.signature import declare_parameter
from compiler.ir.dtypes import BF16, DType
from compiler.ir.layout import wrap_dim
from compiler.ir.value import Value, full
from compiler.runtime.tensors import TORCH_DTYPES

DTYPES = {
    TensorProto.BOOL: DType.BOOL,
    TensorProto.FLOAT16: DType.F16,
    TensorProto.BFLOAT16: DType.BF16,
    TensorProto.FLOAT: DType.F32,
    TensorProto.DOUBLE: DType.F64,
    **{getattr(TensorProto, f"INT{n}"): DType[f"I{n}"] for n in (8, 16, 32, 64)},
    **{getattr(TensorProto, f"UINT{n}"): DType[f"U{n}"] for n in (8, 16, 32, 64)},
}


def dtype_of(code: int) -> DType:
    if code not in DTYPES:
        raise UnsupportedError(f"the ONNX type {TensorProto.DataType.Name(code)}")
    return DTYPES[code]


def constant(proto: TensorProto) -> Value:
    dtype = dtype_of(proto.data_type)
    array = numpy.array(onnx.numpy_helper.to_array(proto), order="C")
    # NumPy has no bfloat16 that PyTorch accepts, so those cross over as their bits.
    tensor = torch.from_numpy(array.view(numpy.int16) if dtype is BF16 else array)
    tensor = tensor.view(TORCH_DTYPES[dtype])
    if tensor.numel() <= 1:
        return full(tensor.shape, tensor.item() if tensor.numel() else 0, dtype)
    return declare_parameter(proto.name or "constant", tensor, "constant")


@dataclass(frozen=True)
class Node:
    attributes: Mapping[str, Any]
    opset: int
    output_count: int
    known: Known
    run_graph: Callable[[onnx.GraphProto, Sequence[Any]], list[Any]]

    def get(self, name: str, default: Any = None) -> Any:
        """A float attribute is a float32, also where it is left to its default."""
        if isinstance(default, float):
            default = float(numpy.float32(default))
        return self.attributes.get(name, default)

    def axis(self, x: Value, default: int) -> int:
        return wrap_dim(self.get("axis", default), x.rank)

    def listed(self, given: Value | None, name: str = "") -> Any:
        """A list from an input, or from the attribute that older opsets have in its place."""
        return self.get(name) if given is None else self.known.elements(given)

    def number(self, given: Value | None, default: Any = None) -> Any:
        return default if given is None else self.known.elements(given)[0]


# A rule takes the node and then its inputs. An input that was left out is None.
RULES: dict[str, Callable[..., Any]] = {}


def imports(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register
