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
AUDITED = 30
# The part that must change: the repository that holds it, and the package that ships it.
PROJECTS = {
    "torch.compile": ("pytorch/pytorch", "torch"),
    "torch.export": ("pytorch/pytorch", "torch"),
    "torch.onnx": ("pytorch/pytorch", "torch"),
    "aotinductor": ("pytorch/pytorch", "torch"),
    "eager": ("pytorch/pytorch", "torch"),
    "executorch": ("pytorch/executorch", "executorch"),
    "onnxscript": ("microsoft/onnxscript", "onnxscript"),
    "onnxruntime": ("microsoft/onnxruntime", "onnxruntime"),
    "onnx": ("onnx/onnx", "onnx"),
    "onnxoptimizer": ("onnx/optimizer", "onnxoptimizer"),
    "onnxsim": ("onnxsim/onnxsim", "onnxsim"),
    "onnxslim": ("inisis/OnnxSlim", "onnxslim"),
    "tvm": ("apache/tvm", "apache-tvm"),
    "openvino": ("openvinotoolkit/openvino", "openvino"),
    "iree": ("iree-org/iree", "iree-base-compiler"),
    "torch-mlir": ("llvm/torch-mlir", "iree-base-compiler"),
}
NOT_COUNTED = {
    "limitation": (
        "Limitations",
        "The project admits the gap in its docs or its source, refuses it on purpose, or does not "
        "know the opset yet.",
    ),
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

Each repro is in `corpus/cases/found/`. Run one with `python`, or all with `fuzz replay --corpus`.
Two failures count once if one fix would cure both, or if one importer leaves out the same thing for
several ops. A link after a cause is a public report or fix of the same bug. A row without one may
still be known upstream. [Benchmarks](benchmarks.md#the-list-of-bugs) has an audit of a sample.

Bugs that an **ordinary** model could meet come first: those that need only common ops, the usual
dtypes, finite values and everyday Python. **Seen on** is the newest release on which the repro
failed, with any later one on which it passed and any processor that it needs. To get AVX2 on an
AVX-512 machine, set `ATEN_CPU_CAPABILITY=avx2` and `ONEDNN_MAX_CPU_ISA=AVX2`. No other processors
were tried. `python docs/retry_findings.py` brings this up to date with what is installed.
"""


@dataclass(frozen=True)
class Entry:
    """After the title, each field is the label of that name in a repro's docstring."""

    name: str
    title: str
    project: str
    kind: str
    blame: str
    cause: str
    seen: str  # the newest version of the project's package on which it has failed
    gone: str = ""  # a later version, on which it has passed
    needs: str = ""  # a processor
    ordinary: str = ""
    known: str = ""
    scripted: str = ""  # the part of the generator that was written after a public report of it

    @property
    def counts(self) -> bool:
        return self.kind == "bug" and not self.scripted

    @property
    def is_silent(self) -> bool:
        return not re.search(
            r" (crashes|fails in|hangs|is made invalid|is exported as)\b", self.title
        )


def read(path: Path) -> Entry:
    docstring = ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))) or ""
    title, _, rest = docstring.partition("\n\n")
    labels = {key.lower(): text for key, text in message_from_string(rest).items()}
    try:
        entry = Entry(path.stem, title, **labels)
    except TypeError as error:
        raise ValueError(f"{path}: a label in its docstring is missing or wrong: {error}") from None
    if entry.project not in PROJECTS or entry.kind not in ("bug", *NOT_COUNTED):
        raise ValueError(f"{path}: its docstring needs a known Project and Kind")
    return entry


def entries() -> list[Entry]:
    def rank(each: Entry) -> tuple[int, bool, bool, str]:
        project = list(PROJECTS).index(each.project)
        return project, not each.ordinary, not each.is_silent, each.blame.lower()

    return sorted(map(read, sorted(FOUND.glob("*.py"))), key=rank)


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
    yield "| Project | Repository | Bugs | Ordinary | Wrong results | Fixed since | Not counted |"
    yield "|---|---|---:|---:|---:|---:|---:|"
    for name, (repository, _) in (*PROJECTS.items(), ("All", ("", ""))):
        own = [each for each in found if name in (each.project, "All")]
        bugs = [each for each in own if each.counts]
        counts = (
            len(bugs),
            sum(bool(each.ordinary) for each in bugs),
            sum(each.is_silent for each in bugs),
            sum(bool(each.gone) for each in bugs),
            len(own) - len(bugs),
        )
        if own:
            yield _row(name, repository, *map(str, counts))


def _table(found: Sequence[Entry], *, with_project: bool) -> Iterator[str]:
    yield _row("Repro", "Project" if with_project else "Shows as", "Blame", "Cause", "Seen on")
    yield "|---|---|---|---|---|"
    for each in found:
        shows = ("wrong result" if each.is_silent else "crash") + ", **ordinary**" * bool(
            each.ordinary
        )
        second = each.project if with_project else shows
        yield _row(_link(each), second, f"`{each.blame}`", _cause(each), _seen(each))


def _scripted_table(found: Sequence[Entry]) -> Iterator[str]:
    yield "| Repro | Kind | Blame | Cause | Seen on | Trigger |"
    yield "|---|---|---|---|---|---|"
    for each in (each for each in found if each.scripted):
        seen = f"{each.project} {_seen(each)}"
        yield _row(_link(each), each.kind, f"`{each.blame}`", _cause(each), seen, each.scripted)


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _seen(entry: Entry) -> str:
    gone, needs = entry.gone and f"gone in {entry.gone}", entry.needs and f"needs {entry.needs}"
    return "; ".join(filter(None, (entry.seen, gone, needs)))


def _link(entry: Entry) -> str:
    return f"[{entry.name.partition('_')[2]}](../corpus/cases/found/{entry.name}.py)"


def _cause(entry: Entry) -> str:
    known = f" ([known]({entry.known}))" if entry.known else ""
    return entry.cause.replace("|", r"\|") + known


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, metavar="SEED", help="print bugs to audit instead")
    if (seed := parser.parse_args().sample) is None:
        PAGE.write_text(page(entries()), encoding="utf-8")
    else:
        names = sorted(each.name for each in entries() if each.counts)
        print(*random.Random(seed).sample(names, AUDITED), sep="\n")
