"""The errors that are shown to a user as one message, without a traceback."""

import textwrap

from corpus.secrets import redact

_MOST_CHARACTERS = 20_000


class InputError(Exception):
    """Bad usage, bad input or a failed service. The message names the cause and the cure."""


class InvalidProgramError(InputError):
    """Eager PyTorch rejects the program."""


class OwnFaultError(Exception):
    """opsift itself failed in another process. The message is that process's traceback."""

    @property
    def last_line(self) -> str:
        lines = [line for line in str(self).splitlines() if line[:1].strip()]
        return redact(lines[-1])[:300]


def message_of(error: BaseException) -> str:
    """The start of what an exception says, without secrets."""
    return redact(str(error)[:_MOST_CHARACTERS])


def shortened(text: str, limit: int) -> str:
    """On one line, and cut between words."""
    return textwrap.shorten(text, limit, placeholder=" ...", break_on_hyphens=False)


def summary(error: BaseException, limit: int = 300) -> str:
    """An exception's type and first line."""
    lines = message_of(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:limit]}" if lines else type(error).__name__
