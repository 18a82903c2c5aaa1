"""Times the built-in compiler beside eager PyTorch, Inductor and ONNX Runtime.

The contenders take turns, so a busy machine slows them alike. A turn's time is its fastest call,
and is divided by eager's in the same round.
Compile times are wall-clock from the module, so they include tracing; Inductor's cache is empty.
"""

import argparse
import io
import os
import runpy
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from measures import spread

import compiler

Inputs = tuple[torch.Tensor, ...]
Runner = Callable[..., Any]


class Bert(torch.nn.Module):
    def __init__(self) -> None:
        from transformers import BertConfig, BertModel

        super().__init__()
        self.bert = BertModel(BertConfig())

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return self.bert(input_ids=ids, attention_mask=mask, return_dict=False)


class Chain(torch.nn.Module):
    def forward(self, x: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return (x * a + b).relu() * x.sigmoid()


def bert() -> tuple[torch.nn.Module, Inputs]:
    ids = torch.randint(0, 30000, (1, 128))
    return Bert(), (ids, torch.ones_like(ids))


def dlrm() -> tuple[torch.nn.Module, Inputs]:
    cases = Path(__file__).parent.parent / "corpus" / "cases"
    case = runpy.run_path(str(cases / "founding" / "dlrm_pair_interaction.py"))
    return case["Model"](), tuple(case["get_inputs"]())


def chain() -> tuple[torch.nn.Module, Inputs]:
    return Chain(), tuple(torch.randn(1 << 24) for _ in range(3))


def with_inductor(model: torch.nn.Module, inputs: Inputs) -> Runner:
    torch.compiler.reset()
    return torch.compile(model)


def with_onnxruntime(model: torch.nn.Module, inputs: Inputs) -> Runner:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    file = io.BytesIO()
    torch.onnx.export(model, inputs, file, dynamo=False)  # type: ignore[arg-type]
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    # Threads that spin between calls would slow whoever has the next turn.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(file.getvalue(), settings)
    names = [each.name for each in session.get_inputs()]
    return lambda *xs: session.run(None, {n: x.numpy() for n, x in zip(names, xs, strict=True)})


MODELS = {"bert": bert, "dlrm": dlrm, "chain": chain}
CONTENDERS: dict[str, Callable[[torch.nn.Module, Inputs], Runner]] = {
    "eager": lambda model, inputs: model,
    "opsift": compiler.compile,
    "inductor": with_inductor,
    "onnxruntime": with_onnxruntime,
}


def first_output(result: Any) -> torch.Tensor:
    return torch.as_tensor(result[0] if isinstance(result, tuple | list) else result)


def turns(runners: dict[str, Runner], inputs: Inputs, seconds: float) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in runners}
    deadline = time.perf_counter() + seconds
    while len(times["eager"]) < 3 or time.perf_counter() < deadline:
        for name, run in runners.items():
            turn_ends, calls = time.perf_counter() + 0.05, []
            while (start := time.perf_counter()) < turn_ends:
                run(*inputs)
                calls.append(time.perf_counter() - start)
            times[name].append(min(calls))
    return times


def measure(name: str, threads: int, contenders: list[str], seconds: float) -> None:
    torch.set_num_threads(threads)
    model, inputs = MODELS[name]()
    expected = first_output(model.eval()(*inputs))
    runners, compile_times = {}, {}
    for contender in contenders:
        start = time.perf_counter()
        runners[contender] = CONTENDERS[contender](model, inputs)
        result = runners[contender](*inputs)
        compile_times[contender] = time.perf_counter() - start
        torch.testing.assert_close(first_output(result), expected, rtol=1e-3, atol=1e-4)
    times = turns(runners, inputs, seconds)
    for contender, taken in times.items():
        compiling = "" if contender == "eager" else f"{compile_times[contender]:10.1f}"
        ratios = spread((a / b for a, b in zip(taken, times["eager"], strict=True)), 2)
        median = statistics.median(taken) * 1e3
        print(
            f"{name:6}{threads:8} {contender:12}{median:10.2f}{ratios:>22}{compiling}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--against", nargs="*", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--seconds", type=float, default=3, help="spent timing each model")
    parser.add_argument("--seed", type=int, default=2408)
    options = parser.parse_args()
    contenders = list(dict.fromkeys(["eager", "opsift", *options.against]))
    print(f"{'model':6}{'threads':>8} {'':12}{'median ms':>10}{'of eager':>22}{'compile s':>10}")
    print(f"{'min / median / max':>59}")
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        # Otherwise the first contender would pay for importing the tracer that they all use.
        torch.export.export(Chain(), (torch.ones(2),) * 3)
        for name in options.models:
            for threads in options.threads:
                with tempfile.TemporaryDirectory() as cache:
                    os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
                    torch.manual_seed(options.seed)
                    measure(name, threads, contenders, options.seconds)


if __name__ == "__main__":
    main()
