"""What can be shown about the range of a size, from the ranges of its atoms."""

from functools import lru_cache

from compiler.ir.sizes.expression import Atom, Expr, Size, lift, product, terms_of, total


def _span(atom: Atom) -> tuple[Size | None, Size | None]:
    """Bounds of one atom, one step closer to plain symbols than the atom itself."""
    if atom.kind == "variable":
        return 0, atom.extent - 1
    if atom.kind == "mod":
        return 0, atom.args[1] - 1
    if atom.kind in ("ge", "eq"):
        return 0, 1
    if atom.kind == "div":
        high = _extreme(atom.args[0], highest=True)
        if high is None or atom.low is None:
            return atom.low, None
        return atom.low, high // atom.args[1] if atom.varies else high
    if atom.kind == "min":
        highs = [high for arg in atom.args if (high := _extreme(arg, highest=True)) is not None]
        return atom.low, min(highs, key=lambda high: isinstance(high, Expr), default=None)
    return atom.low, None


def _extreme(size: Size, highest: bool, open_up: bool = False) -> Size | None:
    """A bound on `size` without loop variables; with `open_up`, without other operations too."""
    parts: list[Size] = []
    for monomial, c in terms_of(size).items():
        part: Size = c
        upper = (c > 0) == highest
        for atom in monomial:
            if len(monomial) > 1 and (atom.low is None or atom.low < 0):
                return None
            replaced = atom.varies or (open_up and upper and atom.kind != "symbol")
            bound = _span(atom)[upper] if replaced else lift(atom)
            if bound is None:
                return None
            part = part * bound
        parts.append(part)
    return total(parts)


@lru_cache(maxsize=16384)
def lower_bound(size: Size) -> int | None:
    """A number that `size` never falls below, if one can be shown."""
    if isinstance(size, int):
        return size
    for open_up in (False, True):
        bound = _extreme(size, highest=False, open_up=open_up)
        if bound is None or any(a.low is None for m in terms_of(bound) for a in m):
            continue
        # Count each atom from its least value. If nothing then subtracts, the constant is least.
        shifted = terms_of(
            total(
                c * product(lift(atom) + (atom.low or 0) for atom in monomial)
                for monomial, c in terms_of(bound).items()
            )
        )
        if all(c > 0 for monomial, c in shifted.items() if monomial):
            return shifted.get((), 0)
    return None


def never_negative(size: Size) -> bool:
    low = lower_bound(size)
    return low is not None and low >= 0
