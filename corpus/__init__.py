"""What a test case is, and how it is read, printed and stored. Importing it loads no torch."""

from corpus.program import DIALECTS, Dialect, Program

__all__ = ["Program"]


def _aten() -> Dialect:
    from corpus.aten.dialect import ATEN

    return ATEN


def _onnx() -> Dialect:
    from corpus.onnx.recognise import require_onnx

    require_onnx()
    from corpus.onnx.dialect import ONNX

    return ONNX


def _python() -> Dialect:
    from corpus.python.dialect import PYTHON

    return PYTHON


DIALECTS.update(aten=_aten, onnx=_onnx, source=_python)
