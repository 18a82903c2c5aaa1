"""What triage learns of a failure. The names of these fields are stored, and shown as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

from corpus.program import Printed
from fuzz.oracle.verdict import Outcome, Signature

# The ops of a reduced program, each with the traits that reduction could not remove.
ANY_OP = "any op"  # in place of an operator, where the failure does not depend on which it is
Trigger = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class Environment:
    python: str = ""
    packages: dict[str, str | None] = field(default_factory=dict)
    os: str = ""
    architecture: str = ""
    cpu: str = ""
    collect_env: str = ""  # what PyTorch's script of that name printed


@dataclass(frozen=True)
class Exported:
    """The ONNX model that a PyTorch program was exported to, reduced on its own."""

    script: str
    model: str  # in base64
    reference: str
    ops_before: int | None
    ops_after: int | None


@dataclass(frozen=True)
class Blame:
    """The code of the compiler that the evidence points at."""

    file: str
    function: str
    line: int = 0  # 0 for a pass that is known only by its name
    evidence: str = ""

    @property
    def name(self) -> str:
        return f"{self.function} in {self.file}"

    def __str__(self) -> str:
        return self.name + (f":{self.line}" if self.line else "")


@dataclass(frozen=True)
class Cause:
    """What `grouping` compares. It holds no path of this machine, and no line number."""

    symptom: str = ""
    place: str = ""  # the blamed code, if any
    decisive: bool = False  # the place alone tells the bug, whichever op led there
    ops: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()  # the traits that the failure needs
    upstream: bool = False  # in a stage of PyTorch's that several targets share
    inner: tuple[str, ...] = ()  # the ATen kernels that its ops come down to
    lines: tuple[str, ...] = ()  # hashes of the compiler's lines that passing programs seldom run
    around: tuple[str, ...] = ()  # what it needs of its caller, or of the Python around its ops
    whole: bool = False  # no passing program runs any part of the line that is its place
    rules: tuple[str, ...] = ()  # names of the rewrite rule that fired. One in common is enough


@dataclass(frozen=True)
class Repro:
    """One more program that shows a finding. Its files lie in a folder named by `number`."""

    number: int
    spec: str
    title: str
    trigger: Trigger
    cause: Cause
    outcome: Outcome
    ops: int | None = None
    reproduced: tuple[int, int] = (1, 1)
    output: str = ""
    reference: str = ""
    default_tolerances: bool = False


@dataclass(frozen=True)
class Details:
    outcome: Outcome
    what_matters: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    where: str = ""
    layers: tuple[str, ...] = ()  # where in the user's model the ops sit
    project: str = ""  # whose tracker it belongs in, if not the target's
    reference: str = ""  # of an ONNX model: what gave the expected results
    onnx: Exported | None = None
    ops_before: int | None = None
    ops_after: int | None = None
    elements: int | None = None
    checks: int = 0
    finished: bool = True  # false if time ran out before the reduction ended
    reproduced: tuple[int, int] = (1, 1)  # it failed so often, in so many runs
    repro_output: str = ""
    environment: Environment = field(default_factory=Environment)
    default_tolerances: bool = False  # the repro compares as PyTorch asks fuzzers to
    nonfinite: bool = False
    # Each way in which the bug has shown, in pairs.
    signatures: tuple[Signature, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    blame: Blame | None = None
    cause: Cause = Cause()
    refusal: bool = False  # the compiler says plainly that it does not take such a program
    more_repros: tuple[Repro, ...] = ()
    met_on: tuple[str, ...] = ()  # other targets that have run into it
    before_rule: str = ""  # its status, before an ignore rule took it
    plain_key: str = ""  # its key without the blame, which earlier releases filed it under

    @property
    def is_flaky(self) -> bool:
        return self.reproduced[0] < self.reproduced[1]


@dataclass(frozen=True)
class Failing:
    """A stored program that has failed once."""

    outcome: Outcome
    title: str
    program: bytes


@dataclass(frozen=True)
class Identity:
    """What tells a reduced failure from others. Two with one `key` are one finding."""

    key: str
    trigger: Trigger
    signature: Signature
    verdict: str
    spec: str  # the target with the options that the failure needs
    title: str
    nonfinite: bool = False
    cause: Cause = Cause()


@dataclass(frozen=True)
class Conclusion:
    identity: Identity
    details: Details
    program: bytes
    repro: Printed
    confirmed: bool  # the repro failed in a fresh process


@dataclass(frozen=True)
class Known:
    """One trigger of one finding."""

    id: str  # the finding's id, a slash, and the trigger's number
    signature: Signature
    trigger: Trigger
