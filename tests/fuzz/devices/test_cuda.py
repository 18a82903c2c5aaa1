"""`device=cuda` without a GPU: its options, and its processes under a stand-in for the driver."""

import copy

import pytest
import torch
from torch.utils import cpp_extension

from corpus.case import Case
from corpus.device import script_for
from corpus.errors import InputError
from fuzz import targets
from fuzz.generator import Settings
from fuzz.generator.choices import SeededChoices
from fuzz.generator.style import draw_style
from fuzz.oracle.refusals import outcome_of_error
from fuzz.targets import cuda
from fuzz.targets.target import Subject

CASE = """\
import torch
class Model(torch.nn.Module):
    def forward(self, x): return x.neg()
def get_inputs(): return [torch.ones({})]
"""
PLUGIN = """\
import os, torch
from sitecustomize import state
def compiler(module, example_inputs, dynamic_shapes):
    assert state["placed"] and state["share"] == 0.8 and torch.cuda.device_count() == 2
    def run(x):
        if len(x) == 2:
            state["fault"] = "an illegal memory access was encountered"
        if len(x) == 3:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return module(x)
    return run
compiler.opsift = {"device": "cuda", "warm_up": torch.cuda.synchronize}
"""


@pytest.mark.parametrize("name", ["inductor", "dynamo:aot_eager", "aotinductor"])
def test_without_a_gpu_it_is_refused(name, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match="needs an NVIDIA GPU"):
        targets.parse(f"{name},device=cuda").require_installed()


def test_a_refusal_exits_with_2(cli):
    ran = cli("run", "--target", "inductor,device=cuda", "--time", "1s", CUDA_VISIBLE_DEVICES="")
    assert (ran.status, "GPU" in ran.err) == (2, True)


def test_a_kernels_fault_is_a_finding_and_a_full_card_is_not(with_driver, tmp_path):
    (tmp_path / "gpu.py").write_text(PLUGIN)
    for size in (2, 3, 4):
        (tmp_path / f"{size}.py").write_text(CASE.format(size))
    ran = with_driver("check", "2.py", "3.py", "4.py", "--target", "gpu.py:compiler", "--json")
    assert [(each["verdict"], each["detail"]) for each in ran.lines] == [
        ("crash", "CUDA error: an illegal memory access was encountered"),
        ("unstable", "the GPU ran out of memory"),
        ("ok", ""),
    ]
    assert ran.lines[0]["stage"] == "run" and ran.lines[0]["target"].endswith(",device=cuda")


def test_a_campaign_varies_graphs_and_autotuning_only_on_a_gpu():
    def drawn(text):
        specs = (targets.parse(text).varied(0, turn) for turn in range(24))
        return {pair for each in specs for pair in each.chosen.items()}

    wanted = {(key, value) for key in ("cudagraphs", "autotune") for value in ("on", "off")}
    assert wanted <= drawn("inductor,device=cuda")
    assert not {key for key, _ in drawn("inductor")} & {"cudagraphs", "autotune", "device"}


def test_a_campaign_on_a_gpu_does_not_count_on_the_toolkit():
    def drawn(text):
        return {targets.parse(text).varied(0, turn).chosen["switches"] for turn in range(100)}

    assert drawn("inductor") - drawn("inductor,device=cuda") == {"cpp_wrapper"}
    assert drawn("inductor,device=cuda,switches=cpp_wrapper") == {"cpp_wrapper"}


def test_a_missing_toolkit_is_no_finding(monkeypatch):
    monkeypatch.setattr(cpp_extension, "CUDA_HOME", None)
    with pytest.raises(OSError) as raised:
        cpp_extension.include_paths("cuda")  # as Inductor does for each C++ build on a GPU
    with pytest.raises(InputError, match="need the CUDA toolkit"):
        outcome_of_error(raised.value, "build", targets.parse("inductor").target)


def test_the_host_has_none_of_the_gpus_options():
    spec = targets.parse("inductor,device=cuda,cudagraphs=on,freezing=on")
    assert str(spec.on_the_host()) == "inductor,freezing=on"
    with pytest.raises(InputError, match="add device=cuda"):
        targets.parse("inductor,cudagraphs=on").require_installed()


def test_a_graph_is_judged_on_its_replay_and_from_the_same_state():
    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(1))
            self.register_buffer("unsaved", torch.zeros(1), persistent=False)
            self.register_buffer("rebound", torch.zeros(1), persistent=False)
            self.plain, self.steps = torch.zeros(1), 0

        def forward(self, x):
            calls.append(1)
            self.rebound, self.steps = self.rebound + 1, self.steps + 1
            written = self.total.add_(x.add_(1)), self.unsaved.add_(1), self.plain.add_(1)
            return [*(each.item() for each in (*written, self.rebound)), self.steps]

    calls, model, x = [], Counting(), torch.zeros(1)
    names = {"copy": copy, "torch": torch, "model": model, "compiled": model}
    exec(*cuda.replaying({"cudagraphs": "on"}, Subject(Case(model, ((x,),)))), names)
    assert (names["compiled"](x), x.item(), len(calls)) == ([1] * 5, 1, 3)


def test_a_repro_sets_the_device_once_and_takes_its_autocast():
    text = 'import torch\nimport torch.nn.functional as F\n\nwith torch.autocast("cpu"): pass\n'
    moved = script_for("cuda", text)
    assert moved == script_for("cuda", moved)
    assert moved.split("\n\n")[1:] == [
        'torch.set_default_device("cuda")',
        'with torch.autocast("cuda"): pass\n',
    ]


def test_programs_for_a_gpu_often_hold_more_than_one_block():
    def large(settings):
        return sum(draw_style(SeededChoices(n), settings).input_elements > 4096 for n in range(200))

    assert large(Settings(for_gpu=True)) > 70 > 2 * large(Settings())
