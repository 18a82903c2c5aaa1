"""Which faults one campaign finds, of five that are planted in a copy of the Triton generator."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from measures import campaign, linked_torch

from fuzz.findings.store import Store

# A piece of torch/_inductor/codegen/triton.py, and what takes its place.
FAULTS = {
    "mask": ("ret = ops.where(new_mask, result, other)", "ret = result"),
    "index": (
        'f"{x.upper()}BLOCK" if not self.mix_order_reduction',
        'f"{x.upper()}BLOCK".replace("Y", "X") if not self.mix_order_reduction',
    ),
    "start value": (
        "ir.Reduction.default_accumulator(reduction_type, src_dtype)\n            default =",
        "0 if reduction_type == 'prod' and not src_dtype.is_floating_point else "
        "ir.Reduction.default_accumulator(reduction_type, src_dtype)\n            default =",
    ),
    "cast": (
        'return f"{x}.to({out_dtype})"\n\n    @staticmethod\n    def to_dtype_bitcast',
        "if src_dtype == torch.float32 and is_integer_dtype(dtype): x = f'tl.floor({x})'\n"
        '        return f"{x}.to({out_dtype})"\n\n    @staticmethod\n    def to_dtype_bitcast',
    ),
    "scan": ("tl.where(roffset > 0, {acc_next}, {partial_reduce})", "{partial_reduce}"),
}


def planted(names: Iterable[str], folder: Path) -> dict[str, str]:
    """The variables with which Python imports a torch that has these faults."""
    path = linked_torch(folder) / "_inductor/codegen/triton.py"
    text = path.read_text()
    for old, new in map(FAULTS.__getitem__, names):
        assert text.count(old) == 1, f"the generator has changed at {old}"
        text = text.replace(old, new)
    path.unlink()
    path.write_text(text)
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))
    }


def fails(repro: Path, variables: dict[str, str]) -> bool:
    ran = subprocess.run([sys.executable, repro], env=os.environ | variables, capture_output=True)
    return ran.returncode != 0


def main(scratch: Path, flags: list[str]) -> None:
    """A finding counts for a fault if its repro fails with that one alone, and passes with none."""
    alone = {name: planted([name], scratch / name) for name in FAULTS}
    clean, out = planted([], scratch / "none"), scratch / "out"
    os.environ |= planted(FAULTS, scratch / "all")
    findings = campaign(out, "--target", "inductor,codegen=triton", "--no-compare", *flags).findings
    found: set[str] = set()
    for finding in (each for each in findings if "codegen=triton" in each.spec):
        repro, cause = Store(out).repro(finding), None
        if repro and not fails(repro, clean):
            cause = next((name for name in FAULTS if fails(repro, alone[name])), None)
        found.update(filter(None, [cause]))
        print(f"{cause or '-':12} {finding.title}: {finding.details.blame}", flush=True)
    print(f"found {len(found)} of {len(FAULTS)}; missed: {', '.join(FAULTS.keys() - found)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), argparse.ArgumentParser(description=__doc__).parse_known_args()[1])
