"""The compilers under test, and the `name,option=value` text that picks one."""

from __future__ import annotations

import re
from difflib import get_close_matches

from corpus.errors import InputError
from fuzz.targets import (
    aotinductor,
    command,
    dynamo,
    eager,
    executorch,
    export,
    iree,
    llvm,
    onnxruntime,
    openvino,
    plugin,
    tvm,
)
from fuzz.targets.passes import optimisers, users
from fuzz.targets.spec import Spec
from fuzz.targets.target import Option, Target

BUILT_IN = {
    target.name: target
    for target in (
        llvm.TARGET,
        tvm.TARGET,
        onnxruntime.TARGET,
        dynamo.INDUCTOR,
        openvino.TARGET,
        executorch.TARGET,
        iree.TARGET,
        aotinductor.TARGET,
        *optimisers.TARGETS,
        export.TARGET,
        eager.TARGET,
    )
}
_PASS = re.compile(rf",\s*{users.OPTION}\s*=(.*?\.py:\w+\s*(?=,|$)|[^,]*)", re.IGNORECASE)


def parse(text: str) -> Spec:
    if text.lstrip().lower().startswith(command.PREFIX):
        line, chosen = command.split_options(text.strip()[len(command.PREFIX) :])
        target = command.target(line, chosen)
        return Spec(target, {key: _checked(target, key, value) for key, value in chosen.items()})
    # A file's path may hold commas, so options only start after its function's name.
    file = re.match(r"(?!\w+,\s*\w+=).*?\.py:\w+\s*(?=,|$)", text, re.IGNORECASE | re.DOTALL)
    name = (file[0] if file else text.partition(",")[0]).strip()
    tail = text.strip()[len(name) :]
    if name.lower() in users.BY_ENGINE and (own := _PASS.search(tail)):
        target, tail = users.BY_ENGINE[name.lower()](own[1]), tail.replace(own[0], "", 1)
    else:
        target = _find(name)
    rest = [part.strip() for part in tail.split(",")]
    chosen = dict(target.implied)
    for part in filter(None, rest):
        key, equals, value = (each.strip() for each in part.partition("="))
        if not equals:
            raise InputError(f"target option {part!r} has no value: write {name},{part}=VALUE")
        is_ours = target.is_built_in or target.without_pass or key in target.options
        chosen[key] = _checked(target, key, value) if is_ours else value
    return Spec(target, chosen)


def _find(name: str) -> Target:
    if name.lower() in BUILT_IN:
        return BUILT_IN[name.lower()]
    if name.lower().startswith("dynamo:"):
        return dynamo.backend(name.partition(":")[2])
    for prefix, make in users.BY_PREFIX.items():
        if name.lower().startswith(prefix) and not name[len(prefix) :].isidentifier():
            return make(name[len(prefix) :])
    if ":" in name:
        return plugin.target(name)
    close = get_close_matches(name.lower(), BUILT_IN, 1)
    hint = f"Did you mean {close[0]}? " if close else ""
    raise InputError(
        f"unknown target {name!r}. {hint}Use one of {', '.join(BUILT_IN)}, dynamo:NAME, or your "
        "own as path/to/file.py:name, with onnx:, rewrite: or fx: before it, or as command:..."
    )


def _checked(target: Target, key: str, value: str) -> str:
    option: Option | None = target.options.get(key)
    if option is None:
        known = ", ".join(target.options) or "none"
        raise InputError(f"target {target.name} has no option {key!r}. Its options: {known}")
    if option.is_open or not option.values:
        return value
    for spelling in (value, value.lower()):
        if spelling in option.values or set(spelling.split("+")) <= set(option.parts):
            return spelling
    joined = f", or some of {'+'.join(option.parts)}" if option.parts else ""
    raise InputError(
        f"{target.name} cannot take {key}={value}. Use {', '.join(option.values)}{joined}"
    )
