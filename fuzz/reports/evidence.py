"""Everything that is told about one finding, as plain text that is fit to leave the machine."""

from __future__ import annotations

import base64
import hashlib
import lzma
import re
from dataclasses import dataclass, field

from corpus.errors import InputError
from fuzz.findings.details import Details
from fuzz.findings.finding import Finding
from fuzz.findings.priority import priority
from fuzz.findings.store import DATA_NAME, MODEL_NAME, REPRO, Store, numbered
from fuzz.oracle.verdict import HALF_SUMS, Outcome
from fuzz.reports.opinions import opinions
from fuzz.reports.privacy import Scrubber
from fuzz.reports.terminal import short_target
from fuzz.targets import cuda, triton
from fuzz.targets.triton.repro import STAND_IN

MARKER_START = "<!-- opsift:"
_SAYS = {
    "ok": "gets it right",
    "mismatch": "also differs from eager",
    "crash": "crashes on it",
    "timeout": "gave no answer in time",
    "unsupported": "does not support it",
}
_LOG_LINES, _LINE_CHARACTERS, _UNCUT_CHARACTERS = 30, 600, 2900
_MOST_DATA_BYTES = 1 << 20
_GIVES_INDICES = re.compile(
    r"(arg|cum)?(max|min|sort)|topk|kthvalue|(nan)?median|mode|.*max_pool.*"
)
_GIVEN = ("output", "printed")


@dataclass(frozen=True)
class Evidence:
    """A template's variables. docs/reports.md describes them."""

    id: str
    title: str
    target: str
    spec: str
    project: str
    verdict: str
    stage: str
    expected: str
    actual: str
    errors: dict[str, str]  # against float64: "eager" and "target"
    rounding: str
    what_matters: list[str]
    where: str
    reproduced: str
    opinions: dict[str, str]
    script: str
    data: str  # the script's data file, as xz in base64
    attachments: list[str]  # what the script needs and the text cannot hold
    log: str
    python: str
    packages: dict[str, str]
    os: str
    architecture: str
    cpu: str
    reference: str = "eager PyTorch"  # what gave the expected results
    data_name: str = DATA_NAME
    onnx_script: str = ""  # a PyTorch finding's exported model, reduced further
    onnx_reference: str = ""
    collect_env: str = ""  # what PyTorch's script of that name printed
    default_tolerances: bool = False  # the script compares as PyTorch asks fuzzers to
    compares_indices: bool = False  # such as those of a maximum, which rounding can change
    seen_on: str = ""  # for a GPU's code: whether a GPU has run it
    stand_in: str = ""  # the function that the script calls where there is no GPU
    blame: str = ""  # the function, its file and the line
    blame_evidence: str = ""
    priority: int = 0
    more_repros: list[dict[str, str]] = field(default_factory=list)  # each a "title" and a "file"


def fingerprint(finding: Finding) -> str:
    """Names the bug alike on every machine, so without the folder of a user's own target."""
    whose = finding.project if finding.details.cause.upstream else short_target(finding.target)
    return _hashed(whose, finding.key)


def fingerprints(finding: Finding) -> list[str]:
    """With the one that it would have had before findings were grouped by their blame."""
    key = finding.details.plain_key
    earlier = [_hashed(short_target(finding.target), key)] if key else []
    return list(dict.fromkeys([fingerprint(finding), *earlier]))


def _hashed(whose: str, key: str) -> str:
    return hashlib.sha256(f"{whose}\n{key}".encode(errors="replace")).hexdigest()[:20]


def marker(name: str) -> str:
    return f"{MARKER_START}1:{name} -->"


def gather(store: Store, finding: Finding, scrubber: Scrubber) -> Evidence:
    def clean(text: object) -> str:
        return " ".join(clean_lines(text).split())

    def clean_lines(text: object) -> str:
        text = str(text).replace(finding.target, short_target(finding.target))
        return _unmarked(scrubber.text(text))

    details, outcome, target = finding.details, finding.details.outcome, clean(finding.target)
    environment, exported = details.environment, details.onnx
    reference = details.reference or Evidence.reference
    data_name = MODEL_NAME if details.reference else DATA_NAME
    try:
        repro = store.repro(finding)
        source = repro.read_text("utf-8", "replace") if repro else ""
        data, attachments = _data(store, finding, source, data_name)
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename}: {error.strerror}. Check the disk"
        ) from None
    expected, actual = _expected_and_actual(outcome, reference)
    stand_in = STAND_IN.search(source)
    return Evidence(
        id=finding.id,
        title=clean(finding.title),
        target=target,
        spec=clean(finding.spec),
        project=finding.project,
        verdict=finding.verdict,
        stage=clean(outcome.stage),
        expected=clean(expected),
        actual=clean(actual),
        errors=_errors(outcome),
        rounding=_rounding(outcome),
        what_matters=[clean(each) for each in details.what_matters],
        where=clean(details.where or f"the {outcome.stage} stage"),
        reproduced=_reproduced(finding),
        opinions={
            _name(each.compiler, each.version): _SAYS[each.verdict].replace(
                "eager", "the reference" if details.reference else "eager"
            )
            for each in opinions(store, finding)
            if each.verdict in _SAYS
        },
        script=_unmarked(scrubber.script(STAND_IN.sub("", source), finding.target)),
        stand_in=stand_in[0].strip() if stand_in else "",
        seen_on=_seen_on(finding.spec),
        data=data,
        attachments=attachments,
        log=_end_of(clean_lines(_log(outcome, details))),
        python=environment.python,
        packages={k: clean(v) for k, v in environment.packages.items() if v},
        os=clean(environment.os),
        architecture=environment.architecture,
        cpu=clean(environment.cpu),
        reference=clean(reference),
        data_name=data_name,
        onnx_script=_unmarked(scrubber.script(exported.script if exported else "", finding.target)),
        onnx_reference=clean(exported.reference if exported else ""),
        collect_env=clean_lines(environment.collect_env),
        default_tolerances=details.default_tolerances,
        compares_indices=_compares_indices(details),
        blame=clean(scrubber.blame(details.blame) if details.blame else ""),
        blame_evidence=clean(details.blame.evidence if details.blame else ""),
        priority=priority(finding),
        more_repros=[
            {"title": clean(each.title), "file": numbered(REPRO, each.number)}
            for each in details.more_repros
        ],
    )


def _compares_indices(details: Details) -> bool:
    found = details.outcome.difference
    is_integer = found and found.kind == "values" and found.expected.lstrip("-").isdigit()
    ops = (op for trigger in details.triggers[:1] for op, _ in trigger)
    return bool(is_integer) and any(map(_GIVES_INDICES.fullmatch, ops))


def _seen_on(spec: str) -> str:
    options = spec.split(",")
    if f"{triton.CODEGEN}={triton.TRITON}" in options:
        return (
            "a machine with no GPU. Inductor wrote its kernels for an H100, Triton compiled them, "
            "and Triton's interpreter ran them. It has not been run on a GPU"
        )
    return "a GPU" if f"{cuda.DEVICE}={cuda.CUDA}" in options else ""


def _unmarked(text: str) -> str:
    """A message that quotes a marker must not make its issue pass for another bug's."""
    return text.replace(MARKER_START, "<!-- opsift :")


def _name(compiler: str, version: str) -> str:
    if compiler == "llvm":
        return "opsift's own compiler"
    return f"{compiler} (torch {version})" if compiler == "inductor" else f"{compiler} {version}"


def _expected_and_actual(outcome: Outcome, reference: str) -> tuple[str, str]:
    found = outcome.difference
    if found is None:
        verb = "hangs" if outcome.verdict == "timeout" else "fails"
        return (
            f"The program compiles and runs, as it runs in {reference}.",
            f"It {verb} in the {outcome.stage} stage: {outcome.detail}",
        )
    place = found.subject + (", which is written in place," if found.place not in _GIVEN else "")
    when = "On the second call, with other sizes, " if found.binding else ""
    when = "On a later call, with other values, " if outcome.values else when
    if found.kind == "count":
        claim, place = "has {} outputs", "the program"
    elif found.kind != "values":
        claim = f"has {found.aspect} {{}}"
    else:
        claim = f"is {{}} at index {list(found.position)}" if found.position else "is {}"
    start = when + place if when else place[0].upper() + place[1:]
    share = (
        f" {found.wrong} of {found.total} elements are wrong."
        if found.wrong and found.total > 1
        else ""
    )
    return (
        f"{start} {claim.format(found.expected)}, as in {reference}.",
        f"{start} {claim.format(found.actual)}.{share}",
    )


def _errors(outcome: Outcome) -> dict[str, str]:
    found = outcome.difference
    if found is None or found.eager_error is None or found.target_error is None:
        return {}
    return {"eager": f"{found.eager_error:.3g}", "target": f"{found.target_error:.3g}"}


def _rounding(outcome: Outcome) -> str:
    found = outcome.difference
    if found is None or found.kind != "values":
        return ""
    if found.statistic:
        why = (
            " Only summing in half precision explains it." if outcome.signature == HALF_SUMS else ""
        )
        return f"Its RMS error against float64 is {found.excess:.3g} times eager's.{why}"
    if found.excess is not None:
        return f"The difference is {found.excess:.3g} times what rounding can explain."
    if {found.expected, found.actual} & {"nan", "inf", "-inf"}:
        return "One value is not finite, and the run in float64 does not allow the compiler's."
    return "This result is exact, so rounding plays no part."


def _reproduced(finding: Finding) -> str:
    if not finding.reduced:
        return "Not reduced or run again yet."
    failed, tried = finding.details.reproduced
    fresh = "the last of them" if finding.confirmed else "but not"
    return f"It failed in {failed} of {tried} runs, {fresh} as a script in a fresh process."


def _log(outcome: Outcome, details: Details) -> str:
    """What the script printed is what a maintainer will see. Warnings before it are noise."""
    output = details.repro_output
    start = output.find("Traceback (most recent call last)")
    if start >= 0:
        return str(output[start:])
    log = output if output.strip() else outcome.log
    # Of a long log only the end was kept, so it may start in a path, or in quoted source.
    return re.sub(r"\A.*\n(?: {4}.*\n)*(?=.)", "", log) if len(log) > _UNCUT_CHARACTERS else log


def _end_of(log: str) -> str:
    lines = [line.rstrip() for line in log.split("\n") if line.strip(" ^~") or not line]
    lines = "\n".join(lines).strip("\n").split("\n")
    kept = [shortened(line, _LINE_CHARACTERS) for line in lines[-_LOG_LINES:]]
    return "\n".join((["..."] if len(lines) > _LOG_LINES else []) + kept)


def shortened(text: str, most: int) -> str:
    """With the middle left out, since an error often ends with its point."""
    half = (most - 5) // 2
    return text if len(text) <= most else f"{text[:half]} ... {text[-half:]}"


def _data(store: Store, finding: Finding, source: str, name: str) -> tuple[str, list[str]]:
    path = store.file(finding, name)
    if f'"{name}"' not in source or not path.is_file():
        return "", []
    if path.stat().st_size > _MOST_DATA_BYTES:
        return "", [name]
    packed = base64.b64encode(lzma.compress(path.read_bytes(), preset=1)).decode()
    return "\n".join(packed[at : at + 100] for at in range(0, len(packed), 100)), []
