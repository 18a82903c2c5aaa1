"""`Program`: one immutable representation for generated and captured code. It needs no torch."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import torch

    from corpus.case import Case

Role = Literal["input", "parameter", "buffer"]


@dataclass(frozen=True)
class Ref:
    """The value of an input or a call. `item` picks one result of a call that has several."""

    name: str
    item: int | None = None


# A Ref, None, a bool, int, float or str, a torch dtype, device, layout or memory format, the
# bytes of an ONNX attribute, or a tuple of these.
Arg = Any


@dataclass(frozen=True)
class Block:
    """Python around a run of calls, such as a loop or a `cond`. It changes no shape or dtype."""

    kind: str
    number: int = 0  # tells neighbours apart, and picks a variant


@dataclass(frozen=True)
class CallerStep:
    """One thing that the program's caller does. Each can be left out by itself.

    `on` and `other` name inputs or calls. An act that does not fit the program does nothing.
    """

    kind: str
    on: str = ""
    other: str = ""
    number: int = 0


GRADIENT = "gradient"  # the act that makes an input require one, and so the program train
REJECTED = "rejected"  # the block around a last call that eager must refuse
# PyTorch's namespace for quantising, and the module that registers it.
QUANTISED, QUANTISED_MODULE = "quantized_decomposed", "torch.ao.quantization.fx._decomposed"
PYTHON = "python"  # the namespace of calls that stand for a few lines of Python on one value
SOURCE = "source.python"  # the one call of a Python program, whose argument is its text


@dataclass(frozen=True)
class Call:
    """One call, such as `aten.add.Tensor`.

    A dynamic size is a call too: `aten.sym_size.int`, with arithmetic on it in the namespaces
    `operator` and `sym`. In-place ops write to their argument, as they do in eager.
    """

    name: str
    op: str
    args: tuple[Arg, ...] = ()
    kwargs: Mapping[str, Arg] = field(default_factory=dict)
    autocast: torch.dtype | None = None
    blocks: tuple[Block, ...] = ()  # the outermost first
    # In a user's model: the path of the module that made it, or the name of its ONNX node.
    origin: str = field(default="", compare=False)

    @property
    def namespace(self) -> str:
        return self.op.partition(".")[0]

    @property
    def operator(self) -> str:
        """The op without namespace and overload: `add` for `aten.add.Tensor`."""
        return self.op.split(".")[1]

    @property
    def is_op(self) -> bool:
        """Whether this counts as an op. Size arithmetic and assertions do not."""
        return self.namespace not in ("operator", "sym") and not self.operator.startswith(
            ("sym_", "_assert_")
        )

    @property
    def is_rejected(self) -> bool:
        return any(block.kind == REJECTED for block in self.blocks)

    def refs(self) -> Iterator[Ref]:
        yield from refs_in(self.args)
        yield from refs_in(tuple(self.kwargs.values()))

    def map_refs(self, change: Callable[[Ref], Arg]) -> Call:
        kwargs = {key: map_refs(arg, change) for key, arg in self.kwargs.items()}
        return replace(self, args=map_refs(self.args, change), kwargs=kwargs)


@dataclass(frozen=True, eq=False)
class Input:
    """A tensor that a program starts from: an argument of `forward`, or a weight.

    `values` holds one tensor for each binding, or a single one that serves them all. Nothing
    writes to these tensors; a run takes copies. `dynamic` lists the dims that a compiler must
    leave open. Two dims are the same symbol when their sizes agree in every binding,
    unless `symbols` names them, as an ONNX model does.
    """

    name: str
    values: tuple[torch.Tensor, ...]
    dynamic: tuple[int, ...] = ()
    role: Role = "input"
    symbols: tuple[str, ...] = ()
    origin: str = ""  # the name that it has as a weight of a user's model

    def value(self, binding: int = 0) -> torch.Tensor:
        return self.values[binding if binding < len(self.values) else 0]


@dataclass(frozen=True, eq=False)
class Program:
    """A list of calls with its inputs and outputs. Names are unique Python identifiers.

    To run the calls in turn gives every shape and dtype. Unless the program `is_flat`, the right
    values are those of its printed case, which has the blocks and the acts too.
    """

    inputs: tuple[Input, ...]
    calls: tuple[Call, ...]
    outputs: tuple[Ref, ...]
    acts: tuple[CallerStep, ...] = ()

    @property
    def arguments(self) -> tuple[Input, ...]:
        """The inputs that `forward` takes."""
        return tuple(each for each in self.inputs if each.role == "input")

    @property
    def bindings(self) -> int:
        return max((len(each.values) for each in self.inputs), default=1)

    @property
    def is_dynamic(self) -> bool:
        return any(each.dynamic for each in self.inputs)

    @property
    def is_flat(self) -> bool:
        """Whether it is one forward call of plain ops, with nothing around them."""
        is_around = any(call.blocks or call.namespace == PYTHON for call in self.calls)
        return not (self.acts or is_around or self.is_python)

    @property
    def is_rejected(self) -> bool:
        return any(call.is_rejected for call in self.calls)

    @property
    def trains(self) -> bool:
        return any(act.kind == GRADIENT for act in self.acts)

    @property
    def dialect(self) -> Dialect:
        """The language of its calls. A program never mixes two."""
        return dialect(self.calls[0].namespace if self.calls else "aten")

    @property
    def is_onnx(self) -> bool:
        return bool(self.calls) and self.calls[0].namespace == "onnx"

    @property
    def opset(self) -> int:
        """That of an ONNX model's default domain. 0 for any other program."""
        return int(self.calls[0].op.split(".")[2]) if self.is_onnx else 0

    @property
    def is_python(self) -> bool:
        return bool(self.calls) and self.calls[0].op == SOURCE

    @property
    def ops(self) -> tuple[Call, ...]:
        return tuple(call for call in self.calls if call.is_op)

    @property
    def layers(self) -> tuple[str, ...]:
        """Where in a user's model its ops sit."""
        return tuple(dict.fromkeys(call.origin for call in self.ops if call.origin))

    @property
    def elements(self) -> int:
        """How many elements the inputs and weights hold in the first binding."""
        return sum(each.value().numel() for each in self.inputs)

    def __repr__(self) -> str:
        # Hypothesis shows a failing example by its repr, and a script is what a reader can use.
        return self.dialect.print(self).source


@dataclass(frozen=True)
class Printed:
    """A script's text, and the contents of the data file that it reads, if any."""

    source: str
    data: bytes | None = None
    suffix: str = ""  # of that file, if it is not the one that was asked for


@dataclass(frozen=True)
class Dialect:
    """All that differs between the languages that calls are written in."""

    name: str
    function: Callable[[str], Callable[..., Any]]  # what runs an op
    to_case: Callable[[Program], Case]  # what a target receives
    print: Callable[..., Printed]  # takes a program, `doc` and `data_name`
    data_suffix: str
    reference: Callable[[Program], str]  # what gives the expected results, in a report's words
    has_weights: bool = True  # false where the settings of an op are held as weights too
    # Runs a call in float64, given its operands' own dtypes, if a plain run would not.
    execute_wide: Callable[..., Any] | None = None
    # Arguments that a call leaves to a default such as 1e-5, which it would hold in float32.
    rounded_defaults: Callable[[Call], dict[str, float]] = lambda call: {}
    # For a target that is also the reference of some calls: the program, with another for those.
    without_stand_in: Callable[[Program], Program] = lambda program: program
    # Cuts parts out by their names, where those are no calls.
    without: Callable[[Program, Collection[str]], Program | None] | None = None


DIALECTS: dict[str, Callable[[], Dialect]] = {}  # `corpus` fills it, with what loads each


@cache
def dialect(namespace: str) -> Dialect:
    """Custom ops and arithmetic on sizes have namespaces of their own, and go with ATen."""
    return DIALECTS.get(namespace, DIALECTS["aten"])()


def refs_in(arg: Arg) -> Iterator[Ref]:
    if isinstance(arg, Ref):
        yield arg
    elif isinstance(arg, tuple):
        for each in arg:
            yield from refs_in(each)


def map_refs(arg: Arg, change: Callable[[Ref], Any]) -> Any:
    if isinstance(arg, Ref):
        return change(arg)
    if isinstance(arg, tuple):
        return tuple([map_refs(each, change) for each in arg])
    return arg
