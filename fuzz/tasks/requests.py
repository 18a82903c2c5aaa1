"""Each request that a worker takes, followed by what it answers. None of this needs torch."""

from __future__ import annotations

from dataclasses import dataclass, field

from corpus.program import Printed
from fuzz.aim.records import MutationPlan, MutationResult, Seed
from fuzz.diff.rows import Diffed
from fuzz.findings.details import Cause, Conclusion, Failing, Known
from fuzz.generator import Settings
from fuzz.oracle.verdict import Outcome
from fuzz.scripts.asking import Ask, Judged
from fuzz.steering.knowledge import Advice, Count
from fuzz.workers.sandbox import Limits
from fuzz.workers.wire import Progress, Request


@dataclass(frozen=True)
class File:
    """A user's file. A worker that may be on another machine gets its contents too."""

    path: str
    contents: bytes | None = None
    inputs: str | None = None  # for an ONNX model: a file of its inputs,
    dims: dict[str, int] = field(default_factory=dict)  # or the sizes of its symbolic dims
    arguments: tuple[str, ...] = ()  # for a script


@dataclass(frozen=True)
class TimeIsUp:
    """The answer to any request whose budget ran out before there was anything to hand over."""


@dataclass(frozen=True)
class Prepare(Request["Prepared"]):
    """Make sure that a target can be used at all."""

    spec: str
    limits: Limits
    smoke_test: bool = False
    ignored_ops: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()  # whose operators to list


@dataclass(frozen=True)
class Prepared:
    version: str
    has_onnx: bool = True  # whether the worker's interpreter can generate and export ONNX models
    has_triton: bool = False
    features: tuple[str, ...] = ()  # which a user's target only declares once it is imported
    operators: dict[str, list[str]] = field(default_factory=dict)  # for each language


@dataclass(frozen=True)
class Check(Request["Checked"]):
    """Give the verdict on a file as its author wrote it, or else on a stored program."""

    spec: str | None  # None for the one that the file names
    limits: Limits
    file: File | None = None
    program: bytes = b""
    tries: int = 1  # chances for a flaky failure to show
    gives_way: bool = False  # to a campaign's own workers


@dataclass(frozen=True)
class Checked:
    outcome: Outcome
    spec: str = ""
    notes: tuple[str, ...] = ()
    versions: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class JudgeScript(Request[Judged]):
    """From one worker to another, which it has started with the script's environment."""

    text: str
    path: str
    ask: Ask
    limits: Limits
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Generate(Request["Generated"]):
    """Write programs as case files."""

    settings: Settings
    seed: int
    start: int
    stop: int
    folder: str
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Generated:
    operators: tuple[str, ...]
    crashes: dict[str, str]  # the repros of calls that killed eager, with their titles


@dataclass(frozen=True)
class Batch(Request["Tally"]):
    """Generate and check programs, for at most `seconds`."""

    spec: str
    limits: Limits
    settings: Settings
    seed: int
    start: int
    stop: int
    seconds: float
    known: tuple[Known, ...]
    advice: Advice | None  # None turns steering off
    pack: int  # 0 fits the size to the failure rate
    candidates: int  # how many programs to generate for each that is checked
    mutation: MutationPlan | None = None
    as_spelt: str = ""  # the target as the user spelt it
    sweeps: bool = False  # the indices are then those of the sweep
    skims: bool = False  # and a target that has depths stops early


@dataclass(frozen=True)
class Tally:
    stop: int  # the index that it got to
    seconds: float
    verdicts: dict[str, int]
    hits: dict[str, int]  # for each known trigger, how many programs with it failed
    passes: dict[str, int]  # and how many passed
    counts: tuple[Count, ...]
    failures: tuple[Failing, ...] = ()
    eager_crashes: tuple[Conclusion, ...] = ()
    drawing_seconds: float = 0.0  # the part of `seconds` that went into generating
    triage_seconds: float = 0.0  # and into telling whether a failure is a known one
    depths: dict[str, int] = field(default_factory=dict)  # how many programs stopped at each
    mutated: MutationResult | None = None
    unjudged: str = ""  # the outcome of the last case that was not judged
    sweep_size: int = 0
    changed: int = 0  # programs, if the target is a pass


@dataclass(frozen=True)
class CutSeed(Request["Cut"]):
    """Cut a user's file into programs that are small enough to mutate."""

    file: File
    limits: Limits


@dataclass(frozen=True)
class Cut:
    pieces: tuple[Seed, ...]
    problem: str  # why there are none


@dataclass(frozen=True)
class Triage(Request["Triaged"]):
    """Turn a campaign's failure into a finding, unless it proves to be a known one."""

    spec: str
    limits: Limits
    program: bytes
    outcome: Outcome
    known: tuple[Known, ...]
    keys: tuple[str, ...]  # of the bugs that need no second diagnosis
    causes: tuple[Cause, ...]


@dataclass(frozen=True)
class Triaged:
    """A failure that was known, or is gone, has no conclusion."""

    hits: tuple[str, ...]
    tries: int = 0  # how often it was run, if it is gone
    conclusion: Conclusion | None = None
    counts: tuple[Count, ...] = ()
    others: tuple[Failing, ...] = ()  # bugs met on the way


@dataclass(frozen=True)
class Reduce(Request["Reduced"]):
    """Shrink a file, or else a stored program. With `test`, that shell command is the judge."""

    spec: str | None
    limits: Limits
    data_name: str
    file: File | None = None
    program: bytes = b""
    jobs: int = 1
    test: str | None = None


@dataclass(frozen=True)
class Note(Progress):
    text: str


@dataclass(frozen=True)
class Shrinking(Progress):
    verdict: str
    ops_before: int
    ops: int
    elements: int
    checks: int
    doing: str
    repro: Printed | None = None  # the best so far, if it is new
    lines: int = 0  # of a script whose source is being reduced


@dataclass(frozen=True)
class Reduced:
    """An input that does not fail has no conclusion."""

    outcome: Outcome
    spec: str
    ops: int = 0
    conclusion: Conclusion | None = None
    others: tuple[Failing, ...] = ()
    lines: tuple[int, int] | None = None  # before and after, if the source was reduced


@dataclass(frozen=True)
class ReduceAll(Request["ReducedAll"]):
    """Shrink every blocker of one model. Their data files are named `stem` and a number."""

    each: Reduce
    stem: str
    limits: Limits


@dataclass(frozen=True)
class Blocker(Progress):
    conclusion: Conclusion


@dataclass(frozen=True)
class ReducedAll:
    outcome: Outcome  # of what is left once the blockers are worked around
    spec: str
    finished: bool = True


@dataclass(frozen=True)
class Diff(Request[Diffed]):
    """The error of each layer of a model: on a target, or in another ONNX model."""

    spec: str | None
    limits: Limits
    file: File
    other: File | None = None


@dataclass(frozen=True)
class PrintStages(Request["Stages"]):
    """Print a file's model after stages of the built-in compiler."""

    spec: str
    limits: Limits
    file: File
    stages: tuple[str, ...]


@dataclass(frozen=True)
class Stages:
    texts: tuple[tuple[str, str], ...]
