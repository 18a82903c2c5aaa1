"""Says whether a failure needs the device that it was met on."""

from __future__ import annotations

from fuzz.targets import Spec
from fuzz.targets.target import Options


def about_the_place(met: Options, reduced: Spec) -> tuple[str, ...]:
    """`met` is the place of the first failure. A reduction leaves it if the host fails alike."""
    if not met or not reduced.target.is_built_in:
        return ()
    where, host = met.get("triple", "the RPC server"), "the host"
    if "device" in met:
        where, host = "the GPU", "the CPU"
    if reduced.place:
        return (f"needs {where}: it does not fail like this on {host}",)
    return (f"does not need {where}: it fails alike on {host}",)
