"""What intake makes of a file."""

from dataclasses import dataclass

from corpus.case import Case


@dataclass(frozen=True)
class Submission:
    """`target` is the compiler that the file shows. `notes` say what was done to make it run."""

    case: Case
    target: str | None = None
    notes: tuple[str, ...] = ()
    others: tuple[Case, ...] = ()  # the further models that a script compiles
    is_script: bool = False  # then no compiler is the default
