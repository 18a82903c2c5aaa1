"""Prints a program as the PyTorch that a person would write, and builds that module."""

from corpus.printer.module import to_case
from corpus.printer.script import print_case

__all__ = ["print_case", "to_case"]
