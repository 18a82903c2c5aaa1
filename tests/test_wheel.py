import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
COMPILER = """
def build(module, example_inputs, dynamic_shapes):
    def compiled(*inputs):
        from compiler.passes import OFFSET

        result = module(*inputs)
        return result + OFFSET * (result != inputs[0])

    return compiled
"""
CLIENT = """
import compiler, corpus, hypothesis, fuzz
programs = fuzz.programs(ops=["neg"], max_ops=1)
program = hypothesis.find(programs, lambda p: p.inputs[0].value().all())
assert "-x" in repr(program)
assert (fuzz.check(program, compiler.build), fuzz.check(program)) == ("mismatch", "ok")
import corpus as again
assert again.OFFSET == 1
"""


@pytest.mark.slow
def test_a_wheel_finds_a_fault_in_a_users_own_package_named_compiler(tmp_path):
    source, environment, work = (tmp_path / name for name in ("source", "environment", "work"))
    for name in ("compiler", "corpus", "fuzz", "reducer"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        (work / name).mkdir(parents=True)
        (work / name / "__init__.py").write_text("OFFSET = 1")
    (work / "compiler" / "__init__.py").write_text(COMPILER)
    (work / "compiler" / "passes.py").write_text("from corpus import OFFSET")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    venv.create(environment)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    install = ["--python", environment / "bin" / "python", "install", "--no-deps"]
    subprocess.run([*pip, *install, *tmp_path.glob("opsift-*.whl")], check=True)
    # The dependencies are borrowed. The checkout is not: its editable install needs its own .pth.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def fuzz(*arguments):
        command = [environment / "bin" / "fuzz", *arguments]
        return subprocess.run(command, cwd=work, stdout=subprocess.PIPE, check=True).stdout

    result = json.loads(fuzz("run", "--cases", "20", "--seed", "1", "--jobs", "1", "--json"))
    assert result["cases"] == 20 and result["verdicts"]["ok"] >= 15
    flags = ["--target", "compiler:build", "--ops", "neg", "--max-ops", "1", "--dtypes", "float32"]
    (finding,) = json.loads(fuzz("run", *flags, "--cases", "4", "--json"))["findings"]
    assert finding["confirmed"] and finding["title"].startswith("neg gives")
    shutil.rmtree(work / "fuzz")  # `import fuzz` must mean ours
    subprocess.run([environment / "bin" / "python", "-c", CLIENT], cwd=work, check=True)
    fuzz("report", "--html", "page.html")
    assert "<html" in (work / "page.html").read_text()
