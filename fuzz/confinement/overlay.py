"""Confinement by a mount namespace, in which a write succeeds, and lands in a layer of its own."""

from __future__ import annotations

import ctypes
import os
import stat
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from fuzz.confinement.footprint import DELETES, WRITES, Touch
from fuzz.confinement.syscalls import call, gain_no_rights

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE = 442, -100, 0x8000
_CAPABILITIES = struct.pack("Ii", 0x20080522, 0)
_OVER_FILES = 0b11011011  # root's rights to own, read and write any file, and to be another user
_ROOT = Path("/")
_KERNELS = (Path("/dev"), Path("/sys"))  # no layer can lie on these
_PROCESSES, _SETTINGS, _SHARED_MEMORY = Path("/proc"), Path("/proc/sys"), Path("/dev/shm")
_OPAQUE = ("trusted.overlay.opaque", "user.overlay.opaque")


def enter(layers: Path, writable: Sequence[Path]) -> None:
    """From now on, only changes in `writable` are real. The process must have one thread."""
    here, is_privileged = Path.cwd(), _unshare()
    os.chdir(layers)
    view = _View(layers / "view", is_privileged, here)
    view.root.mkdir()
    view.show(_ROOT)
    for each in writable:
        _bind(each, view.at(each), is_writable=True)
    os.chroot(view.root)
    os.chdir(here)
    _drop_rights()


def make_read_only(writable: Sequence[Path]) -> None:
    """For a process of ours, whose forks must still be able to `enter`."""
    here = Path.cwd()
    _unshare()
    _set_read_only(_ROOT, True)
    for each in writable:
        _bind(each, each, is_writable=True)
    _set_read_only(_PROCESSES, False, 0)
    os.chdir(here)


def _unshare() -> bool:
    """Gives whether that took no user namespace, in which other users' files have no owner."""
    user, group, is_privileged = os.geteuid(), os.getegid(), True
    try:
        call("unshare", _NEW_MOUNTS)
    except PermissionError:
        call("unshare", _NEW_MOUNTS | _NEW_USERS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        is_privileged = False
    call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    return is_privileged


def _drop_rights() -> None:
    """Those with which it could leave the view."""
    call(
        "capget",
        ctypes.create_string_buffer(_CAPABILITIES),
        held := ctypes.create_string_buffer(24),
    )
    kept = struct.unpack_from("I", held)[0] & _OVER_FILES if os.geteuid() == 0 else 0
    call(
        "capset",
        ctypes.create_string_buffer(_CAPABILITIES),
        struct.pack("6I", kept, kept, *[0] * 4),
    )
    gain_no_rights()


def _bind(source: Path, target: Path, *, is_writable: bool = False) -> None:
    call("mount", bytes(source), bytes(target), None, _BIND | _RECURSIVE, None)
    if not is_writable:
        _set_read_only(target, True)
    elif os.statvfs(target).f_flag & os.ST_RDONLY:
        _set_read_only(target, False, 0)


def _set_read_only(path: Path, wanted: bool, how: int = _AT_RECURSIVE) -> None:
    attributes = struct.pack("4Q", wanted, not wanted, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_CWD, bytes(path), how, attributes, len(attributes))


class _View:
    """Builds a likeness of the whole tree, out of overlays and read-only mounts alone."""

    def __init__(self, root: Path, is_privileged: bool, here: Path) -> None:
        self.root, self._numbers = root, count()
        self._options = "volatile,redirect_dir=on" if is_privileged else "volatile,userxattr"
        self._kinds = {Path(m.mountpoint): m.fstype for m in psutil.disk_partitions(all=True)}
        # A folder that has no owner here cannot be copied up, so these get layers of their own.
        for each in () if is_privileged else (Path("~").expanduser(), here, Path("/var/tmp")):
            self._kinds.setdefault(each.resolve(), "")

    def at(self, path: Path) -> Path:
        return self.root / path.relative_to(_ROOT)

    def show(self, path: Path) -> None:
        if path == _PROCESSES:
            _bind(path, self.at(path), is_writable=True)
            return _bind(_SETTINGS, self.at(_SETTINGS))
        below = [each for each in self._kinds if each != path and each.is_relative_to(path)]
        nearest = [each for each in below if set(below).isdisjoint(each.parents)]
        if path in _KERNELS:
            _bind(path, self.at(path))
            nearest = [each for each in nearest if each == _SHARED_MEMORY]
        elif self._kinds.get(path) == "autofs" or not path.is_dir():
            _bind(path, self.at(path))
        elif not self._lay_over(path):
            if below and os.access(path, os.R_OK) and self._can_lay():
                return self._show_entries(path)
            _bind(path, self.at(path))
        self._show_all(nearest)

    def _show_all(self, paths: list[Path]) -> None:
        for each in paths:
            with suppress(FileNotFoundError, PermissionError):  # its user cannot reach it either
                self.show(each)

    def _layer(self, path: Path) -> Path:
        layer = Path(str(next(self._numbers)))
        (layer / "upper").mkdir(parents=True)
        (layer / "upper").chmod(stat.S_IMODE(path.stat().st_mode) | 0o700)
        (layer / "of").symlink_to(path)
        return layer

    def _lay_over(self, path: Path, target: Path | None = None) -> bool:
        layer = self._layer(path)
        (layer / "work").mkdir()
        options = f"lowerdir={layer}/of,upperdir={layer}/upper,workdir={layer}/work,{self._options}"
        try:
            call(
                "mount", b"overlay", bytes(target or self.at(path)), b"overlay", 0, options.encode()
            )
        except OSError:
            return False
        return True

    def _can_lay(self) -> bool:
        """Whether the disk that holds the layers can hold any."""
        (empty := Path.cwd() / f"empty{next(self._numbers)}").mkdir()
        return self._lay_over(empty, empty)

    def _show_entries(self, path: Path) -> None:
        """In a user namespace, no layer may lie on a folder that has a mount somewhere below it."""
        layer, entries = self._layer(path), []
        (layer / "listed").touch()
        _bind(layer / "upper", self.at(path), is_writable=True)
        for each in os.scandir(path):
            likeness = self.at(Path(each))
            if each.is_symlink():
                likeness.symlink_to(os.readlink(each))
            else:
                likeness.mkdir() if each.is_dir() else likeness.touch()
                entries.append(Path(each))
        self._show_all(entries)


def changes(layers: Path) -> Iterator[Touch]:
    """What the process would have done to the real files. A new folder stands for all in it."""
    for link in layers.glob("*/of"):
        upper, real = link.with_name("upper"), link.readlink()
        if link.with_name("listed").exists():
            made = (real / each.name for each in upper.iterdir())
            yield from ((WRITES, str(each)) for each in made if not os.path.lexists(each))
        else:
            yield from _changes(upper, real)


def _changes(upper: Path, real: Path) -> Iterator[Touch]:
    with suppress(OSError):
        for each in os.scandir(upper):
            path, mode = real / each.name, each.stat(follow_symlinks=False).st_mode
            if stat.S_ISCHR(mode):  # how an overlay marks what is gone
                yield DELETES, str(path)
            elif not (stat.S_ISDIR(mode) and path.is_dir()):
                yield WRITES, str(path)
            else:
                if not set(os.listxattr(each)).isdisjoint(_OPAQUE):  # removed, and made anew
                    yield DELETES, str(path)
                yield from _changes(Path(each), path)
