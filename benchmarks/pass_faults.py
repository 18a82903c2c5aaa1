"""The findings of a campaign aimed at a file of four rewrites that each forget one condition."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from measures import campaign

FILES = {"rewrite": "onnx_rules.py", "fx": "fx_rules.py"}


def trial(kind: str, flags: list[str]) -> str:
    file = Path(__file__).with_name("passes") / FILES[kind]
    with tempfile.TemporaryDirectory() as out:
        target = f"{kind}:{file}:all_four"
        ran = campaign(Path(out), "--target", target, "--aim", file, "--no-compare", *flags)
    titles = "".join(f"\n    {each.title}: {each.details.blame}" for each in ran.findings)
    return f"{kind}: {len(ran.findings)} findings, {ran.verdicts}{titles}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=FILES)
    given, flags = parser.parse_known_args()
    for kind in [given.only] if given.only else FILES:
        print(trial(kind, flags), flush=True)
