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
class Site:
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


def _subscript(site: Site, entry: Any) -> Expr | None:
    dim = site.args["dim"]
    if not isinstance(dim, int) or dim < 0:
        return None
    return Expr(f"{site.receiver}[{':, ' * dim}{entry}]")


def _slice(site: Site) -> Expr | None:
    start, end, step = (site.args[name] for name in ("start", "end", "step"))
    dim = site.args["dim"]
    if any(isinstance(bound, int) and bound < _LOWEST_BOUND for bound in (start, end)):
        return None
    if start in (None, 0) and step == 1:
        # Python drops a slice that keeps everything, so no compiler would see its bound.
        if end is None or isinstance(end, Ref):
            cuts = end is not None and all(
                bound < value.shape[dim]
                for bound, value in _paired(site.values(end), site.values(site.args["self"]))
            )
        else:
            cuts = end < 0 or site.always(site.args["self"], lambda x: end < x.shape[dim])
        if not cuts:
            return None
    entry = f"{'' if start in (None, 0) else site.text('start')}:"
    entry += "" if end in (None, _INT64_MAX) else site.text("end").text
    return _subscript(site, entry if step == 1 else f"{entry}:{site.text('step')}")


def _paired(first: list[Any], second: list[Any]) -> list[tuple[Any, Any]]:
    return list(zip(first, second, strict=False))


def _indexed(site: Site) -> str | None:
    indices = site.args["indices"]
    tensors = [each for each in indices if each is not None]
    # Python reads an index without dims as a number, and drops a trailing colon.
    if not tensors or indices[-1] is None:
        return None
    if not all(site.always(each, lambda index: index.dim() > 0) for each in tensors):
        return None
    entries = (":" if each is None else site.render(each).text for each in indices)
    return f"{site.receiver}[{', '.join(entries)}]"


def _index(site: Site) -> Expr | None:
    text = _indexed(site)
    return Expr(text) if text else None


def _index_put(site: Site) -> Expr | None:
    # An assignment views away the leading ones of its value first.
    if site.args["accumulate"] or not site.always(
        site.args["values"], lambda x: x.shape[:1] != (1,)
    ):
        return None
    text = _indexed(site)
    return Expr(f"{text} = {site.text('values')}") if text else None


def copy_as_assignment(site: Site) -> Expr | None:
    """`x[1:] = y`, given that the destination is written as a subscript."""
    pairs = _paired(site.values(site.args["self"]), site.values(site.args["src"]))
    if site.args["non_blocking"] or not pairs or any(a.shape != b.shape for a, b in pairs):
        return None
    return Expr(f"{site.receiver} = {site.text('src')}")


def _contiguous(site: Site) -> Expr | None:
    layout = site.args["memory_format"]
    if not site.always(site.args["self"], lambda x: not x.is_contiguous(memory_format=layout)):
        return None
    keywords = {} if layout == torch.contiguous_format else {"memory_format": layout}
    return invoke(f"{site.receiver}.contiguous", [], keywords)


def _embedding(site: Site) -> Expr | None:
    if site.args["padding_idx"] < -1 or site.args["scale_grad_by_freq"] or site.args["sparse"]:
        return None
    padding = site.args["padding_idx"]
    if padding >= 0 and not site.always(site.args["weight"], lambda x: padding < len(x)):
        return None
    keywords = {"padding_idx": site.text("padding_idx")} if padding >= 0 else {}
    return invoke("F.embedding", [site.text("indices"), site.text("weight")], keywords)


def _interpolate(mode: str) -> Callable[[Site], Expr | None]:
    def idiom(site: Site) -> Expr | None:
        if (site.args["output_size"] is None) == (site.args["scale_factors"] is None):
            return None
        if site.args["output_size"] is None:
            keywords = {"scale_factor": site.text("scale_factors")}
        else:
            keywords = {"size": site.text("output_size")}
        if mode != "nearest":
            keywords["mode"] = literal(mode)
        if site.args.get("align_corners"):
            keywords["align_corners"] = literal(True)
        return invoke("F.interpolate", [site.text("input")], keywords)

    return idiom


def _batch_norm(site: Site) -> Expr | None:
    if site.args["training"] or not site.args["eps"] > 0:
        return None
    names = ("input", "running_mean", "running_var", "weight", "bias")
    usual = {"momentum": 0.1, "eps": 1e-5}
    keywords = {name: site.text(name) for name in usual if site.args[name] != usual[name]}
    return invoke("F.batch_norm", map(site.text, names), keywords)


def _layer_norm(site: Site) -> Expr:
    args = [site.text("input"), site.text("normalized_shape")]
    args += [site.text("weight")] if site.args["weight"] or site.args["bias"] else []
    args += [site.text("bias")] if site.args["bias"] else []
    return invoke(
        "F.layer_norm", args, {} if site.args["eps"] == 1e-5 else {"eps": site.text("eps")}
    )


def _class_loss(name: str) -> Callable[[Site], Expr | None]:
    def idiom(site: Site) -> Expr | None:
        if site.args["reduction"] not in (0, 1, 2):
            return None
        usual = {"weight": None, "ignore_index": -100, "label_smoothing": 0.0}
        keywords = {
            key: site.text(key) for key in usual if site.args.get(key, usual[key]) != usual[key]
        }
        if site.args["reduction"] != 1:
            keywords["reduction"] = literal(("none", "mean", "sum")[site.args["reduction"]])
        return invoke(f"F.{name}", [site.text("self"), site.text("target")], keywords)

    return idiom


def _einsum(site: Site) -> Expr | None:
    operands = site.args["tensors"]
    if site.args["path"] is not None:
        return None
    return invoke("torch.einsum", [site.text("equation"), *map(site.render, operands)])


IDIOMS: dict[str, Callable[[Site], Expr | None]] = {
    "aten.slice.Tensor": _slice,
    "aten.select.int": lambda site: _subscript(site, site.text("index")),
    "aten.index.Tensor": _index,
    "aten.index_put_.default": _index_put,
    "aten.contiguous.default": _contiguous,
    "aten.embedding.default": _embedding,
    "aten.batch_norm.default": _batch_norm,
    "aten.layer_norm.default": _layer_norm,
    "aten.einsum.default": _einsum,
    "aten.cross_entropy_loss.default": _class_loss("cross_entropy"),
    "aten.nll_loss_nd.default": _class_loss("nll_loss"),
    "aten.sym_size.int": lambda site: Expr(f"{site.receiver}.shape[{site.text('dim')}]"),
    "aten.sym_numel.default": lambda site: Expr(f"{site.receiver}.numel()"),
    "aten.item.default": lambda site: Expr(f"{site.receiver}.item()"),
    "aten.numpy_T.default": lambda site: Expr(f"{site.receiver}.T"),
    "aten.mT.default": lambda site: Expr(f"{site.receiver}.mT"),
    "aten.upsample_linear1d.vec": _interpolate("linear"),
    "aten.upsample_bilinear2d.vec": _interpolate("bilinear"),
    "aten.upsample_bicubic2d.vec": _interpolate("bicubic"),
    "aten.upsample_trilinear3d.vec": _interpolate("trilinear"),
    **{f"aten.upsample_nearest{n}d.vec": _interpolate("nearest") for n in (1, 2, 3)},
    **{f"aten._upsample_nearest_exact{n}d.vec": _interpolate("nearest-exact") for n in (1, 2, 3)},
}
