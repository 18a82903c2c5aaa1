"""`fuzz reduce`."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from corpus.errors import InputError
from corpus.onnx.recognise import model_file
from corpus.program import Printed
from corpus.program.outline import NODE, read_outline
from fuzz import targets
from fuzz.cli import options as o
from fuzz.cli.browse import print_diagnosis
from fuzz.cli.reduce_all import REPRO_OWNER, reduce_all
from fuzz.cli.watcher import Watcher, grace_for, size_of
from fuzz.findings.details import Conclusion
from fuzz.findings.finding import Finding
from fuzz.findings.ledger import Ledger, exported_files
from fuzz.findings.store import DATA_NAME, DATABASE, MODEL_NAME, PROGRAM, Store, require_outside
from fuzz.host.files import is_free, remove_own, require_free, write_own
from fuzz.host.records import to_data
from fuzz.reports.page import refresh_page
from fuzz.reports.report import Reporter, is_reportable
from fuzz.reports.terminal import counted, say
from fuzz.tasks.requests import Reduce, Reduced, Shrinking


def reduce(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(metavar="FILE|ID [-- ARGS]", show_default=False)],
    target: o.OneTarget = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="OUT.py", help="Default: NAME_repro.py in the current folder."
        ),
    ] = None,
    time: Annotated[
        str | None, Option(metavar="D", help="Keep the best so far after this long.")
    ] = None,
    test: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="Let this shell command judge. It gets a candidate file as its last "
            "argument, or in place of {}, and exits with 0 while the failure is there. For an ONNX "
            "model it gets an .onnx file.",
        ),
    ] = None,
    jobs: o.Jobs = None,
    out: o.Out = o.DEFAULT_OUT,
    as_json: o.Json = False,
    timeout: o.Timeout = None,
    memory: o.Memory = None,
    unconfined: o.Unconfined = False,
    python: o.Python = None,
    inputs: o.Inputs = None,
    dims: o.Dims = None,
    everything: Annotated[
        bool, Option("--all", help="Work around each blocker and go on, with a repro for each.")
    ] = False,
) -> None:
    """Shrink a failure to a repro script, and say what matters and where the fault lies.

    It takes a finding's id, or any file that `fuzz check` takes. Such files are code, and they get
    run. The best result so far is always on disk. Exits with 1 if the input does not fail.
    An .onnx model is reduced as ONNX, and the small .onnx file is written beside the script.
    """
    path = Path(source).expanduser()
    is_id = not path.exists() and re.fullmatch("[0-9a-fA-F]+", source) and (out / DATABASE).exists()
    finding = Store(out).find(source) if is_id else None
    # An unreduced finding gets its repro where the campaign would have put it.
    completes = finding is not None and not finding.reduced and not target and not test
    output = output or _free(Path(f"{path.stem}_repro.py"), [".py"], path, REPRO_OWNER)
    if output.exists() and path.exists() and output.samefile(path):
        raise InputError(f"-o names the input, {path}, which is never changed. Choose another name")
    if output.is_dir():
        raise InputError(f"-o names the folder {output}. Give a file name, such as repro.py")
    require_outside(output, "-o")
    if not everything:
        require_free(output, REPRO_OWNER, "-o")
    target = target or (finding.spec if finding else None)
    spec, given = (
        target and str(o.usable_spec(target, python)),
        o.model_inputs([path], inputs, dims),
    )
    model = model_file(path)
    suffix = ".onnx" if model or (finding and _is_onnx(out, finding)) else ".data"
    if output.suffix.lower() == suffix:
        raise InputError(f"-o names the script, not its {suffix} file. Choose one such as repro.py")
    if model and model.path == path and output.resolve().with_suffix(suffix) == path.resolve():
        raise InputError(f"the small model would take the place of {path}. Give -o another name")
    # A finding's repro reads its data under the name that it has in the campaign.
    beside = output.with_name("repro") if completes else output
    endings = [suffix, *([".onnx", "_onnx.py", "_onnx.onnx"] if suffix == ".data" else [])]
    data_name = _free(beside, endings, model.path if model else path, output.name).name
    if completes and data_name not in (DATA_NAME, MODEL_NAME):
        raise InputError(
            f"{beside}{suffix} belongs to something else, so it is not replaced. Move -o"
        )
    budget = o.duration(time)
    request = Reduce(
        spec,
        replace(o.file_limits(timeout, memory, unconfined), budget=budget, grace=grace_for(budget)),
        data_name,
        None if finding else o.sent_file(path, python, *given, o.script_arguments(ctx)),
        Store(out).program(finding) if finding else b"",
        min(jobs or o.cores(), 16),
        test,
    )
    if everything:
        return reduce_all(request, output, python, as_json)
    progress = _Progress(output, data_name)
    answer = _ask(request, python, progress)
    if isinstance(answer, Shrinking):
        return _print_unfinished(answer, output, as_json)
    if (conclusion := answer.conclusion) is None:
        _print_no_failure(source, answer, as_json)
        raise typer.Exit(1 if answer.outcome.is_judged else 2)
    progress.write(conclusion.repro)
    for name, contents in exported_files(conclusion.details, Path(data_name).stem).items():
        write_own(output.with_name(name), contents, output.name)
        say(f"note: the exported model is reduced too: {output.with_name(name)}", stderr=True)
    if finding and completes:
        finding, _ = Ledger(Store(out)).record(finding, conclusion)
        if is_reportable(finding):
            Reporter().write(Store(out), finding)
        refresh_page(Store(out))
    _print_result(conclusion, answer.lines, progress, _save_others(answer, out), as_json)


def _is_onnx(out: Path, finding: Finding) -> bool:
    outline = read_outline(Store(out).file(finding, PROGRAM))
    return any(node.kind == NODE for node in outline)


def _free(like: Path, endings: list[str], given: Path, owner: str) -> Path:
    """The first of NAME, NAME_2 and so on under which no file of the user's would be replaced."""
    for stem in chain([like.stem], (f"{like.stem}_{number}" for number in count(2))):
        paths = [like.with_name(stem + ending) for ending in endings]
        is_input = given.resolve().with_suffix("") == like.resolve().with_name(stem)
        if all(is_free(each, owner) and not (is_input and each.exists()) for each in paths):
            break
    return paths[0]


class _Progress(Watcher):
    """Writes each better repro."""

    def __init__(self, output: Path, data_name: str) -> None:
        super().__init__()
        self.output, self._data = output, output.with_name(data_name)
        self.state: Shrinking | None = None  # of the repro on disk
        self._wrote_data = False

    def write(self, repro: Printed) -> None:
        if repro.data:
            self._data = self._data.with_suffix(repro.suffix or self._data.suffix)
            write_own(self._data, repro.data, self.output.name)
        write_own(self.output, repro.source, REPRO_OWNER)
        if self._wrote_data and not repro.data:
            remove_own(self._data, self.output.name)
        self._wrote_data = bool(repro.data)

    def on_progress(self, news: Shrinking) -> None:
        self.state = news if news.repro else self.state and replace(self.state, checks=news.checks)
        if news.repro:
            self.write(news.repro)
        super().on_progress(news)


def _ask(request: Reduce, python: str | None, progress: _Progress) -> Any:
    """How far it had come, if it was cut short after a repro had been written."""
    answer = progress.follow(request, python, lambda: progress.state is not None)
    if answer is None and progress.state and progress.state.repro:
        progress.write(progress.state.repro)  # a signal may have come in the middle of that
    return answer or progress.state


def _save_others(answer: Reduced, out: Path) -> list[Finding]:
    if not answer.others:
        return []
    try:
        ledger, spec = Ledger(Store(out, create=True)), targets.parse(answer.spec)
        return ledger.add_all(spec, answer.others, incidental=True)
    except InputError as error:
        say(f"note: other bugs met on the way were not saved: {error}", stderr=True)
        return []


def _print_unfinished(state: Shrinking, output: Path, as_json: bool) -> None:
    if as_json:
        counts = {"ops_before": state.ops_before, "ops_after": state.ops, "checks": state.checks}
        o.print_json({"verdict": state.verdict, **counts, "repro": str(output), "finished": False})
    else:
        say(f"The best so far, {size_of(state)}, is in {output}. Reduce that file to go on.")


def _print_no_failure(source: str, answer: Reduced, as_json: bool) -> None:
    where, cure = "", "Check the command"
    if answer.spec:
        where = f" on {answer.spec}"
        cure = "Name the compiler that it fails on with --target, and any options"
    does = "does not fail" if answer.outcome.is_judged else "could not be judged"
    problem = f"{source} {does}{where} ({answer.outcome}), so there is nothing to reduce"
    say(f"{problem}. {cure}.", stderr=True)
    if as_json:
        counts = {"ops_before": answer.ops, "ops_after": answer.ops, "checks": 1}
        o.print_json({"verdict": answer.outcome.verdict, **counts, "repro": None})


def _print_result(
    found: Conclusion,
    lines: tuple[int, int] | None,
    progress: _Progress,
    others: list[Finding],
    as_json: bool,
) -> None:
    it, details, output = found.identity, found.details, progress.output
    if as_json:
        keys = "ops_before ops_after elements checks finished what_matters where layers reproduced"
        return o.print_json(
            {
                "verdict": it.verdict,
                "title": it.title,
                "confirmed": found.confirmed,
                **{key: to_data(details)[key] for key in keys.split()},
                "reference": details.reference or None,
                "blame": o.blame_json(details.blame),
                "repro": str(output),
                "target": it.spec or None,
                "detail": details.outcome.detail or None,
                "lines_before": lines and lines[0],
                "lines_after": lines and lines[1],
                "notes": progress.notes,
                "other_findings": [each.id for each in others],
            }
        )
    say(f"{it.verdict}: {it.title}", style="bold")
    sizes = f"{counted(details.ops_before, 'op')} -> {details.ops_after}, "
    sizes += counted(details.elements, "input element")
    sizes = "{} lines -> {}".format(*lines) if lines else sizes
    say(f"{sizes}, in {details.checks} checks")
    print_diagnosis(details)
    if not details.finished:
        say(f"Time ran out. Reduce {output} to go on.")
    if not found.confirmed:
        say("warning: the repro did not fail in the same way in a fresh process", style="yellow")
    for other in others:
        say(
            f"Another bug was met on the way, and saved for `fuzz reduce {other.id}`: {other.title}"
        )
    say(f"repro: {output}")
