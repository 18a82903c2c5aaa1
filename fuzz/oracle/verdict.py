"""What checking one case on one target comes to."""

from __future__ import annotations

from dataclasses import dataclass, replace

BUGS = ("mismatch", "crash", "timeout")
JUDGED = ("ok", *BUGS)
VERDICTS = (*JUDGED, "unsupported", "unstable", "invalid")
UNCHANGED = "unchanged"  # what users are told in place of `ok`, if a pass has left the case alone
# Stages of our own. A process that dies in one of them says nothing about the target.
EAGER, ORACLE = "eager", "oracle"
# Kinds of difference, beside "count", "type", "shape", "dtype", "values", and "value" for what is
# no number.
RANDOM, MEMORY, STRIDES, TEXT = "random numbers", "storage", "strides", "text"
RMS = "rms"  # the statistic of values that are too far off as a whole
# A failure on the second set of input values: also when compiled for them, or as a later call.
OTHER, LATER = "other", "later"


@dataclass(frozen=True)
class Difference:
    """The first way in which a target's results differ from eager's."""

    kind: str
    place: str  # "output", a "gradient", or an "input", "buffer" or "variable" that is written
    index: int
    expected: str
    actual: str
    binding: int = 0
    # The rest describes a difference in values. `position` is the worst element.
    wrong: int = 0
    total: int = 0
    position: tuple[int, ...] = ()
    excess: float | None = (
        None  # the error as a multiple of what rounding allows, or of eager's RMS
    )
    eager_error: float | None = None  # against float64
    target_error: float | None = None
    tolerance: float = 0.0  # a correct result lies this near to eager's
    whole: bool = True  # whether `tolerance` tells right from wrong for all elements, or only one
    # Every place whose values may be wrong, counting the outputs and then the arguments.
    suspects: tuple[int, ...] = ()
    label: str = ""  # its key or its name, where an index would not tell which it is
    call: int = 0  # in a script, which of its compiled calls and backward passes
    statistic: str = ""  # what differs, if it is not single elements: RMS, or a tensor's method
    other: tuple[str, ...] = ()  # the place and the label of the tensor that its memory is about

    @property
    def aspect(self) -> str:
        return f"{self.kind} with {self.statistic}" if self.kind == RANDOM else self.kind

    @property
    def subject(self) -> str:
        if self.kind == TEXT:
            return "what is printed"
        if self.label.startswith(self.place):  # a scenario's own words for it
            return self.label
        return f"{self.place}{' of' * (self.place == 'gradient')} {self.label or self.index}"

    def __str__(self) -> str:
        where = self.subject + (" at the other sizes" if self.binding else "")
        if self.kind == "count":
            return f"{self.actual} outputs, expected {self.expected}"
        if self.kind != "values":
            return f"{where} has {self.aspect} {self.actual}, expected {self.expected}"
        if self.statistic:
            return (
                f"{where}: its error against float64 is {self.excess:.3g} times eager's; at "
                f"{list(self.position)} got {self.actual}, expected {self.expected}"
            )
        text = (
            f"{where}: {self.wrong} of {self.total} elements differ; at {list(self.position)} "
            f"got {self.actual}, expected {self.expected}"
        )
        if self.excess is not None:
            text += f" ({self.excess:.3g} times what rounding allows)"
        return text


@dataclass(frozen=True)
class Signature:
    """How a case fails, without what is particular to the case. It is a failure's bucket."""

    kind: str = ""  # "mismatch", "timeout", "crash" for an exception, "death", or "refusal"
    stage: str = ""
    cause: str = ""  # what differs, the exception's type, or what ended the process
    # The target's innermost function. After an "@", a hash of the line that is to blame, if any.
    frame: str = ""
    words: str = ""  # of the message

    def __str__(self) -> str:
        """As it is stored, and as ids are made from it."""
        return "|".join(getattr(self, name) for name in _SPELLED.get(self.kind, ("kind",)))

    @classmethod
    def parse(cls, text: str) -> Signature:
        names = _SPELLED.get(text.partition("|")[0], ("kind",))
        return cls(**dict(zip(names, text.split("|", len(names) - 1), strict=False)))

    @property
    def function(self) -> str:
        return self.frame.partition("@")[0]

    @property
    def line(self) -> str:
        return self.frame.partition("@")[2]

    @property
    def symptom(self) -> str:
        """A wrong gradient spoils a weight and then an output, so where it shows does not count."""
        return self.cause.partition(" of a ")[0] if self.kind == "mismatch" else self.kind

    @property
    def is_habit(self) -> bool:
        """Whether it names a choice of the compiler's, which shows whatever the ops are."""
        return self.kind == "mismatch" and (self.symptom in _HABITS or self.accepts)

    @property
    def accepts(self) -> bool:
        """Whether it is a result for inputs that eager rejects."""
        return self.kind == "mismatch" and self.cause.startswith(ACCEPTS)

    def is_mild_form_of(self, other: Signature) -> bool:
        return self.is_habit and _HABITS.get(self.symptom) == other.symptom

    def matches(self, other: Signature) -> bool:
        """Whether the two are the same failure, for reducing, counting and steering alike."""
        if self.kind != other.kind or self.kind not in ("mismatch", "crash"):
            return self == other
        if self.kind == "mismatch":
            return self.symptom == other.symptom
        # Not the stage: a pass that runs a later stage's code early meets the same bug there.
        if self.line and other.line:
            return (self.cause, self.line) == (other.cause, other.line)
        return (self.cause, self.function, self.words) == (other.cause, other.function, other.words)

    def survives_as(self, other: Signature) -> bool:
        """The same across two releases, which may move the code or reword the message."""
        is_kept = self.function == other.function != "" or self.words == other.words
        if self.kind == other.kind == "crash":
            return self.cause == other.cause and is_kept
        return self.kind == other.kind and (self.kind != "mismatch" or self.matches(other))


_SPELLED = {
    "mismatch": ("kind", "cause"),
    "timeout": ("kind", "stage"),
    "crash": ("kind", "stage", "cause", "frame", "words"),
    "death": ("kind", "stage", "cause", "words"),
    "refusal": ("kind", "words"),
}
WRONG_VALUES, WRONG_SHAPE, WRONG_DTYPE = (
    Signature("mismatch", cause=each) for each in ("values", "shape", "dtype")
)
WRONG_PYTHON = Signature("mismatch", cause="Python")  # one fault shows in many ways there
ACCEPTS = "accepts: "  # before the words in which eager rejects the inputs
# Each with the plain symptom of which it is a mild form.
_HABITS = {"sums in half precision": "values", "stale values": "", "zeros for no gradient": "type"}
HALF_SUMS, STALE_VALUES, _ = (Signature("mismatch", cause=each) for each in _HABITS)


@dataclass(frozen=True)
class Outcome:
    """A verdict with its evidence."""

    verdict: str
    detail: str = ""
    stage: str = ""
    signature: Signature = Signature()
    log: str = ""
    difference: Difference | None = None
    # torch.export fixed a dynamic dim or ruled a binding out, so only the first sizes were run.
    static: bool = False
    # The failure is that of the float64 calls behind these outputs, when checked on their own.
    isolated: tuple[int, ...] = ()
    values: str = ""  # OTHER or LATER
    error: float | None = None  # of the worst output, against float64, as a multiple of eager's
    judged: float | None = None  # the share of the elements
    raised_at: tuple[str, int] | None = None  # the file and the line in the signature
    unsure: tuple[int, ...] = ()  # the places that make it `unstable`, counted as suspects are
    touched: tuple[str, ...] | None = None  # on a pass: the operators that it has changed

    @property
    def is_unchanged(self) -> bool:
        return self.touched == ()

    def as_told(self) -> Outcome:
        """For users. To a reducer or a replay, a case that the pass leaves alone has passed."""
        said = "the pass left it as it was, so nothing was checked"
        return Outcome(UNCHANGED, said) if self.is_unchanged else self

    def is_same_failure(self, other: Outcome) -> bool:
        fails = other.is_bug or other.verdict == "unsupported"
        return fails and self.signature.matches(other.signature)

    def at_binding(self, binding: int) -> Outcome:
        if not (binding and self.difference):
            return self
        found = replace(self.difference, binding=binding)
        detail = self.detail.replace(str(self.difference), str(found))
        return replace(self, difference=found, detail=detail)

    def joined(self, other: Outcome) -> Outcome:
        """The less assuring of two verdicts that are no bugs, with the worse of their figures."""
        errors = [each.error for each in (self, other) if each.error is not None]
        shares = [each.judged for each in (self, other) if each.judged is not None]
        return replace(
            other if self.verdict == "ok" else self,
            static=self.static or other.static,
            error=max(errors, default=None),
            judged=min(shares, default=None),
            unsure=(*self.unsure, *other.unsure),
        )

    @property
    def is_bug(self) -> bool:
        return self.verdict in BUGS

    @property
    def is_judged(self) -> bool:
        return self.verdict in JUDGED

    def __str__(self) -> str:
        return f"{self.verdict}: {self.detail}" if self.detail else self.verdict


class Verdict(str):
    """What `fuzz.check` returns: one of `VERDICTS`, with the reason attached."""

    verdict: str
    detail: str
    is_bug: bool

    def __new__(cls, outcome: Outcome) -> Verdict:
        self = super().__new__(cls, outcome.verdict)
        self.verdict, self.detail, self.is_bug = outcome.verdict, outcome.detail, outcome.is_bug
        return self
