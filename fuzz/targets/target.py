"""What a target is. A target's file imports its compiler only inside its functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

from fuzz.targets import arrays

if TYPE_CHECKING:
    from corpus.case import Case
    from corpus.program import Program

Options = Mapping[str, str]
LANGUAGES = {"torch": "aten", "onnx": "onnx", "python": "python"}  # what users call each dialect
ANY_PASS = "pass:any"  # among what is measured: each pass in C++ that changes a graph
NOTHING = "(?!)"  # a pattern that never matches
_STAGE = "# stage: "


class NotCompiledError(NotImplementedError):
    """Our own word, and not the compiler's, that a target cannot be checked on a case."""


@dataclass(frozen=True)
class Option:
    """The first value is the default. A campaign draws among `values`, or among `varied`."""

    help: str
    values: tuple[str, ...] = ()
    varied: tuple[str, ...] | None = None
    parts: tuple[str, ...] = ()  # a value may also be some of these, joined by "+"
    gates_ops: bool = False  # whether it decides which ops the target supports
    quick: tuple[
        str, ...
    ] = ()  # values that make checks much faster, for reductions to try in turn
    only_with: tuple[str, str] | None = None  # another option's value, without which it is idle
    not_varied_on_gpu: tuple[str, ...] = ()  # values that need more there than a driver
    is_open: bool = False  # it takes other values too, which the target checks itself
    places: bool = False  # it says where the code runs, if not on this machine's processor


@dataclass(frozen=True)
class Job:
    """One compile. The target calls `enter` as it begins each of its stages."""

    case: Case
    options: Options
    enter: Callable[[str], None]
    program: Program | None = None  # what the case was printed from, if it was
    names: dict[str, Any] = field(default_factory=dict)  # what a recipe's lines have defined
    stack: ExitStack = field(default_factory=ExitStack)  # closed after the last run


@dataclass(frozen=True)
class Subject:
    """What a recipe is asked to compile."""

    case: Case
    printed: bool = False  # for a repro, which leaves out what only serves a worker
    bfloat16: bool = False  # an input or an output has that dtype, which NumPy lacks
    differs: bool = False  # it is for a repro of a wrong result, and so needs no other check

    @property
    def is_model(self) -> bool:
        return self.case.onnx is not None


def stage(name: str) -> str:
    """Among a recipe's lines: that stage begins here. A repro leaves it out."""
    return f"{_STAGE}{name}"


@dataclass(frozen=True)
class Recipe:
    """Python that hands `model` to a compiler. It is both what a worker runs and the repro.

    For a PyTorch module, the lines may use `torch`, `get_inputs()` and `dynamic_shapes`, and they
    define a function `compiled`. For an ONNX model they define `run`, from arrays to a list.
    """

    imports: Sequence[str]
    lines: Sequence[str]
    returns: str = "the same"  # as the model does, or "a list" of tensors, or "anything"

    @property
    def body(self) -> list[str]:
        return [line for line in "\n".join(self.lines).split("\n") if not line.startswith(_STAGE)]

    def follow(self, job: Job) -> dict[str, Any]:
        """Run the lines, and give what they have defined."""
        import numpy
        import torch

        case, names = job.case, job.names
        names.update(torch=torch, np=numpy, model=case.module if case.onnx is None else case.onnx)
        names.update(get_inputs=case.inputs, dynamic_shapes=case.dynamic_shapes)
        first, *stages = "\n".join([*self.imports, *self.lines, ""]).split(_STAGE)
        exec(first, names)
        for name, _, lines in (each.partition("\n") for each in stages):
            job.enter(name)
            exec(lines, names)
        return names


class Code(Enum):
    """What a part of a compiler is made of, which decides how its faulty code is looked for."""

    OTHER = auto()
    TRANSLATIONS = auto()  # of the ONNX exporter
    REWRITES = auto()  # of its optimiser
    DECOMPOSITIONS = auto()
    INDUCTOR = auto()
    TRITON = auto()  # Inductor's generator of it
    PASS = auto()  # a user's
    OPTIMISER = auto()  # of ONNX models, with passes that can be run alone
    ORT_OPTIMISERS = auto()
    TVM = auto()
    LLVM = auto()


@dataclass(frozen=True)
class Component:
    """A part of a compiler that a failure can be laid to."""

    name: str
    project: str = ""  # whose tracker it belongs in, if not the target's
    symptom: str = ""  # how a title says that it crashes
    code: Code = Code.OTHER


@dataclass(frozen=True)
class Suspect:
    """If the failure also shows on the target `spec`, then this component is at fault."""

    spec: str
    name: str
    project: str = ""
    code: Code = Code.OTHER


@dataclass(frozen=True)
class Target:
    name: str
    help: str
    stages: tuple[str, ...]
    recipe: Callable[[Options, Subject], Recipe]
    # In place of following the recipe, for a compiler that a worker has a better way to call.
    adapter: Callable[[Job], Callable[..., Any]] | None = None
    # The dialects that it takes, each with the options that it needs for that.
    reads: Mapping[str, Options] = field(default_factory=lambda: {"aten": {}})
    imports: tuple[str, ...] = ()  # the modules that a process is warmed with
    set_up: Callable[[], object] = lambda: None  # what must come before they are imported
    packages: tuple[str, ...] = ("torch",)  # the compiler's own comes first
    extra: str = ""  # of opsift, which installs them
    require: Callable[[], object] = lambda: None  # raises if something else is missing
    vet: Callable[[Options], object] = lambda options: None  # raises if they cannot work here
    import_own: Callable[[], object] | None = None  # a user's code, which only a sandbox may run
    has_releases: bool = True  # whether the first package's version is the compiler's
    start_up: float = 0.0  # seconds that a first compile may take more, to build its caches
    gives_opinions: bool = False  # whether other targets' reports say what it makes of a program
    stands_in: bool = False  # it is the reference for ONNX ops that ONNX's evaluator lacks
    project: str = ""  # whose tracker its bugs belong in
    is_reference: bool = False  # it is eager itself, so a death in eager is its own
    options: Mapping[str, Option] = field(default_factory=dict)
    implied: Options = field(default_factory=dict)  # chosen, unless the user has chosen otherwise
    # Matches an error that means "not implemented", beside NotImplementedError itself.
    unsupported: str = NOTHING
    # The same for the stage "run", in which only a compiler that has put off some work can refuse.
    unsupported_in_run: str = NOTHING
    # The stages that promise to take whatever eager runs. Their NotImplementedError is a crash.
    never_refuses_in: tuple[str, ...] = ()
    # Parts of the paths of the frames that tell one crash from another.
    frames: tuple[str, ...] = ()
    # Matches "path:function" of the passes, patterns and lowerings: all that blame may name.
    op_code: tuple[str, ...] = ()
    measured: tuple[str, ...] = ()  # the files and the passes that `--coverage` watches
    code: Code = Code.OTHER  # of the components that do not say
    # The package that a script imports to use it, and as "module:name" the functions and methods
    # through which all work reaches it.
    api: str = ""
    entry_points: tuple[str, ...] = ()
    # For the stages whose crashes need no further search.
    components: Mapping[str, Component] = field(default_factory=dict)
    # From the earliest stage to the latest; the first that fails alike is to blame.
    suspects: Callable[[Options, Subject], Sequence[Suspect]] = lambda options, subject: ()
    features: tuple[str, ...] = ()  # the optional ones that it has on by default
    # For a program, how often a campaign checks it at each value of the option `depth`.
    depths: Callable[[Program], Mapping[str, float]] | None = None
    writes_inputs: bool = True
    # How sizes are checked against torch.export's guards: "before" a run, only "after" a
    # failure, or "never" because the target compiles again.
    guards: str = "after"
    packs: bool = True
    cache_bytes: int = 0  # what a process gathers over many compiles, and is faster for keeping
    # What a campaign generates for it. Empty stands for all that it reads, or all there is.
    languages: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    exclude_features: tuple[str, ...] = ()
    narrows: bool = False  # it says that it computes 64-bit types in 32 bits
    saturates: bool = False  # it says that integers of under 32 bits saturate, and do not wrap
    sums_in_half: bool = False  # it says that it adds up float16 and bfloat16 in those types
    # Finds what went wrong in a message that does not start with it.
    reason: Callable[[str], str] | None = None
    lockstep: tuple[str, ...] = ()  # packages that must have the first one's version
    own_version: str = ""  # of a compiler that is no package
    # For a user's code: imports it, and gives the target with what that code declares.
    as_declared: Callable[[], Target] | None = None
    # For a pass: the target that is the same but for it, which is its reference.
    without_pass: Callable[[Options], str] | None = None

    @property
    def is_built_in(self) -> bool:
        return self.import_own is None

    def is_op_code(self, file: str, function: str) -> bool:
        return any(re.search(each, f"{file}:{function}") for each in self.op_code)

    @property
    def version(self) -> str:
        if not self.has_releases:
            return self.own_version
        return installed_version(self.packages[0]) or ""

    def compile(self, job: Job) -> Callable[..., Any]:
        if self.reason is None:
            return self._compile(job)
        with _reason_first(self.reason):
            return _reason_first(self.reason)(self._compile(job))

    def _compile(self, job: Job) -> Callable[..., Any]:
        return (self.adapter or self.following)(job)

    def following(self, job: Job) -> Callable[..., Any]:
        """Compiles by the recipe."""
        names = self.recipe(job.options, Subject(job.case)).follow(job)
        return names.get("compiled") or arrays.on_tensors(names["run"], names.get("fed"))

    def load(self) -> None:
        self.set_up()
        for module in self.imports:
            import_module(module)

    def versions(self) -> dict[str, str | None]:
        own = {self.name.rpartition("/")[2]: self.own_version} if self.own_version else {}
        return {**own, **{name: installed_version(name) for name in self.packages}}


@contextmanager
def _reason_first(reason: Callable[[str], str]) -> Iterator[None]:
    """An error's first line decides its title, and whether it is a refusal."""
    try:
        yield
    except Exception as error:
        if said := reason(str(error)):
            error.args = (f"{said}\n\n{error}",)
        raise


def installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def install_command(extra: str) -> str:
    return f"pip install '.[{extra}]' in opsift's checkout" if extra else "pip install torch"
