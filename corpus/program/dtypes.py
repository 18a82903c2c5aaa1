"""What is known of each dtype that programs are generated in, by its name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dtype:
    kind: str  # "float", "integer" or "bool"
    traits: tuple[str, ...] = ()  # what bugs depend on, the most particular last


DTYPES = {
    "float32": Dtype("float"),
    "float64": Dtype("float", ("float64",)),
    "float16": Dtype("float", ("half",)),
    "bfloat16": Dtype("float", ("half", "bfloat16")),
    "int64": Dtype("integer", ("integer",)),
    "int32": Dtype("integer", ("integer", "narrow")),
    "int16": Dtype("integer", ("integer", "narrow")),
    "int8": Dtype("integer", ("integer", "narrow")),
    "uint8": Dtype("integer", ("integer", "narrow")),
    "bool": Dtype("bool", ("integer", "bool")),
}
_RARE = ("complex", "float8")  # features of their own bring these in
DTYPE_TRAITS = frozenset(trait for each in DTYPES.values() for trait in each.traits) | {*_RARE}


def traits_of(dtype: object) -> tuple[str, ...]:
    row = DTYPES.get(str(dtype).removeprefix("torch."))
    return row.traits if row else tuple(each for each in _RARE if each in str(dtype))
