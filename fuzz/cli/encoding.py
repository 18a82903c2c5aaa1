"""Lets the command handle any text, whatever the locale."""

import os
import sys


def use_utf8() -> None:
    """In an ASCII locale, Python cannot even name a file with an accent, nor can any library.

    Its UTF-8 mode cures all of that, and can only be chosen as it starts. Children inherit it.
    """
    if sys.getfilesystemencoding() == "ascii":
        command = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONUTF8": "1"})
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
