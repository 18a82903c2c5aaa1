"""`fuzz reduce`."""

from __future__ import annotations

import re
import time as clock
from itertools import chain, count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from corpus.errors import InputError
from corpus.onnx.recognise import model_file
from corpus.program.outline import read_outline
from fuzz import targets
from fuzz.cli import options as o
from fuzz.cli.browse import print_diagnosis
from fuzz.findings.finding import Finding
from fuzz.findings.ledger import DATA_NAME, MODEL_NAME, Ledger, exported_files
from fuzz.findings.store import DATABASE, PROGRAM, Store
from fuzz.host.files import is_free, write_atomically
from fuzz.oracle.verdict import Outcome
from fuzz.reports.report import Reporter, is_reportable
from fuzz.reports.terminal import console, plain, say
from fuzz.workers.client import Worker, WorkerLostError
from fuzz.workers.wire import Message

_LINE_SECONDS = 5


def reduce(
    source: Annotated[str, typer.Argument(metavar="FILE|ID", show_default=False)],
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
            help="Let this shell command judge. It gets a candidate case file as its last "
            "argument, or in place of {}, and exits with 0 while the failure is there. For an ONNX "
            "model it gets an .onnx file.",
        ),
    ] = None,
    jobs: o.Jobs = None,
    out: o.Out = o.DEFAULT_OUT,
    as_json: o.Json = False,
    timeout: o.Timeout = None,
    memory: o.Memory = None,
    python: o.Python = None,
    inputs: o.Inputs = None,
    dims: o.Dims = None,
) -> None:
    """Shrink a failure to a repro script, and say what matters and where the fault lies.

    It takes a finding's id, or any file that `fuzz check` takes. Such files are code, and they get
    run. The best result so far is always on disk. Exits with 1 if the input does not fail.
    An .onnx model is reduced as ONNX, and the small .onnx file is written beside the script.
    """
    path = Path(source)
    is_id = not path.exists() and re.fullmatch("[0-9a-fA-F]+", source) and (out / DATABASE).exists()
    finding = Store(out).find(source) if is_id else None
    # An unreduced finding gets its repro where the campaign would have put it.
    completes = finding is not None and not finding.reduced and not target and not test
    output = output or _free(Path(f"{path.stem}_repro.py"), [".py"], path)
    if output.exists() and path.exists() and output.samefile(path):
        raise InputError(f"-o names the input, {path}, which is never changed. Choose another name")
    if output.is_dir():
        raise InputError(f"-o names the folder {output}. Give a file name, such as repro.py")
    target = target or (finding.spec if finding else None)
    data = {
        "spec": target and str(o.usable_spec(target, python)),
        "limits": o.file_limits(timeout, memory),
        "seconds": o.duration(time),
        "jobs": min(jobs or o.cores(), 16),
        "test": test,
    }
    data |= o.model_inputs([path], inputs, dims)
    model = model_file(path)
    suffix = ".onnx" if model or (finding and _is_onnx(out, finding)) else ".data"
    if output.suffix.lower() == suffix:
        raise InputError(f"-o names the script, not its {suffix} file. Choose one such as repro.py")
    # A finding's repro reads its data under the name that it has in the campaign.
    beside = output.with_name("repro") if completes else output
    endings = [suffix, *["_onnx.py", "_onnx.onnx"] * (suffix == ".data")]
    data["data_name"] = _free(beside, endings, model.path if model else path).name
    if completes and data["data_name"] not in (DATA_NAME, MODEL_NAME):
        raise InputError(f"{beside}{suffix} is not opsift's, so it is not replaced. Move -o")
    if finding:
        task = Message("reduce", data, (Store(out).program(finding),))
    else:
        task = o.file_task("reduce", path, python, data)
    progress = _Progress(output, str(data["data_name"]))
    answer = _ask(task, python, progress)
    if answer is None:
        _print_unfinished(progress, as_json)
    elif not answer.blobs:
        _print_no_failure(source, answer.data, as_json)
        raise typer.Exit(1)
    else:
        progress.write(*answer.blobs[1:3])
        stem = Path(str(data["data_name"])).stem
        for name, contents in exported_files(answer.data["details"], stem).items():
            write_atomically(output.with_name(name), contents)
            say(f"note: the exported model is reduced too: {output.with_name(name)}", stderr=True)
        if finding and completes:
            finding, _ = Ledger(Store(out)).record(finding, answer)
            if is_reportable(finding):
                Reporter().write(Store(out), finding)
        _print_result(answer.data, output, _save_others(answer, out), as_json)


def _is_onnx(out: Path, finding: Finding) -> bool:
    outline = read_outline(Store(out).file(finding, PROGRAM))
    return any(node.label.startswith("onnx.") for node in outline)


def _free(like: Path, endings: list[str], given: Path) -> Path:
    """The first of NAME, NAME_2 and so on under which no file of the user's would be replaced."""
    for stem in chain([like.stem], (f"{like.stem}_{number}" for number in count(2))):
        paths = [like.with_name(stem + ending) for ending in endings]
        is_input = given.resolve().with_suffix("") == like.resolve().with_name(stem)
        if all(is_free(each) and not (is_input and each.exists()) for each in paths):
            break
    return paths[0]


class _Progress:
    """Writes each better repro, and shows how far the reduction has come."""

    def __init__(self, output: Path, data_name: str) -> None:
        self.output, self._data = output, output.with_name(data_name)
        self.state: dict[str, Any] = {}
        self.status = console(stderr=True).status("reading the input")
        self._wrote_data, self._said = False, 0.0

    def write(self, source: bytes, data: bytes) -> None:
        if data:
            write_atomically(self._data, data)
        write_atomically(self.output, source)
        if self._wrote_data and not data:
            self._data.unlink(missing_ok=True)
        self._wrote_data = bool(data)

    def __call__(self, message: Message) -> None:
        for note in message.data.get("notes", ()):
            say(f"note: {note}", stderr=True)
        if message.blobs:
            self.write(*message.blobs)
            self.state = message.data
        if "ops" in message.data:
            self.state = {**self.state, "checks": message.data["checks"]}
            line = plain(
                "{ops} ops, {elements} elements after {checks} checks: {doing}".format(
                    **message.data
                )
            )
            self.status.update(line)
            if (
                not self.status.console.is_terminal
                and clock.monotonic() - self._said > _LINE_SECONDS
            ):
                self._said = clock.monotonic()
                say(line, stderr=True)


def _ask(task: Message, python: str | None, progress: _Progress) -> Message | None:
    """None if the reduction was cut short after a repro had been written."""
    try:
        with Worker(python) as worker:
            if progress.status.console.is_terminal:
                progress.status.start()
            return worker.ask(task, progress)
    except (KeyboardInterrupt, WorkerLostError) as error:
        if not progress.state:
            raise
        say(str(error) or "interrupted", stderr=True)
        return None
    finally:
        progress.status.stop()


def _save_others(answer: Message, out: Path) -> list[Finding]:
    others = answer.data.get("others")
    if not others:
        return []
    try:
        ledger, spec = Ledger(Store(out, create=True)), targets.parse(answer.data["checked_spec"])
        return ledger.add_all(spec, others, answer.blobs[-len(others) :], by_the_way=True)
    except InputError as error:
        say(f"note: other bugs met on the way were not saved: {error}", stderr=True)
        return []


def _print_unfinished(progress: _Progress, as_json: bool) -> None:
    state = progress.state
    if as_json:
        counts = {key: state[key] for key in ("verdict", "ops_before", "checks")}
        o.print_json(
            {**counts, "ops_after": state["ops"], "repro": str(progress.output), "finished": False}
        )
    else:
        say(
            f"The best so far, {state['ops']} ops, is in {progress.output}. Reduce that file "
            "to go on."
        )


def _print_no_failure(source: str, data: dict[str, Any], as_json: bool) -> None:
    outcome = Outcome.from_json(data["outcome"])
    where = f" on {data['spec']}" if data["spec"] else ""
    cure = (
        "Name the compiler that it fails on with --target, and any options"
        if where
        else "Check the command"
    )
    say(
        f"{source} does not fail{where} ({outcome}), so there is nothing to reduce. {cure}.",
        stderr=True,
    )
    if as_json:
        counts = {"ops_before": data["ops"], "ops_after": data["ops"], "checks": 1}
        o.print_json({"verdict": outcome.verdict, **counts, "repro": None})


def _print_result(data: dict[str, Any], output: Path, others: list[Finding], as_json: bool) -> None:
    details = data["details"]
    if as_json:
        keys = (
            "ops_before",
            "ops_after",
            "elements",
            "checks",
            "finished",
            "what_matters",
            "where",
            "reproduced",
            "reference",
        )
        o.print_json(
            {
                **{key: data.get(key) for key in ("verdict", "title", "confirmed")},
                **{key: details.get(key) for key in keys},
                "repro": str(output),
                "target": data.get("spec"),
                "detail": details.get("outcome", {}).get("detail"),
                "other_findings": [each.id for each in others],
            }
        )
        return
    say(f"{data['verdict']}: {data['title']}", style="bold")
    say(
        "{ops_before} ops -> {ops_after}, {elements} input elements, in {checks} checks".format(
            **details
        )
    )
    print_diagnosis(details)
    if not details["finished"]:
        say(f"Time ran out. Reduce {output} to go on.")
    if data.get("confirmed") is False:
        say("warning: the repro did not fail in the same way in a fresh process", style="yellow")
    for other in others:
        say(
            f"Another bug was met on the way, and saved for `fuzz reduce {other.id}`: {other.title}"
        )
    say(f"repro: {output}")
