"""A fault of opsift itself, as one line. It exits with 2, since 1 means a compiler's bug."""

import traceback
from contextlib import suppress

from corpus.errors import InputError, OwnFaultError, summary
from corpus.secrets import redact
from fuzz.host.cache import cache_folder
from fuzz.host.files import write_atomically


def own_fault(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'the system'}: {error.strerror}. Check the disk and the path"
    what = error.last_line if isinstance(error, OwnFaultError) else summary(error)
    line = f"opsift itself failed ({what})"
    with suppress(OSError, InputError):
        path = cache_folder("faults") / "last.log"
        write_atomically(path, redact("".join(traceback.format_exception(error))))
        line += f". Please report it, with {path}"
    return line
