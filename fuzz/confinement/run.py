"""One confined run: the choice of the means, its scratch space, and the cleaning up after it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import gettempdir

from corpus.errors import InputError
from fuzz.confinement import footprint, landlock, overlay, scratch
from fuzz.confinement.footprint import Touch
from fuzz.host import temporary
from fuzz.host.cache import cache_folder, trim

OVERLAY, LANDLOCK = "overlay", "landlock"
_CACHE = "confined"  # nothing that runs unconfined reads it
_CACHE_VARIABLES = {"TORCHINDUCTOR_CACHE_DIR": "kernels", "TRITON_CACHE_DIR": "kernels/triton"}


@cache
def means() -> str:
    """The best that this kernel offers. A failed try cannot be undone, so a fork tries."""
    with temporary.folder() as layers:
        if (pid := os.fork()) == 0:
            try:
                overlay.enter(layers, [])
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(pid, 0)[1] == 0:
            return OVERLAY
    if landlock.is_available():
        return LANDLOCK
    raise InputError(
        "this file is code, and cannot be kept from changing your files here: the kernel offers "
        "neither mount namespaces nor Landlock. To run it with your rights, pass --unconfined"
    )


@dataclass
class Run:
    """`footprint` is filled in once the run is over."""

    means: str  # empty if the user has waived confinement
    folder: Path | None  # from `scratch_copy`
    temporary: Path
    _own: Path
    _writable: list[Path]
    footprint: set[Touch] = field(default_factory=set)

    @property
    def environment(self) -> dict[str, str]:
        caches = {name: str(cache_folder(_CACHE) / part) for name, part in _CACHE_VARIABLES.items()}
        return {"TMPDIR": str(self.temporary), **caches}

    def enter(self) -> None:
        """The first thing that a new process does."""
        os.environ.update(self.environment)
        temporary.use(self.temporary)
        if codecache := sys.modules.get("torch._inductor.codecache"):  # it has looked already
            headers = cache_folder(_CACHE) / "headers"
            vars(codecache).update(_HEADER_DIR=str(headers), _HEADER_LOCK_DIR=f"{headers}/locks")
        if self.means == OVERLAY:
            overlay.enter(self._own, self._writable)
            landlock.keep_signals_inside()
        elif self.means == LANDLOCK:
            landlock.write_only_in(self._writable)

    def enter_watched(self) -> None:
        """For a fork that goes on to run a script, whose attempts then count in the footprint."""
        assert self.folder is not None
        footprint.note_attempts(self.folder, self._own / "attempts")
        self.enter()


@contextmanager
def confined(
    folder: Path | None, *, enforced: bool, writable: Sequence[Path] = ()
) -> Iterator[Run]:
    """Afterwards, the scratch folder is as it was first made."""
    how = means() if enforced else ""
    trim(cache_folder(f"{_CACHE}/kernels"))
    headers = cache_folder(f"{_CACHE}/headers")
    with temporary.folder(headers=headers) as own_temporary, temporary.folder() as own:
        places = [own_temporary, cache_folder(_CACHE), cache_folder("gpus"), *writable]
        places += [folder.parent] if folder else []
        run = Run(how, folder, own_temporary, own, [each.resolve() for each in places])
        try:
            yield run
        finally:
            touches = scratch.restore(folder) if folder else []
        touches += [*overlay.changes(own), *footprint.attempts(own / "attempts")]
        run.footprint = footprint.comparable(touches, own_temporary)


def confine_worker() -> None:
    """For one that starts with a script's variables, which can name files to write or to load."""
    writable = [Path(gettempdir()), cache_folder("").resolve()]
    if means() == OVERLAY:
        overlay.make_read_only(writable)
    else:
        landlock.write_only_in(writable)
