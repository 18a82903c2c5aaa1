"""Writes findings.md from the labels in the docstrings of `corpus/cases/found`."""

from __future__ import annotations

import argparse
import ast
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email import message_from_string
from pathlib import Path

PAGE = Path(__file__).with_name("findings.md")
FOUND = PAGE.parent.parent / "corpus" / "cases" / "found"
# The part that must change, and the repository that holds it.
PROJECTS = {
    "torch.compile": "pytorch/pytorch",
    "torch.export": "pytorch/pytorch",
    "torch.onnx": "pytorch/pytorch",
    "aotinductor": "pytorch/pytorch",
    "eager": "pytorch/pytorch",
    "executorch": "pytorch/executorch",
    "onnxscript": "microsoft/onnxscript",
    "onnxruntime": "microsoft/onnxruntime",
    "onnx": "onnx/onnx",
    "tvm": "apache/tvm",
    "openvino": "openvinotoolkit/openvino",
    "iree": "iree-org/iree",
    "torch-mlir": "llvm/torch-mlir",
}
NOT_COUNTED = {
    "limitation": ("Limitations", "The project documents the gap, or refuses it on purpose."),
    "doubtful": ("Doubtful", "The difference is real, but a maintainer may call it allowed."),
    "deprecated": ("Deprecated paths", "The code at fault is no longer maintained."),
}
_SCRIPTED = """\
Counted apart. The generator spells out the trigger of each, and was written after the bug was
reported in public. That a campaign meets one shows that opsift can detect and reduce it, not that
it would have found it."""
_INTRODUCTION = """\
# Findings

<!-- Written by `python docs/list_findings.py` from the corpus. Edit the repros, not this page. -->

The bugs that opsift's campaigns have found, one row for each cause, under the project that must fix
it. The list is **model-labelled**: a language model read each repro and judged it. The blame is the
function that opsift named or that the compiler's Python source shows. Where neither tells, it is
the op or the pass that the repro points at. No maintainer has confirmed these rows, and opsift
filed none. Bugs that the generator was [written to meet](#scripted-after-a-public-report) are
counted apart.

Each repro is in `corpus/cases/found/`, with the compiler's version in its first line and its labels
below. Run one with `python`, or all with `fuzz replay --corpus`. Two failures count once if one fix
would cure both, or if one importer leaves out the same thing for several ops. A link after a cause
is a public report or fix of the same bug. A row without one may still be known upstream.
[Benchmarks](benchmarks.md) has an audit of a sample.
"""


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    project: str
    kind: str
    blame: str
    cause: str
    known: str
    scripted: str  # the part of the generator that was written after a public report of it

    @property
    def counts(self) -> bool:
        return self.kind == "bug" and not self.scripted

    @property
    def is_silent(self) -> bool:
        return not re.search(r" (crashes|fails|hangs) in ", self.title)


def read(path: Path) -> Entry:
    docstring = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
    title, _, rest = docstring.partition("\n\n")
    labels = message_from_string(rest)
    project, kind, blame, cause, known, scripted = (
        labels.get(key, "") for key in ("Project", "Kind", "Blame", "Cause", "Known", "Scripted")
    )
    if project not in PROJECTS or kind not in ("bug", *NOT_COUNTED) or not (blame and cause):
        raise ValueError(f"{path}: its docstring needs a known Project and Kind, Blame and Cause")
    return Entry(path.stem, title, project, kind, blame, cause, known, scripted)


def entries() -> list[Entry]:
    found = map(read, sorted(FOUND.glob("*.py")))
    return sorted(found, key=lambda each: (list(PROJECTS).index(each.project), each.blame.lower()))


def page(found: Sequence[Entry]) -> str:
    lines = [_INTRODUCTION, *_totals(found)]
    for project in PROJECTS:
        if bugs := [each for each in found if each.project == project and each.counts]:
            lines += ["", f"## {project}", "", *_table(bugs, with_project=False)]
    lines += ["", "## Scripted after a public report", "", _SCRIPTED, "", *_scripted_table(found)]
    for kind, (heading, meaning) in NOT_COUNTED.items():
        own = [each for each in found if each.kind == kind and not each.scripted]
        rows = _table(own, with_project=True)
        lines += ["", f"## {heading}", "", f"Not counted as bugs. {meaning}", "", *rows]
    return "\n".join(lines) + "\n"


def _totals(found: Sequence[Entry]) -> Iterator[str]:
    yield "| Project | Repository | Bugs | Of those, wrong results | Scripted | Not counted |"
    yield "|---|---|---:|---:|---:|---:|"
    for name, repository in (*PROJECTS.items(), ("All", "")):
        own = [each for each in found if name in (each.project, "All")]
        bugs = [each for each in own if each.counts]
        silent = sum(each.is_silent for each in bugs)
        scripted = sum(bool(each.scripted) for each in own)
        if own:
            rest = len(own) - len(bugs) - scripted
            yield f"| {name} | {repository} | {len(bugs)} | {silent} | {scripted} | {rest} |"


def _table(found: Sequence[Entry], *, with_project: bool) -> Iterator[str]:
    yield f"| Repro | {'Project' if with_project else 'Shows as'} | Blame | Cause |"
    yield "|---|---|---|---|"
    for each in found:
        second = each.project if with_project else "wrong result" if each.is_silent else "crash"
        yield f"| {_link(each)} | {second} | `{each.blame}` | {_cause(each)} |"


def _scripted_table(found: Sequence[Entry]) -> Iterator[str]:
    yield "| Repro | Project | Kind | Blame | Cause | Trigger |"
    yield "|---|---|---|---|---|---|"
    for each in (each for each in found if each.scripted):
        cells = _link(each), each.project, each.kind, f"`{each.blame}`", _cause(each), each.scripted
        yield f"| {' | '.join(cells)} |"


def _link(entry: Entry) -> str:
    return f"[{entry.name.partition('_')[2]}](../corpus/cases/found/{entry.name}.py)"


def _cause(entry: Entry) -> str:
    known = f" ([known]({entry.known}))" if entry.known else ""
    return entry.cause.replace("|", r"\|") + known


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, metavar="SEED", help="print 40 bugs to audit instead")
    if (seed := parser.parse_args().sample) is None:
        PAGE.write_text(page(entries()), encoding="utf-8")
    else:
        names = sorted(each.name for each in entries() if each.counts)
        print(*random.Random(seed).sample(names, 40), sep="\n")
