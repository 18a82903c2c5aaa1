"""What a target is. A target's file imports its compiler only inside its functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus.case import Case
    from corpus.program import Program

Options = Mapping[str, str]


@dataclass(frozen=True)
class Option:
    """The first value is the default. A campaign draws among `values`, or among `varied`."""

    help: str
    values: tuple[str, ...] = ()
    varied: tuple[str, ...] | None = None
    parts: tuple[str, ...] = ()  # a value may also be some of these, joined by "+"
    gates_ops: bool = False  # whether it decides which ops the target supports
    quick: str | None = None  # a value with which checks are much faster, for reductions to try
    only_with: tuple[str, str] | None = None  # another option's value, without which it is idle


@dataclass(frozen=True)
class Job:
    """One compile. The target calls `enter` as it begins each of its stages."""

    case: Case
    options: Options
    enter: Callable[[str], None]
    program: Program | None = None  # what the case was printed from, if it was


@dataclass(frozen=True)
class Script:
    """A repro's lines. `body` turns `model` and `get_inputs()` into a function `compiled`."""

    imports: Sequence[str]
    body: Sequence[str]
    returns: str = "the same"  # as the model does, or "a list" of tensors, or "anything"


@dataclass(frozen=True)
class Suspect:
    """If the failure also shows on the target `spec`, then `blame` is at fault."""

    spec: str
    blame: str
    project: str = ""  # whose tracker it belongs in, if not the target's


@dataclass(frozen=True)
class Target:
    name: str
    help: str
    stages: tuple[str, ...]
    compile: Callable[[Job], Callable[..., Any]]
    script: Callable[[Options, Program], Script]
    imports: tuple[str, ...] = ()  # the modules that a process is warmed with
    set_up: Callable[[], object] = lambda: None  # what must come before they are imported
    packages: tuple[str, ...] = ("torch",)  # the compiler's own comes first
    extra: str = ""
    project: str = ""  # whose tracker its bugs belong in
    is_reference: bool = False  # it is eager itself, so a death in eager is its own
    options: Mapping[str, Option] = field(default_factory=dict)
    # Matches an error that means "not implemented", beside NotImplementedError itself.
    unsupported: str = "(?!)"
    # Parts of the paths of the frames that tell one crash from another.
    frames: tuple[str, ...] = ()
    # For a stage whose crash needs no further search: what is to blame, and whose project it is.
    culprits: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # From the earliest stage to the latest; the first that fails alike is to blame.
    suspects: Callable[[Options], Sequence[Suspect]] = lambda options: ()
    writes_inputs: bool = True
    # How sizes are checked against torch.export's guards: "before" a run, only "after" a
    # failure, or "never" because the target compiles again.
    guards: str = "after"
    packs: bool = True
    cache_bytes: int = 0  # what a process gathers over many compiles, and is faster for keeping

    def load(self) -> None:
        self.set_up()
        for module in self.imports:
            import_module(module)

    def versions(self) -> dict[str, str | None]:
        return {name: installed_version(name) for name in self.packages}


def installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
