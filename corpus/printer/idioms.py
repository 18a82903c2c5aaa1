"""Spellings that are not a call by the op's own name: subscripts, `x.shape[0]`, `F.interpolate`.

Python's subscripts take short cuts that depend on shapes. Each idiom here returns None where such
a short cut would hand a compiler other ops than the program has.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from corpus.printer.syntax import Expr, Render, invoke, literal
from corpus.program import Arg, Ref

_INT64_MAX = 2**63 - 1
_LOWEST_BOUND = -(2**62)  # Python clips a bound below this, with a warning


@dataclass(frozen=True)
class Use:
    """A call's arguments by name. `values` gives a tensor in each binding, or none if unknown."""

    op: str
    args: Mapping[str, Arg]
    render: Render
    values: Callable[[Ref], list[torch.Tensor]]

    def always(self, ref: Arg, holds: Callable[[torch.Tensor], bool]) -> bool:
        values = self.values(ref) if isinstance(ref, Ref) else []
        return bool(values) and all(map(holds, values))

    def text(self, name: str) -> Expr:
        return self.render(self.args[name])

    @property
    def receiver(self) -> str:
        return self.text("self").within()


def _subscript(use: Use, entry: Any) -> Expr | None:
    dim = use.args["dim"]
    if not isinstance(dim, int) or dim < 0:
        return None
    return Expr(f"{use.receiver}[{':, ' * dim}{entry}]")


def _slice(use: Use) -> Expr | None:
    start, end, step = (use.args[name] for name in ("start", "end", "step"))
    dim = use.args["dim"]
    if any(isinstance(bound, int) and bound < _LOWEST_BOUND for bound in (start, end)):
        return None
    if start in (None, 0) and step == 1:
        # Python drops a slice that keeps everything, so no compiler would see its bound.
        if end is None or isinstance(end, Ref):
            cuts = end is not None and all(
                bound < value.shape[dim]
                for bound, value in _paired(use.values(end), use.values(use.args["self"]))
            )
        else:
            cuts = end < 0 or use.always(use.args["self"], lambda x: end < x.shape[dim])
        if not cuts:
            return None
    entry = f"{'' if start in (None, 0) else use.text('start')}:"
    entry += "" if end in (None, _INT64_MAX) else use.text("end").text
    return _subscript(use, entry if step == 1 else f"{entry}:{use.text('step')}")


def _paired(first: list[Any], second: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(first, second, strict=False))


def _indexed(use: Use) -> str | None:
    indices = use.args["indices"]
    tensors = [each for each in indices if each is not None]
    # Python reads an index without dims as a number, and drops a trailing colon.
    if not tensors or indices[-1] is None:
        return None
    if not all(use.always(each, lambda index: index.dim() > 0) for each in tensors):
        return None
    entries = (":" if each is None else use.render(each).text for each in indices)
    return f"{use.receiver}[{', '.join(entries)}]"


def _index(use: Use) -> Expr | None:
    text = _indexed(use)
    return Expr(text) if text else None


def _index_put(use: Use) -> Expr | None:
    # An assignment views away the leading ones of its value first.
    if use.args["accumulate"] or not use.always(use.args["values"], lambda x: x.shape[:1] != (1,)):
        return None
    text = _indexed(use)
    return Expr(f"{text} = {use.text('values')}") if text else None


def copy_as_assignment(use: Use) -> Expr | None:
    """`x[1:] = y`, given that the destination is written as a subscript."""
    pairs = _paired(use.values(use.args["self"]), use.values(use.args["src"]))
    if use.args["non_blocking"] or not pairs or any(a.shape != b.shape for a, b in pairs):
        return None
    return Expr(f"{use.receiver} = {use.text('src')}")


def _contiguous(use: Use) -> Expr | None:
    layout = use.args["memory_format"]
    if not use.always(use.args["self"], lambda x: not x.is_contiguous(memory_format=layout)):
        return None
    keywords = {} if layout == torch.contiguous_format else {"memory_format": layout}
    return invoke(f"{use.receiver}.contiguous", [], keywords)


def _embedding(use: Use) -> Expr | None:
    if use.args["padding_idx"] < -1 or use.args["scale_grad_by_freq"] or use.args["sparse"]:
        return None
    padding = use.args["padding_idx"]
    if padding >= 0 and not use.always(use.args["weight"], lambda x: padding < len(x)):
        return None
    keywords = {"padding_idx": use.text("padding_idx")} if padding >= 0 else {}
    return invoke("F.embedding", [use.text("indices"), use.text("weight")], keywords)


def _interpolate(mode: str) -> Callable[[Use], Expr | None]:
    def idiom(use: Use) -> Expr | None:
        if (use.args["output_size"] is None) == (use.args["scale_factors"] is None):
            return None
        if use.args["output_size"] is None:
            keywords = {"scale_factor": use.text("scale_factors")}
        else:
            keywords = {"size": use.text("output_size")}
        if mode != "nearest":
            keywords["mode"] = literal(mode)
        if use.args.get("align_corners"):
            keywords["align_corners"] = literal(True)
        return invoke("F.interpolate", [use.text("input")], keywords)

    return idiom


def _batch_norm(use: Use) -> Expr | None:
    if use.args["training"] or not use.args["eps"] > 0:
        return None
    names = ("input", "running_mean", "running_var", "weight", "bias")
    usual = {"momentum": 0.1, "eps": 1e-5}
    keywords = {name: use.text(name) for name in usual if use.args[name] != usual[name]}
    return invoke("F.batch_norm", map(use.text, names), keywords)


def _layer_norm(use: Use) -> Expr:
    args = [use.text("input"), use.text("normalized_shape")]
    args += [use.text("weight")] if use.args["weight"] or use.args["bias"] else []
    args += [use.text("bias")] if use.args["bias"] else []
    return invoke("F.layer_norm", args, {} if use.args["eps"] == 1e-5 else {"eps": use.text("eps")})


def _class_loss(name: str) -> Callable[[Use], Expr | None]:
    def idiom(use: Use) -> Expr | None:
        if use.args["reduction"] not in (0, 1, 2):
            return None
        usual = {"weight": None, "ignore_index": -100, "label_smoothing": 0.0}
        keywords = {
            key: use.text(key) for key in usual if use.args.get(key, usual[key]) != usual[key]
        }
        if use.args["reduction"] != 1:
            keywords["reduction"] = literal(("none", "mean", "sum")[use.args["reduction"]])
        return invoke(f"F.{name}", [use.text("self"), use.text("target")], keywords)

    return idiom


def _einsum(use: Use) -> Expr | None:
    operands = use.args["tensors"]
    if use.args["path"] is not None:
        return None
    return invoke("torch.einsum", [use.text("equation"), *map(use.render, operands)])


IDIOMS: dict[str, Callable[[Use], Expr | None]] = {
    "aten.slice.Tensor": _slice,
    "aten.select.int": lambda use: _subscript(use, use.text("index")),
    "aten.index.Tensor": _index,
    "aten.index_put_.default": _index_put,
    "aten.contiguous.default": _contiguous,
    "aten.embedding.default": _embedding,
    "aten.batch_norm.default": _batch_norm,
    "aten.layer_norm.default": _layer_norm,
    "aten.einsum.default": _einsum,
    "aten.cross_entropy_loss.default": _class_loss("cross_entropy"),
    "aten.nll_loss_nd.default": _class_loss("nll_loss"),
    "aten.sym_size.int": lambda use: Expr(f"{use.receiver}.shape[{use.text('dim')}]"),
    "aten.sym_numel.default": lambda use: Expr(f"{use.receiver}.numel()"),
    "aten.item.default": lambda use: Expr(f"{use.receiver}.item()"),
    "aten.numpy_T.default": lambda use: Expr(f"{use.receiver}.T"),
    "aten.real.default": lambda use: Expr(f"{use.receiver}.real"),
    "aten.imag.default": lambda use: Expr(f"{use.receiver}.imag"),
    "aten.mT.default": lambda use: Expr(f"{use.receiver}.mT"),
    "aten.upsample_linear1d.vec": _interpolate("linear"),
    "aten.upsample_bilinear2d.vec": _interpolate("bilinear"),
    "aten.upsample_bicubic2d.vec": _interpolate("bicubic"),
    "aten.upsample_trilinear3d.vec": _interpolate("trilinear"),
    **{f"aten.upsample_nearest{n}d.vec": _interpolate("nearest") for n in (1, 2, 3)},
    **{f"aten._upsample_nearest_exact{n}d.vec": _interpolate("nearest-exact") for n in (1, 2, 3)},
}
