"""What a user may ask of the generator, as plain data."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from corpus.errors import InputError
from corpus.program import dtypes

DTYPES = tuple(dtypes.DTYPES)

FEATURES = {
    "options": "optional arguments away from their defaults",
    "mixed": "operands of different dtypes, and Python scalars that promote",
    "weights": "parameters and buffers beside the inputs",
    "constants": "operands made inside the program, which a compiler may fold",
    "templates": "patterns that optimisers match, such as attention or conv + batch norm",
    "special": "zeros, ties, halves, large values, integer limits, far slice bounds",
    "dynamic": "dynamic dims, run at two sets of sizes",
    "strided": "transposed, sliced, expanded and channels-last inputs",
    "inplace": "writes in place, through views and into inputs",
    "autocast": "float16 or bfloat16 autocast around all or part of a program",
    "nonfinite": "NaN and infinities, in inputs and results",
    "empty": "tensors without elements",
    "data-dependent": "ops whose result's size depends on the data",
    "undefined": "results with no single right answer, such as the order of ties",
}

# These are only drawn for a target that declares them, or when they are asked for by name.
OPTIONAL_FEATURES = {
    "gradients": "train mode, a backward pass, and the gradients of inputs and parameters",
    "aliases": "inputs that share memory, and results that are views of inputs or of each other",
    "calls": "several calls with something changed in between, and Python numbers as arguments",
    "python": "graph breaks, helpers, containers, loops, side effects, custom functions and ops",
    "control-flow": "cond, while_loop, scan, checkpointing and vmap",
    "complex": "complex dtypes, and the FFTs",
    "float8": "the float8 dtypes",
    "samples": "the operators that have no declaration, from PyTorch's own samples",
    "errors": "a call that eager rejects at run time, which must not give a result",
}
_ALL_FEATURES = FEATURES | OPTIONAL_FEATURES
_NAME_LISTS = ("ops", "exclude_ops", "dtypes", "features", "exclude_features", "with_features")


@dataclass(frozen=True)
class Settings:
    """An empty list of `ops`, `dtypes` or `features` allows all of them.

    `max_elements` bounds each tensor. With `large_bytes`, a program is one to three cheap ops on
    inputs that hold between a quarter of that many bytes and all of them.
    """

    ops: tuple[str, ...] = ()
    exclude_ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    exclude_features: tuple[str, ...] = ()
    min_ops: int = 1
    max_ops: int = 30
    max_elements: int = 16384
    large_bytes: int = 0
    with_features: tuple[str, ...] = ()  # optional ones, on top of the rest
    offered: tuple[str, ...] = ()  # the optional ones that the target declares
    language: str = ""  # "torch", "onnx" or "python"; by default, whatever the target reads
    for_gpu: bool = False  # sizes then often reach past one block of a kernel

    def __post_init__(self) -> None:
        for field in (*_NAME_LISTS, "offered"):
            object.__setattr__(self, field, _names(field, getattr(self, field)))
        for field, least in (
            ("min_ops", 1),
            ("max_ops", 1),
            ("max_elements", 1),
            ("large_bytes", 0),
        ):
            value = getattr(self, field)
            if type(value) is not int or value < least:
                raise InputError(
                    f"{field} must be a whole number of {least} or more, not {value!r}"
                )
        if self.min_ops > self.max_ops:
            raise InputError(
                f"min_ops ({self.min_ops}) is above max_ops ({self.max_ops}): raise max_ops"
            )
        check_names("language", filter(None, [self.language]), ("torch", "onnx", "python"))
        check_names("dtype", self.dtypes, DTYPES)
        named = self.features + self.exclude_features + self.with_features
        check_names("feature", named, _ALL_FEATURES)
        wants_floats = "gradients" in self.features + self.with_features
        if wants_floats and not any("float" in name for name in self.allowed_dtypes):
            raise InputError("gradients need a float dtype: add one to the dtypes")
        if self.features and not self.allowed_features:
            raise InputError("every feature asked for is also excluded: drop it from one list")
        if "autocast" in self.features and not self.autocast_dtypes:
            raise InputError("autocast needs float16 or bfloat16: add one of them to the dtypes")

    @property
    def allowed_features(self) -> tuple[str, ...]:
        wanted = {*(self.features or (*FEATURES, *self.offered)), *self.with_features}
        return tuple(name for name in _ALL_FEATURES if name in wanted - {*self.exclude_features})

    @property
    def allowed_dtypes(self) -> tuple[str, ...]:
        return tuple(name for name in DTYPES if name in (self.dtypes or DTYPES))

    @property
    def autocast_dtypes(self) -> tuple[str, ...]:
        return tuple(name for name in ("float16", "bfloat16") if name in self.allowed_dtypes)


def _names(field: str, given: object) -> tuple[str, ...]:
    """Lists from JSON, one bare name, and any usual spelling of a dtype are all understood."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = () if given is None else (given,)
    return tuple(map(dtypes.named if field == "dtypes" else str, given))


def check_names(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, known, n=3)
            if close:
                raise InputError(f"unknown {what} {name!r}: did you mean {' or '.join(close)}?")
            listing = ", ".join(known) if len(known) < 20 else "ATen's names, such as add or conv2d"
            raise InputError(f"unknown {what} {name!r}: choose from {listing}")
