"""A user's own program, which takes an `.onnx` file and its inputs, and writes the outputs."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from corpus.errors import InputError
from corpus.program.dtypes import DTYPES
from corpus.quoting import string
from fuzz.targets import cuda, onnx_export
from fuzz.targets.declaration import read_declaration
from fuzz.targets.target import Option, Options, Recipe, Subject, Target, stage

PREFIX = "command:"
UNSUPPORTED_STATUS = 77  # as for a skipped test in Automake and Meson
_PLACES = ("{model}", "{inputs}", "{outputs}")
_EXAMPLE = f'"{PREFIX}npucc {" ".join(_PLACES)}"'
_SWITCH = ("off", "on")
_OPTIONS = {
    "exporter": onnx_export.EXPORTER,
    "version": Option("the compiler's version"),
    "dtypes": Option("the dtypes that it takes, joined by +"),
    "features": Option("optional features that it takes, joined by +"),
    "exclude_features": Option("features that it does not take, joined by +"),
    "narrows": Option("it computes 64-bit types in 32 bits", _SWITCH, ()),
    "saturates": Option("its integers of under 32 bits saturate", _SWITCH, ()),
    "sums_in_half": Option("it adds up half types in those types", _SWITCH, ()),
    **cuda.OPTION,
}
_RUN = """
def run(*arrays):
    with tempfile.TemporaryDirectory() as folder:
        files = {{"model": "/model.onnx", "inputs": "/inputs.npz", "outputs": "/outputs.npz"}}
        onnx.save({model}, folder + files["model"])
        held = [each.name for each in {model}.graph.initializer]
        names = [each.name for each in {model}.graph.input if each.name not in held]
        np.savez(folder + files["inputs"], **dict(zip(names, arrays)))
        place = lambda found: folder + files[found[1]]
        words = [re.sub("{{(model|inputs|outputs)}}", place, word) for word in command]
        done = subprocess.run(words, input="", capture_output=True, text=True, errors="replace")
        said = (done.stderr.strip() or done.stdout.strip())[-4000:]
        last = said.rpartition("\\n")[2]
        raised = done.returncode and last.startswith("NotImplementedError")
        if done.returncode == {status} or raised:
            raise NotImplementedError(last)
        if done.returncode < 0:
            raise RuntimeError(f"{{signal.strsignal(-done.returncode)}}: {{last}}\\n\\n{{said}}")
        if done.returncode:
            raise RuntimeError(f"exit status {{done.returncode}}, {{last}}\\n\\n{{said}}")
        if not os.path.exists(folder + files["outputs"]):
            raise RuntimeError(f"the command wrote no outputs\\n\\n{{said}}")
        with np.load(folder + files["outputs"]) as saved:
            names = [each.name for each in {model}.graph.output]
            return [saved[name] for name in (names if set(names) <= set(saved) else saved)]"""
_NO_BFLOAT16 = """ends = [*{model}.graph.input, *{model}.graph.output]
if any(each.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for each in ends):
    raise NotImplementedError("bfloat16 inputs and outputs, which an .npz file cannot hold")"""
_MODULES = ("os", "re", "signal", "subprocess", "tempfile", "numpy as np", "onnx")


def split_options(text: str) -> tuple[str, dict[str, str]]:
    """A command may hold commas, so only our own options at its end are taken off."""
    chosen: dict[str, str] = {}
    while found := re.search(rf",\s*({'|'.join(_OPTIONS)})\s*=([^,'\"]*)$", text):
        text, chosen = text[: found.start()], {found[1]: found[2].strip(), **chosen}
    return text, chosen


def _words(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"cannot split the command {line!r} into words: {error}") from None
    for place in _PLACES:
        if not any(place in word for word in words[1:]):
            raise InputError(f"the command has no {place}: write it as in {_EXAMPLE}")
    # A repro runs in another folder. A link stays one, as that to an environment's Python must.
    files = {w: os.path.expanduser(w) for w in words if re.search(r"[./]", w)}
    return [os.path.abspath(files[w]) if os.path.isfile(files.get(w, "")) else w for w in words]


def _require_program(program: str) -> None:
    if shutil.which(program) is None:
        cure = "Make it executable" if Path(program).is_file() else "Check its name and your PATH"
        raise InputError(f"cannot run the target's program {program}. {cure}")


def _reader(words: list[str], subject: Subject, model: str) -> Recipe:
    lines = [
        stage("run"),
        *([_NO_BFLOAT16.format(model=model)] if not subject.printed else []),
        f"command = [{', '.join(map(string, words))}]",
        _RUN.format(model=model, status=UNSUPPORTED_STATUS),
    ]
    return Recipe([f"import {name}" for name in _MODULES], lines)


def _recipe(words: list[str], options: Options, subject: Subject) -> Recipe:
    return onnx_export.read_by(partial(_reader, words, subject), options, subject)


def target(line: str, chosen: Options) -> Target:
    words = _words(line)
    said: dict[str, object] = {"dtypes": [name for name in DTYPES if name != "bfloat16"]}
    for key in chosen.keys() - {"exporter", cuda.DEVICE}:
        value = chosen[key]
        is_switch = _OPTIONS[key].values == _SWITCH
        said[key] = (
            value.lower() == "on" if is_switch else value if key == "version" else value.split("+")
        )
    plain = Target(
        name=PREFIX + " ".join(map(_quoted, words)),
        help="your own program",
        stages=("run",),
        recipe=partial(_recipe, words),
        require=partial(_require_program, words[0]),
        import_own=lambda: None,
        has_releases=False,
    )
    whole = replace(onnx_export.behind_exporter(plain), options=_OPTIONS, vet=cuda.require_gpu)
    return read_declaration({**said, "stages": ["run"]}, "the command").applied_to(whole)


def _quoted(word: str) -> str:
    """As `shlex.split` reads it back, and so that no comma is taken for the start of an option."""
    return (
        word if re.fullmatch(r"[\w@%+=:./{}-]+", word) else "'" + word.replace("'", "'\"'\"'") + "'"
    )
