"""Tells a compiler's "not implemented" from its crash."""

from __future__ import annotations

import errno
import os
import re
import tempfile

from corpus.errors import InputError, message_of
from fuzz.oracle import gpu, signature
from fuzz.oracle.verdict import Outcome, Signature
from fuzz.targets.onnx_export import CHECK_STAGE
from fuzz.targets.target import NotCompiledError, Target

# Python and NumPy word their own errors much as a compiler words a refusal.
_ORDINARY = re.compile(
    r"not supported between instances|unsupported operand type|unsupported format (string|char)"
    r"|object (does not|doesn't) support|not supported for the input types|unsupported pickle"
    r"|UnsupportedOperation|only supported on instances|does not support the \w+ (\w+ )?protocol"
)
_NO_SPACE = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def outcome_of_error(error: BaseException, stage: str, target: Target) -> Outcome:
    chain = signature.causes(error)
    require_space(said := "".join(map(message_of, chain)))
    gpu.require_toolkit(said)
    if gpu.is_no_fault(said):
        return Outcome("unstable", gpu.OUT_OF_MEMORY, stage)
    kind = NotCompiledError if stage in target.never_refuses_in else NotImplementedError
    refusal = next((each for each in chain if isinstance(each, kind)), None)
    message = message_of(cause := refusal or chain[-1])
    text = f"{type(cause).__name__}: {signature.headline(message)}"[:500]
    is_plain = _ORDINARY.search(text) or stage == CHECK_STAGE  # the checker refuses nothing
    pattern = target.unsupported_in_run if stage == "run" else target.unsupported
    if refusal or (re.search(pattern, text) and not is_plain):
        return Outcome(
            "unsupported", text, stage, Signature("refusal", words=signature.normalise(message))
        )
    pinned, raised_at = signature.crash_signature(stage, error, target)
    return Outcome("crash", text, stage, pinned, signature.error_log(error), raised_at=raised_at)


def require_space(said: str) -> None:
    """A full disk is no fault of the compiler that met it."""
    if any(each in said for each in _NO_SPACE):
        raise InputError(
            f"the compiler found no space on the disk. Free some in {tempfile.gettempdir()} and "
            "in the cache folder, or set TMPDIR"
        )


def is_the_targets(error: BaseException) -> bool:
    """A panic or an exit is a compiler's failure. What ends a user's test or run is not."""
    steers_a_test = type(error).__module__.startswith(("_pytest", "hypothesis"))
    return not (steers_a_test or isinstance(error, InputError | KeyboardInterrupt))
