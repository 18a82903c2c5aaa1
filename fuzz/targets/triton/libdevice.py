"""CUDA's library of mathematics, which Triton's interpreter lacks."""

import re
from collections.abc import Callable

import numpy as np
import torch

from fuzz.targets.target import NotCompiledError


def _ilogb(x: torch.Tensor) -> torch.Tensor:
    exponent = torch.frexp(x).exponent - 1
    return exponent.masked_fill(x.isinf(), 2**31 - 1).masked_fill((x == 0) | x.isnan(), -(2**31))


# Those that torch and torch.special lack, or spell in another way.
_FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    **dict.fromkeys(("nearbyint", "rint", "llrint"), torch.round),
    **dict.fromkeys(("fmul_rn", "dmul_rn"), torch.mul),
    **dict.fromkeys(
        ("ldexp", "scalbn"), lambda x, n: torch.from_numpy(np.ldexp(x.numpy(), n.numpy()))
    ),
    **{name: getattr(torch.special, f"bessel_{name}") for name in ("j0", "j1", "y0", "y1")},
    "cyl_bessel_i0": torch.special.i0,
    "cyl_bessel_i1": torch.special.i1,
    "fast_tanh": torch.tanh,
    "fma": lambda x, y, z: torch.from_numpy(
        (np.longdouble(x) * y.numpy() + z.numpy()).astype(float)
    ),
    "ilogb": _ilogb,
    "powi": torch.pow,
    "rcp": torch.reciprocal,
}
_SAME = """acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc erfcx erfinv exp
exp2 expm1 floor fmod hypot isinf isnan lgamma log log10 log1p log2 nextafter pow rsqrt signbit sin
sinh sqrt tan tanh trunc"""
_FUNCTIONS |= {
    name: getattr(torch, name, None) or getattr(torch.special, name) for name in _SAME.split()
}


def call_libdevice(symbol: str, arrays: list[np.ndarray]) -> np.ndarray:
    """`symbol` is as the library has it: `__nv_expf` for float32, `__nv_exp` or `__nv_isnand`.

    The few instructions that Inductor writes as assembly are here too.
    """
    name = symbol.removeprefix("__nv_")
    name = name if name in _FUNCTIONS else re.sub("[fd]$", "", name)
    if name not in _FUNCTIONS:
        raise NotCompiledError(f"the interpreter has no {symbol}")
    # In float64 the result is right to the last bit, and no overflow on the way is ours.
    widens = name != "nextafter"
    wide = (
        each.astype(float if widens and each.dtype.kind == "f" else each.dtype) for each in arrays
    )
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        return _FUNCTIONS[name](*map(torch.from_numpy, wide)).numpy()
