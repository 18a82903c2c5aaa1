"""What the compiler raises, and when."""


class UnsupportedError(NotImplementedError):
    """The program is valid, but the compiler lacks one of its ops, dtypes or arguments."""


class ShapeError(ValueError):
    """The inputs do not have the sizes or dtypes that the program needs."""


class InternalError(AssertionError):
    """The compiler broke one of its own rules. This is always a bug in the compiler."""
