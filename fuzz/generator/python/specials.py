"""Special methods: how a class may define each, and the syntax that calls it.

`$r` is the value that has the method, and `$effect` a statement that counts the call. Python does
not fix how often it calls the methods that have none.
"""

from __future__ import annotations

from typing import NamedTuple


class Special(NamedTuple):
    parameters: str  # after `self`
    bodies: tuple[str, ...]
    uses: tuple[str, ...]  # expressions, or statements that start with "!"


def _gives(parameters: str, results: str, *uses: str, counts: bool = True) -> Special:
    bodies = (f"{'$effect' * counts}return {each}" for each in results.split(" | "))
    return Special(parameters, tuple(bodies), uses)


_ARITHMETIC = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "or": "|",
    "and": "&",
    "xor": "^",
    "lshift": "<<",
    "matmul": "@",
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ANSWERS = "$lit | (self.value, other) | self | NotImplemented"
_STORES = "$effect" + "self.value = ({})"

SPECIALS = {
    **{f"__{n}__": _gives("other", _ANSWERS, f"$r {s} $arg") for n, s in _ARITHMETIC.items()},
    **{f"__r{n}__": _gives("other", _ANSWERS, f"$arg {s} $r") for n, s in _ARITHMETIC.items()},
    **{f"__i{n}__": _gives("other", _ANSWERS, f"!$r {s}= $arg") for n, s in _ARITHMETIC.items()},
    **{
        f"__{name}__": _gives(
            "other",
            "True | False | NotImplemented | isinstance(other, int)",
            *(f"$r {sign} $arg", f"$arg {sign} $r", f"[$r] {sign} [$arg]"),
            *(["$r in $seq"] if name == "eq" else ["sorted([$r, $arg])"] if name == "lt" else []),
            counts=False,
        )
        for name, sign in _COMPARISONS.items()
    },
    "__neg__": _gives("", "$lit | self", "-$r"),
    "__pos__": _gives("", "$lit | self", "+$r"),
    "__invert__": _gives("", "$lit | self", "~$r"),
    "__abs__": _gives("", "$lit | self", "abs($r)"),
    "__round__": _gives("digits=None", "$int | digits", "round($r)", "round($r, $int)"),
    "__divmod__": _gives("other", _ANSWERS, "divmod($r, $arg)"),
    "__int__": _gives("", "$small", "int($r)", counts=False),
    "__float__": _gives("", "1.5", "float($r)", "math.floor($r)", counts=False),
    "__index__": _gives("", "$small", "$seq[$r]", "range($r)", "$seq * $r", counts=False),
    "__bool__": _gives(
        "", "True | False", "bool($r)", "not $r", "$r or $any", "$r and $any", counts=False
    ),
    "__len__": _gives(
        "", "$small | 0", "len($r)", "bool($r)", "$any if $r else $any", counts=False
    ),
    "__hash__": _gives("", "$small", "{$r: $any}", "$r in {$lit}", "{$r, $r}", counts=False),
    "__str__": _gives("", "$str", "str($r)", "f'{$r}'", "'%s' % ($r,)", counts=False),
    "__repr__": _gives("", "$str", "repr($r)", "f'{$r!r}'", "str([$r])", counts=False),
    "__format__": _gives(
        "spec", "spec + $str", "f'{$r}'", "f'{$r:$spec}'", "'{:$spec}'.format($r)", counts=False
    ),
    "__call__": _gives(
        "*args, **kwargs", "(args, kwargs) | self.value", "$r()", "$r($arg)", "$r($arg, a=$any)"
    ),
    "__contains__": _gives("item", "True | item == self.value | 2", "$arg in $r", "$arg not in $r"),
    "__getitem__": _gives(
        "key", "[$lit, self.value][key] | super().__getitem__(key)", "$r[$key]", "$r[$slice]"
    ),
    "__setitem__": Special(
        "key, item",
        (_STORES.format("key, item"), "$effectsuper().__setitem__(key, [item])"),
        ("!$r[$key] = $any", "!$r[$slice] = $seq", "!$r[$key] += $arg"),
    ),
    "__delitem__": Special("key", (_STORES.format("key,"),), ("!del $r[$key]", "!del $r[$slice]")),
    "__missing__": _gives("key", "key | self.setdefault(key, [])", "$r[$lit]", "$r.get($lit)"),
    "__iter__": Special(
        "",
        ("$effectreturn iter([self.value, $lit])", "yield self.value\n$effectyield $lit"),
        (
            *("list($r)", "iter($r)", "[*$r, $any]", "tuple($r)", "next(iter($r), $lit)"),
            *("!$new, $new = $r", "!$new, *$new = $r", "!*$new, $new = $r", "$fn(*$r)"),
        ),
    ),
    "__next__": Special(
        "",
        ("self.calls += 1\nif self.calls > 2:\n    raise StopIteration\nreturn self.calls",),
        ("next($r)", "next($r, $any)", "list($r)"),
    ),
    "__reversed__": _gives("", "iter([$lit, $lit])", "reversed($r)", "list(reversed($r))"),
    "__copy__": _gives("", "self | [self.value]", "copy.copy($r)"),
    "__deepcopy__": _gives("memo", "self | [self.value]", "copy.deepcopy([$r, $r])"),
    "__getattr__": Special(
        "name",
        ("if name != 'other':\n    raise AttributeError(name)\n$effectreturn $lit",),
        ("$r.other", "getattr($r, $name, $any)", "hasattr($r, $name)"),
    ),
    "__getattribute__": Special(
        "name",
        ("found = super().__getattribute__(name)\nreturn [found] if name == 'value' else found",),
        ("$r.$attribute", "getattr($r, $name, $any)", "hasattr($r, $name)", "vars($r)"),
    ),
    "__setattr__": Special(
        "name, item",
        ("super().__setattr__(name, [item] if name == 'other' else item)",),
        (
            *("!$r.$attribute = $any", "!$r.$attribute += $arg", "!setattr($r, $name, $any)"),
            "!vars($r)[$name] = $any",
        ),
    ),
    "__delattr__": Special(
        "name", (_STORES.format("name,"),), ("!del $r.$attribute", "!delattr($r, $name)")
    ),
}
