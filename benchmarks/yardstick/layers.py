"""Layers of real models, as cases: in each precision, forward and backward."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from corpus.case import Case, Scenario

PRECISIONS = ("float32", "float16", "bfloat16", "autocast")


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.mix, self.out = heads, nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.mix(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.out(
            nn.functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2)
        )


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attend = Attention(width, heads)
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])

    def forward(self, x: Tensor) -> Tensor:
        x = self.norms[0](x + self.attend(x))
        return self.norms[1](x + self.feed(x))


class UnderAutocast(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            return self.inner(x)


# What makes each, and the shape of its input.
LAYERS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "linear 256": (lambda: nn.Linear(256, 32), (8, 256)),
    "linear 4096": (lambda: nn.Linear(4096, 32), (8, 4096)),
    "linear 16384": (lambda: nn.Linear(16384, 32), (8, 16384)),
    "convolution": (lambda: nn.Conv2d(64, 16, 3, padding=1), (2, 64, 8, 8)),
    "attention": (lambda: Attention(128, 4), (2, 32, 128)),
    "layer norm": (lambda: nn.LayerNorm(768), (4, 16, 768)),
    "group norm": (lambda: nn.GroupNorm(4, 32), (2, 32, 8, 8)),
    "batch norm": (lambda: nn.BatchNorm2d(16), (8, 16, 8, 8)),
    "transformer": (lambda: nn.Sequential(*(Block(64, 4) for _ in range(12))), (2, 16, 64)),
}


def case_of(name: str, precision: str, trains: bool, seed: int) -> Case:
    make, shape = LAYERS[name]
    dtype = torch.float32 if precision == "autocast" else getattr(torch, precision)

    def random(*size: int, salt: int = 0) -> Tensor:
        return torch.randn(size, generator=torch.Generator().manual_seed(seed + salt))

    def new_module() -> nn.Module:
        torch.manual_seed(seed + 1)
        module = make().to(dtype).train(trains)
        return UnderAutocast(module) if precision == "autocast" else module

    def new_inputs(binding: int = 0) -> list[Tensor]:
        return [random(*shape).to(dtype).requires_grad_(trains)]

    def play(model: nn.Module, compiled: Callable[..., Any]) -> dict[str, Any]:
        (x,) = new_inputs()
        out = compiled(x)
        out.backward(random(*out.shape, salt=2).to(out.dtype))
        gradients = {f"gradient of {n}": each.grad for n, each in model.named_parameters()}
        return {"output": out, "gradient of x": x.grad, **gradients}

    scenario = Scenario(play, new_module, new_inputs, True, "") if trains else None
    return Case(new_module(), (tuple(new_inputs()),), scenario=scenario)
