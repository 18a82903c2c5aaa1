"""What is known of each dtype that programs are generated in, by its name."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Dtype:
    kind: str  # "float", "integer" or "bool"
    traits: tuple[str, ...] = ()  # what bugs depend on, the most particular last
    aliases: tuple[str, ...] = ()  # `float` and `int` mean what they do in PyTorch


DTYPES = {
    "float32": Dtype("float", (), ("fp32", "f32", "float", "single")),
    "float64": Dtype("float", ("float64",), ("fp64", "f64", "double")),
    "float16": Dtype("float", ("half",), ("fp16", "f16", "half")),
    "bfloat16": Dtype("float", ("half", "bfloat16"), ("bf16",)),
    "int64": Dtype("integer", ("integer",), ("i64", "long")),
    "int32": Dtype("integer", ("integer", "narrow"), ("i32", "int")),
    "int16": Dtype("integer", ("integer", "narrow"), ("i16", "short")),
    "int8": Dtype("integer", ("integer", "narrow"), ("i8",)),
    "uint8": Dtype("integer", ("integer", "narrow"), ("u8", "ui8")),
    "bool": Dtype("bool", ("integer", "bool"), ("boolean", "bool_", "i1")),
}
_RARE = ("complex", "float8")  # features of their own bring these in
DTYPE_TRAITS = frozenset(trait for each in DTYPES.values() for trait in each.traits) | {*_RARE}


def traits_of(dtype: object) -> tuple[str, ...]:
    row = DTYPES.get(str(dtype).removeprefix("torch."))
    return row.traits if row else tuple(each for each in _RARE if each in str(dtype))


def named(given: object) -> str:
    """Our name for a dtype of PyTorch or NumPy, or for any usual spelling of one."""
    text = str(getattr(given, "__name__", given))
    name = re.sub(r"^(torch|np|numpy)\.", "", text.strip().lower())
    return next((ours for ours, row in DTYPES.items() if name in (ours, *row.aliases)), text)
