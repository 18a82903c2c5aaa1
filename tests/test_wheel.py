import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_runs_a_campaign_beside_a_users_own_fuzz_and_compiler_folders(tmp_path):
    source, environment, work = (tmp_path / name for name in ("source", "environment", "work"))
    for name in ("compiler", "corpus", "fuzz", "reducer"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        (work / name).mkdir(parents=True)
        (work / name / "__init__.py").write_text("raise ImportError('the folder of the user')")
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
    fuzz("report", "--html", "page.html")
    assert "<html" in (work / "page.html").read_text()
