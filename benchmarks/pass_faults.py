"""How many findings an aimed campaign gives for each pass that forgets one condition."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from measures import campaign

FOLDER = Path(__file__).with_name("passes")
PASSES = {
    "rewrite:onnx_rules.py": (
        "scale_into_gemm argmax_through_negation relu_before_clip log_of_softmax"
    ),
    "fx:fx_rules.py": "division_as_product nested_slices square_of_root relu_in_place",
}


def trial(kind: str, file: str, name: str, flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as out:
        target, aim = f"{kind}:{FOLDER / file}:{name}", FOLDER / file
        ran = campaign(Path(out), "--target", target, "--aim", aim, "--no-compare", *flags)
    titles = "".join(f"\n    {each.title}" for each in ran.findings)
    return f"{name}: {len(ran.findings)} findings, {ran.verdicts}{titles}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", help="names of passes")
    given, flags = parser.parse_known_args()
    for place, names in PASSES.items():
        for name in (each for each in names.split() if each in (given.only or [each])):
            print(trial(*place.split(":"), name, flags), flush=True)
