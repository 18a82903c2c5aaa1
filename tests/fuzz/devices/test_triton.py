import subprocess
import sys
from importlib.metadata import version
from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F

from corpus.aten.capture import capture
from corpus.case import Case
from corpus.errors import InputError
from fuzz import targets
from fuzz.oracle.executor import outcome_of
from fuzz.oracle.judge import judge_program
from fuzz.targets import triton
from fuzz.targets.triton.repro import STAND_IN, with_stand_in
from fuzz.triage.blame.query import BlameQuery
from fuzz.triage.blame.triton import blame
from fuzz.triage.repro import write_repro
from fuzz.workers.sandbox import Death, Limits

TRITON = "inductor,codegen=triton"


def numbers(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def judged(program_of):
    """The outcome, and the text of the kernels."""
    from fuzz.targets.triton.kernel import Kernel

    def judge(function, *inputs, options="", **dynamic):
        torch._dynamo.reset()
        sources, run = [], Kernel.run

        def noted(kernel, *args, **kwargs):
            sources.append(kernel.tuner.fn.src)
            run(kernel, *args, **kwargs)

        with patch.object(Kernel, "run", noted):
            spec = targets.parse(TRITON + options)
            outcome = judge_program(program_of(function, *inputs, **dynamic), spec)
        return outcome, "".join(sources)

    return judge


INDEX = torch.tensor([1, 1, 0, 1])
KINDS = {
    "bfloat16": (lambda x: (x.tanh() * 3).atan(), [numbers(5, 7).bfloat16()], "", "libdevice"),
    "split scan": (lambda x: x.cumsum(0), [(numbers(9000) * 9).int()], "", "lookback"),
    "cooperative": (lambda x: x.amax(), [numbers(12)], ",kernels=cooperative", "x_grid_barrier"),
    "loop": (lambda x: x.nan_to_num().argmax(1), [numbers(3, 40)], ",kernels=loops", "for r0_"),
    "block pointers": (
        lambda x: x + x.t(),
        [numbers(9, 9)],
        ",kernels=block_pointers+tiles",
        "make_block_ptr" if version("triton") < "3.9" else "yindex",  # which has dropped them
    ),
    "template": (
        lambda x: (x @ x).relu(),
        [numbers(20, 20).half()],
        ",kernels=templates",
        "tl.dot",
    ),
    "combo": (
        lambda x, y: (x + 1, y * 2),
        [numbers(5), numbers(9)],
        ",kernels=combo",
        "pid_offset",
    ),
    "broadcast atomics": (
        lambda x, i: x.index_add(0, i, x.new_ones(4)),
        [numbers(2), INDEX],
        "",
        "atomic_add",
    ),
    "CUDA's decomposition": (
        lambda x: torch.addmm(x, x[:, :1], x[:1]),
        [numbers(20, 20)],
        "",
        "addmm",
    ),
    "CUDA's random numbers": (lambda x: F.dropout1d(x, 0.5, True), [numbers(64, 2)], "", "rand"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_right_kernel_passes_with_small_blocks_in_any_order(judged, kind):
    function, inputs, options, sign = KINDS[kind]
    outcome, kernels = judged(function, *inputs, options=f"{options},blocks=small,order=shuffled")
    assert outcome.verdict == "ok", outcome
    assert sign in kernels


@pytest.mark.parametrize(
    ("layer", "x"),
    [
        (torch.nn.Linear(3, 4), numbers(5, 3)),
        (torch.nn.Linear(3, 4).bfloat16(), numbers(3).bfloat16()),
        (torch.nn.Conv2d(2, 3, 2), numbers(1, 2, 4, 4)),
        (torch.nn.ConvTranspose2d(2, 3, 2), numbers(1, 2, 4, 4)),
    ],
)
def test_frozen_weights_move_to_the_gpu_and_are_not_packed_for_the_cpu(layer, x):
    program = capture(Case(layer, ((x,),)))
    assert judge_program(program, targets.parse(f"{TRITON},freezing=on")).verdict == "ok"


def test_dynamic_sizes_reach_the_kernel(judged):
    dynamic = {"other": [numbers(7, 3)], "dynamic_shapes": [{0: torch.export.Dim.DYNAMIC}]}
    outcome, kernels = judged(lambda x: x.softmax(0), numbers(5, 3), **dynamic)
    assert outcome.verdict == "ok" and "r0_numel = 5" not in kernels and "r0_numel" in kernels


def generator(name, replacement):
    from torch._inductor.codegen.triton import TritonKernel, TritonOverrides

    if hasattr(TritonKernel, name):
        return patch.object(TritonKernel, name, replacement)
    return patch.object(TritonOverrides, name, staticmethod(replacement))


def test_a_load_outside_its_tensor_is_a_crash_though_the_values_agree(judged):
    with generator("_has_constant_mask", lambda *_: True):
        outcome, _ = judged(torch.neg, numbers(5))
    assert outcome.verdict == "crash" and "load outside its tensor" in outcome.detail
    assert "in_ptr0 has 5 elements, and the index is 5" in outcome.log


def test_a_kernel_that_only_the_compiler_rejects_is_a_crash(judged):
    with generator("neg", lambda x: f"(-{x} if [0].pop() == 0 else {x})"):
        outcome, _ = judged(torch.neg, numbers(4))
    assert (outcome.verdict, outcome.stage) == ("crash", "build")
    assert "Triton rejects a kernel" in outcome.detail


def test_a_fault_between_blocks_shows_with_small_ones(judged):
    with generator("neg", lambda x: f"(-{x} + tl.program_id(0))"):
        verdicts = [judged(torch.neg, numbers(8), options=o)[0] for o in ("", ",blocks=small")]
    assert [each.verdict for each in verdicts] == ["ok", "mismatch"]


def test_a_limit_of_the_interpreter_is_no_finding(judged):
    with generator("neg", lambda x: f"libdevice.cbrt({x})"):
        assert judged(torch.neg, numbers(4))[0].verdict == "unsupported"
    slow = Death("timeout", triton.INTERPRETER, "")
    assert outcome_of(slow, Limits()).verdict == "unsupported"


def test_blocks_that_wait_for_ever_are_stopped():
    from fuzz.targets.triton.grid import DeadlockError, run_grid
    from fuzz.targets.triton.language import BUILDER

    def wait():
        while True:
            BUILDER.pause()

    with pytest.raises(DeadlockError):
        run_grid(wait, (2, 1, 1), "forward", waits=True)


@pytest.mark.parametrize(
    "options", ["blocks=small", "codegen=triton,depth=passes", "codegen=triton,device=cuda"]
)
def test_options_that_do_not_go_together_are_refused(options):
    spec = targets.parse(f"inductor,{options}")
    with pytest.raises(InputError, match="codegen="):
        spec.target.vet(spec.options)


def test_a_campaign_gives_triton_a_share_and_only_options_that_it_takes():
    specs = [targets.parse("inductor").varied(1, turn) for turn in range(300)]
    assert sum(each.is_interpreted for each in specs) == 100
    for each in specs:
        each.target.vet(each.options)
    assert not any(
        targets.parse("inductor,threads=2").varied(1, n).is_interpreted for n in range(6)
    )


def test_a_script_gets_the_stand_in_once_and_is_left_for_a_gpu():
    options = targets.parse(TRITON).options
    text = with_stand_in('"""A title"""\nimport torch\nx = torch.ones(1, device="cpu")\n', options)
    short = STAND_IN.sub("", text)
    assert short.startswith('"""A title"""') and "cpu" not in short
    assert 'if torch.cuda.is_available():\n    torch.set_default_device("cuda")' in short
    assert "fuzz" not in text


SENT = """
import torch

def f(x, i, y):
    return x.scatter_add(0, i, y).neg()

x, y = torch.ones(2, dtype=torch.int8, device="cuda"), torch.ones(2, dtype=torch.int8).cuda()
print(torch.compile(f)(x, torch.zeros(2, dtype=torch.int64, device="cuda"), y))
"""


def test_a_cuda_script_that_passes_through_cpp_is_tried_through_triton(cli):
    (cli.folder / "sent.py").write_text(SENT)
    found = cli("check", "sent.py", "--json").json
    assert (found["verdict"], found["target"]) == ("crash", TRITON)
    assert "passes through C++" in found["notes"][-1]


def test_blame_names_the_method_and_the_repro_fails_alone(program_of, tmp_path):
    x, spec = torch.ones(2, dtype=torch.int8), targets.parse(TRITON)
    program = program_of(lambda x, i: x.scatter_add(0, i, x), x, INDEX[:2])
    outcome = judge_program(program, spec)
    query = BlameQuery(None, program, spec, outcome)
    with patch.object(BlameQuery, "in_a_fork", lambda _, work: work(lambda stage: None)):
        assert blame(query).blame.function == "TritonKernel.store"
    (tmp_path / "repro.py").write_text(write_repro(program, spec, outcome, "title", "").source)
    alone = subprocess.run([sys.executable, "-I", "repro.py"], cwd=tmp_path, capture_output=True)
    assert b"atomic_add does not support int8" in alone.stderr
