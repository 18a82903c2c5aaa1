"""The documented settings of Dynamo and Inductor that must not change a result."""

from __future__ import annotations

import random
from typing import Any

from fuzz.targets.target import Option, Options

DYNAMO, AOT, INDUCTOR = "torch._dynamo.config", "torch._functorch.config", "torch._inductor.config"
Setting = tuple[str, str, Any]  # a module, one of its names, and a value
SWITCHES: dict[str, Setting] = {
    "capture_scalars": (DYNAMO, "capture_scalar_outputs", True),
    "capture_shapes": (DYNAMO, "capture_dynamic_output_shape_ops", True),
    "all_dynamic": (DYNAMO, "assume_static_by_default", False),
    "no_automatic_dynamic": (DYNAMO, "automatic_dynamic_shapes", False),
    "specialise_floats": (DYNAMO, "specialize_float", True),
    "recompute": (AOT, "activation_memory_budget", 0.0),
    "half_memory": (AOT, "activation_memory_budget", 0.5),
    "no_view_replay": (AOT, "view_replay_for_aliased_outputs", False),
    "cpp_wrapper": (INDUCTOR, "cpp_wrapper", True),
    "no_vectors": (INDUCTOR, "cpp.simdlen", 1),
    "vectors_256": (INDUCTOR, "cpp.simdlen", 256),
    "always_tile": (INDUCTOR, "cpp.enable_tiling_heuristics", False),
    "dynamic_threads": (INDUCTOR, "cpp.dynamic_threads", True),
    "small_fusions": (INDUCTOR, "max_fusion_size", 2),
    "aggressive_fusion": (INDUCTOR, "aggressive_fusion", True),
    "no_patterns": (INDUCTOR, "pattern_matcher", False),
    "no_buffer_reuse": (INDUCTOR, "allow_buffer_reuse", False),
    "memory_planning": (INDUCTOR, "memory_planning", True),
    "realise_early": (INDUCTOR, "realize_opcount_threshold", 1),
    "no_unrolling": (INDUCTOR, "unroll_reductions_threshold", 1),
    "channels_last": (INDUCTOR, "force_layout_optimization", True),
}
WRAPPER = "cpp_wrapper"  # it makes a compile several times as slow, and on a GPU needs CUDA_HOME


def mixes(names: list[str]) -> tuple[str, ...]:
    """Half of a campaign's batches have none, and the others one to three."""
    draw = random.Random(0)
    some = ["+".join(sorted(draw.sample(names, draw.randint(1, 3)))) for _ in range(48)]
    return (*["none"] * len(some), *some)


def option(modules: tuple[str, ...]) -> Option:
    names = [name for name, (module, _, _) in SWITCHES.items() if module in modules]
    cheap = mixes([name for name in names if name != WRAPPER])
    varied = (*cheap, *([WRAPPER] if WRAPPER in names else []))
    what = "settings to change, joined by +"
    return Option(what, ("none",), varied, tuple(names), not_varied_on_gpu=(WRAPPER,))


def settings(options: Options, source: str) -> list[Setting]:
    """`source` is that of the scenario, if there is one."""
    found = [SWITCHES[name] for name in options.get("switches", "").split("+") if name in SWITCHES]
    found += [(INDUCTOR, "freezing", True)] if options.get("freezing") == "on" else []
    # Inductor only splits a loop that is long enough, and generated tensors are small.
    found += [(INDUCTOR, "cpp.min_chunk_size", 1)] if options.get("threads", "1") != "1" else []
    return found + ([(INDUCTOR, "fallback_random", True)] if "manual_seed" in source else [])
