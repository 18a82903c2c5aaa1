"""`fuzz.toml`: defaults for the flags of `fuzz run`, and ignore rules."""

from __future__ import annotations

import json
import os
import re
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from corpus.errors import InputError
from fuzz import targets
from fuzz.findings.ignore import IgnoreRule
from fuzz.oracle.verdict import BUGS

VERSION = 1
DEFAULT = Path("fuzz.toml")
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Config:
    run: dict[str, Any] = field(default_factory=dict)
    ignore: tuple[IgnoreRule, ...] = ()


def read_config(path: Path | None, flags: set[str]) -> Config:
    """Without a path, `fuzz.toml` in the current folder is read if it is there."""
    if path is None and not DEFAULT.is_file():
        return Config()
    path = Path(os.path.expanduser(path or DEFAULT))
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over 1 MiB, the limit for a configuration file")
        raw = path.read_bytes()
        data = tomllib.loads(raw.decode(json.detect_encoding(raw)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check --config") from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    data = _keys(path, "the top level", data, {"version", "run", "ignore"})
    if str(data.get("version", VERSION)) != str(VERSION):
        raise InputError(
            f"{path} has version {data['version']!r}, and this opsift reads {VERSION}: "
            "upgrade opsift"
        )
    rules = data.get("ignore", [])
    if not isinstance(rules, list):
        raise InputError(f"{path}: write each ignore rule under [[ignore]], with two brackets")
    return Config(
        _keys(path, "[run]", data.get("run", {}), flags), tuple(_rule(path, each) for each in rules)
    )


def _keys(path: Path, where: str, table: Any, allowed: set[str]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{path}: {where} must be a table")
    table = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if unknown := table.keys() - allowed:
        raise InputError(
            f"{path}: {where} has no key {min(unknown)!r}. It has: {', '.join(sorted(allowed))}"
        )
    return table


def _rule(path: Path, table: Any) -> IgnoreRule:
    table = _keys(path, "[[ignore]]", table, {each.name for each in fields(IgnoreRule)})
    if not all(isinstance(each, str) for each in table.values()):
        raise InputError(f"{path}: each value of an ignore rule must be text")
    try:
        re.compile(table.get("match", ""))
    except re.error as error:
        raise InputError(
            f"{path}: match = {table['match']!r} is no regular expression: {error}"
        ) from None
    rule = IgnoreRule(**table)
    if (verdict := rule.verdict.strip().lower()) not in ("", *BUGS):
        raise InputError(
            f"{path}: no finding has verdict = {rule.verdict!r}. Use one of {', '.join(BUGS)}"
        )
    # `torch.sin`, `aten.sin_.default` and `F.Sin` all name `sin`.
    op = re.sub(
        r"^((torch|ops|aten|onnx|nn|functional|f|tensor)(\.|::))+", "", rule.op.strip().lower()
    )
    op = re.sub(r"^(special|linalg|fft)\.", r"\1_", op).partition(".")[0]
    op = op if op.endswith("__") else op.removesuffix("_")
    target = rule.target.strip() and _target(path, rule.target)
    rule = replace(rule, verdict=verdict, op=op, target=target)
    if rule.covers_everything:
        raise InputError(
            f"{path}: an ignore rule would hide every finding. Give it a target, a verdict, an op, "
            "or a match that not every text meets"
        )
    return rule


def _target(path: Path, text: str) -> str:
    """A user's file is looked for from the current folder, and then beside the configuration."""
    problem = None
    for place in (text.strip(), str(path.parent / text.strip())):
        try:
            spec = targets.parse(place)
            spec.target.require()
            return str(spec)
        except InputError as error:
            problem = problem or error
    if re.fullmatch(r"[^/]+\.py:\w+", text):
        return text  # as `fuzz list` shows it; `fuzz run` knows whether it is one of its own
    raise InputError(f"{path}: no finding can have target = {text!r}: {problem}")
