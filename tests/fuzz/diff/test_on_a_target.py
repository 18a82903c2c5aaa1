import subprocess
import sys
from pathlib import Path

import pytest
import torch

FAULTS = Path(__file__).with_name("layer_faults.py")
MODEL = """\
import torch
from torch import nn

class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.up, self.act, self.down = nn.Linear(12, width), nn.ReLU(True), nn.Linear(width, 12)
        self.norm = nn.LayerNorm(12)

    def forward(self, x):
        y = self.down(self.act(self.up(x)))
        y += x
        return self.norm(y)

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(*map(Block, (8, 9, 7, 10, 6, 5, 4)))
        self.head = nn.ModuleDict({"<b>": nn.Linear(12, 3), "squash": nn.Tanh()})
        self.to(torch.DTYPE)

    def forward(self, x):
        return self.head["squash"](self.head["<b>"](self.blocks(x))) * 2

def get_inputs():
    return [torch.randn(6, 12).to(torch.DTYPE)]
"""


@pytest.fixture
def diff(cli):
    def run(target, *flags, dtype="float32", command="diff"):
        (cli.folder / "model.py").write_text(MODEL.replace("DTYPE", dtype))
        target = target if target == "llvm" else f"{FAULTS}:{target}"
        return cli(command, "model.py", "--target", target, *flags)

    return run


def test_a_wrong_layer_is_told_from_those_that_inherit_its_error(diff):
    ran = diff("scales_one_linear", "--json", dtype="bfloat16")
    names = [each["name"] for each in ran.json["layers"]]
    wrong, after = ran.json["layers"][names.index("blocks.3.down") :][:2]
    assert (ran.status, ran.json["first"]) == (1, "blocks.3.down")
    assert [each for each in ran.json["layers"] if each["verdict"] != "ok"] == [wrong]
    assert wrong["own_error"] == pytest.approx(0.1, rel=0.1) and wrong["op"] == "linear"
    assert after["own_error"] < 0.005 and after["total_error"] > 1.5 * after["usual_total_error"]


def test_a_right_compiler_has_no_wrong_layer_and_the_page_holds_names_as_text(diff, cli):
    ran = diff("llvm", "--html", "layers.html")
    page = (cli.folder / "layers.html").read_text()
    assert ran.status == 0 and "No layer of its 38" in ran.out and len(ran.out.splitlines()) < 16
    assert "head.&lt;b&gt;" in page and "<b>" not in page and page.count("<polyline") == 2
    refused = diff("llvm", "--html", "model.py")
    assert refused.status == 2 and "class Block" in (cli.folder / "model.py").read_text()


@pytest.mark.parametrize(
    ("target", "verdict"), [("fuses_wrongly", "mismatch"), ("refuses_tanh", "crash")]
)
def test_what_exposed_layers_cannot_show_is_found_by_cutting_the_model(diff, target, verdict):
    found = diff(target, "--json").json
    assert (found["verdict"], found["first"]) == (verdict, "head.squash")


def test_a_reduction_starts_from_the_wrong_layer_and_keeps_its_names(diff, cli):
    found = diff("scales_one_linear", "--json", command="reduce").json
    assert (found["ops_before"], found["ops_after"]) == (38, 1)
    assert found["layers"] == ["blocks.3.down"] and "wrong by itself" in found["notes"][0]
    text = (cli.folder / found["repro"]).read_text()
    assert "blocks_3_down_weight" in text and "# In the model: blocks.3.down" in text
    alone = subprocess.run([sys.executable, found["repro"]], cwd=cli.folder, capture_output=True)
    assert b"AssertionError" in alone.stderr


def test_an_archive_keeps_the_names_of_its_layers(cli):
    exec(MODEL.replace("DTYPE", "float32"), names := {"__name__": __name__})
    exported = torch.export.export(names["Model"]().eval(), tuple(names["get_inputs"]()))
    torch.export.save(exported, cli.folder / "model.pt2")
    ran = cli("diff", "model.pt2", "--target", f"{FAULTS}:scales_one_linear", "--json")
    assert ran.json["first"] == "blocks.3.down"
