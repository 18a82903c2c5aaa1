"""The errors that are shown to a user as one message, without a traceback."""


class InputError(Exception):
    """Bad usage, bad input or a failed service. The message names the cause and the cure."""


class InvalidProgramError(InputError):
    """Eager PyTorch rejects the program."""


def summary(error: BaseException, limit: int = 300) -> str:
    """An exception's type and first line."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:limit]}" if lines else type(error).__name__
