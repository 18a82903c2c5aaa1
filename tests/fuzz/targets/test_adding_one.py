"""A built-in target is one file and one line of the registry, in a copy of the source."""

import json
import shutil
import subprocess
import sys

from fuzz.host.namespaces import PACKAGES, ROOT

TOY = """
from fuzz.targets.target import Option, Recipe, Suspect, Target, stage


def recipe(options, subject):
    lines = [stage("build"), "compiled = torch.fx.symbolic_trace(model)"]
    if options["fold"] == "on":
        lines += [
            'for node in compiled.graph.find_nodes(op="call_method", target="tanh"):',
            '    node.target = "sin"',
            "compiled.recompile()",
        ]
    return Recipe([], lines)


TARGET = Target(
    name="toy",
    help="takes tanh for sin",
    stages=("build", "run"),
    recipe=recipe,
    options={"fold": Option("the one pass", ("on", "off"), ())},
    suspects=lambda options, subject: [
        Suspect("toy,fold=off", "the tracer"),
        Suspect("toy", "the folding pass"),
    ],
)
"""


def test_a_new_target_gets_findings_repros_blame_and_a_report(tmp_path):
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("cases"))
    (tmp_path / "fuzz/targets/toy.py").write_text(TOY)
    with (tmp_path / "fuzz/targets/registry.py").open("a") as registry:
        print("from fuzz.targets import toy; BUILT_IN['toy'] = toy.TARGET", file=registry)
    flags = "--ops tanh,neg,add --dtypes float32 --features special --max-ops 4 --cases 30 --seed 1"
    command = f"-m fuzz run --target toy --jobs 1 --json --no-compare {flags}".split()
    ran = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, check=True)
    (finding,) = json.loads(ran.stdout)["findings"]
    assert (finding["ops"], finding["confirmed"], finding["where"]) == (1, True, "the folding pass")
    repro = tmp_path / finding["repro"]
    assert "the folding pass" in repro.with_name("report.md").read_text()
    assert b"AssertionError" in subprocess.run([sys.executable, repro], capture_output=True).stderr
