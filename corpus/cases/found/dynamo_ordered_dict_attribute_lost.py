"""dynamo:eager 2.16.0: v2.other = -1: v1.other is missing, expected -1

Project: torch.compile
Kind: bug
Blame: setattr of an OrderedDict
Cause: An attribute that is set on an `OrderedDict` argument is lost
Seen: 2.16.0
"""

import collections
import torch


def run(compile):
    x = torch.tensor([1.0, -2.0])
    v1 = collections.OrderedDict()

    @compile
    def f(x, v2):
        v2.other = -1
        return x + 1
    v2 = v1
    y = f(x, v2)
    yield (v1,)


def describe(value, path, facts, seen):
    """Note a value's type, its identity and all that it holds, each under a path."""
    kind, parts = type(value), {}
    library = (*sys.stdlib_module_names, "torch")
    if kind in (type(None), bool, int, float, complex, str, bytes, range, torch.dtype):
        facts[path] = repr(value)
        return
    is_iterator = hasattr(kind, "__next__") and kind.__module__.partition(".")[0] in library
    is_view = issubclass(kind, collections.abc.MappingView) or kind.__name__ == "mappingproxy"
    facts[path] = "an iterator" if is_iterator else f"a {kind.__name__}"
    if inspect.isroutine(value) or inspect.ismodule(value):
        facts[path] = "a function"
        return
    if not (is_view or issubclass(kind, (tuple, frozenset, slice, type, torch.device))):
        earlier, _ = seen.get(id(value), ("", None))
        seen[id(value)] = earlier or path, value
        if earlier:
            facts[f"{path} is"] = earlier
        if (id(value), path.partition("[")[0]) in seen:
            return
        seen[id(value), path.partition("[")[0]] = value
    if is_iterator or is_view:
        try:
            for at, each in enumerate(itertools.islice(value, 3 if is_iterator else None)):
                parts[f"[{at}]"] = each
        except Exception as error:
            parts[" raises"] = type(error)
    elif issubclass(kind, torch.Tensor):
        with torch._C.DisableTorchFunctionSubclass():
            facts[f"{path}.data"] = value.detach().clone()
            parts = {".requires_grad": value.requires_grad}
            parts[".grad"] = value.grad if value.is_leaf else None
            if value.numel() and value.layout == torch.strided:
                memory = value.untyped_storage()
                facts[f"{path} shares"] = seen.setdefault(id(memory), (path, memory))[0]
    elif issubclass(kind, (set, frozenset)):
        plain = (re.sub(r"<.* at 0x\w+>|, grad_fn=<\w+>", "", repr(each)) for each in value)
        parts = {f"[{at}]": each for at, each in enumerate(sorted(plain))}
    elif issubclass(kind, type):
        facts[path] = f"class {value.__name__}"
        own = vars(value) if value.__module__.partition(".")[0] not in library else {}
        own = {k: v for k, v in own.items() if not (k[0] == "_" or hasattr(type(v), "__get__"))}
        parts = {f".{name}": own[name] for name in sorted(own) if type(own[name]) is not value}
    else:
        sequences: Any = (list, tuple, collections.deque, str, bytes, bytearray)
        for base in (*sequences, collections.OrderedDict, dict):
            if issubclass(kind, base) and not parts:
                items = getattr(base, "items", base.__iter__)(value)
                parts = {f"[{at}]": each for at, each in enumerate(items)}
        for name, slot in [pair for base in kind.__mro__ for pair in vars(base).items()]:
            is_slot = inspect.ismemberdescriptor(slot) or inspect.isgetsetdescriptor(slot)
            if is_slot and name[0] != "_":
                try:
                    parts[f".{name}"] = slot.__get__(value)
                except AttributeError:
                    parts[f".{name} is set"] = False
    if kind.__dictoffset__ and not (is_iterator or issubclass(kind, type)):
        own = object.__getattribute__(value, "__dict__")
        shown = ("_value_", "_parameters", "_buffers", "_modules")
        if kind.__name__ != "RemovableHandle":  # it holds a number that every hook counts up
            parts |= {f".{k}": v for k, v in own.items() if str(k)[:1] != "_" or k in shown}
    for name, part in parts.items():
        describe(part, path + name, facts, seen)


if __name__ == "__main__":
    # target: dynamo:eager
    import collections
    import inspect
    import itertools
    import re
    import sys
    import torch
    compile = torch.compile(backend="eager")
    def all_facts(compile):
        facts, seen = {}, {}
        for at, values in enumerate(run(compile), 1):
            describe(values, f"step {at}", facts, seen)
        return facts

    expected, actual = all_facts(lambda f: f), all_facts(compile)
    for path in {**expected, **actual}:
        due, given = expected.get(path), actual.get(path)
        if torch.is_tensor(due) and torch.is_tensor(given) and due.dtype == given.dtype:
            is_close = due.shape == given.shape and torch.allclose(given, due, equal_nan=True)
            assert is_close, f"{path}: {given}, expected {due}"
        else:
            assert repr(given) == repr(due), f"{path}: {given}, expected {due}"
