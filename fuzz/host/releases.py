"""Releases of a target's package, each in a cached environment that borrows the rest from ours."""

from __future__ import annotations

import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from corpus.errors import InputError
from fuzz.host.cache import cache_folder

_PIP_SECONDS = 3600


def _pip(*arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "pip", "--disable-pip-version-check", *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PIP_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"pip {' '.join(arguments)} did not end. Check the network") from None
    if done.returncode:
        reason = "".join(done.stderr.strip().splitlines()[-1:])
        raise InputError(f"pip {' '.join(arguments)} failed: {reason}")
    return done.stdout


def release(version: str) -> Version:
    """A post-release stands for its release."""
    try:
        return Version(Version(version).base_version)
    except InvalidVersion:
        raise InputError(f"bad version {version!r}: write one such as 0.26.0") from None


def releases(package: str) -> list[str]:
    """The final releases that pip offers, oldest first."""
    listed = _pip("index", "versions", package).partition("Available versions:")[2]
    versions = sorted(Version(each) for each in listed.partition("\n")[0].replace(",", " ").split())
    return list({each.base_version: each.public for each in versions}.values())


def environment(
    package: str, version: str, *, along: Sequence[str] = (), oldest_dependencies: bool = False
) -> str:
    """The interpreter of an environment with that release, of the packages `along` too.

    An old release may not work with dependencies that came after it, though it sets no upper
    bound. `oldest_dependencies` takes those that it sets a lower bound for at that bound.
    """
    folder = cache_folder("releases") / f"{package}-{version}{'-oldest' * oldest_dependencies}"
    python, ready = folder / "bin" / "python", folder / "ready"
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    if not (ready.exists() and python.exists()):
        shutil.rmtree(folder, ignore_errors=True)
        venv.create(folder, symlinks=True)
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()) + "\n")
    if not ready.exists():
        install = ("--python", str(python), "install", "--quiet", "--only-binary", ":all:")
        _pip(*install, *(f"{name}=={version}" for name in (package, *along)))
        if oldest_dependencies and (pins := _lower_bounds(package, packages)):
            _pip(*install, "--no-deps", *pins)
        ready.touch()
    return str(python)


def _lower_bounds(package: str, packages: Path) -> list[str]:
    found = metadata.distributions(name=package, path=[str(packages)])
    needed = [Requirement(line) for each in found for line in each.requires or ()]
    bounds = ((each.name, bound) for each in needed if not each.marker for bound in each.specifier)
    return [f"{name}=={bound.version}" for name, bound in bounds if bound.operator == ">="]
