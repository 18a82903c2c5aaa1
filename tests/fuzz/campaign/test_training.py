import subprocess
import sys
from pathlib import Path

import pytest

TARGET = Path(__file__).parents[3] / "benchmarks/yardstick/backward.py:target"


@pytest.mark.slow
def test_a_wrong_gradient_gets_a_repro_that_is_read_back_whole(cli):
    flags = "--ops leaky_relu,sin --dtypes float32 --features options --with gradients --max-ops 3"
    target = f"{TARGET},only=negative_slope_at_its_default"
    cli("run", "--target", target, *f"{flags} --cases 40 --seed 1 --jobs 1 --no-compare".split())
    (finding,) = cli("list", "--json").json["findings"]
    assert finding["title"].startswith("gradient of leaky_relu") and finding["confirmed"]

    again = cli("reduce", finding["repro"], "-o", "again.py", "--json").json
    assert again["confirmed"] and "gradient of x" in again["detail"]
    alone = subprocess.run([sys.executable, "again.py"], cwd=cli.folder, capture_output=True)
    assert b"AssertionError" in alone.stderr
    assert cli("check", "again.py", "--target", f"{TARGET},only=detach_ignored").status == 0
