"""The files that the page hands out for a finding. It holds each as a `data:` address."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from fuzz.findings.finding import Finding
from fuzz.findings.store import DATA_NAME, MODEL_NAME, REPRO, Store, numbered
from fuzz.reports.privacy import Scrubber
from fuzz.reports.report import REPORT
from fuzz.targets.triton.repro import STAND_IN

_MOST_BYTES = 1 << 18
_OF_A_REPRO = (REPRO, DATA_NAME, MODEL_NAME)
_EXPORTED = ("repro_onnx.py", "repro_onnx.onnx")


@dataclass(frozen=True)
class Download:
    path: str  # in the campaign's folder
    label: str
    address: str = ""  # none if it is too large to be held
    exact: str = ""  # the address of the file as it is, if the page may not hold all of that

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


def downloads(store: Store, finding: Finding, scrubber: Scrubber) -> Iterator[Download]:
    more = (numbered(n, each.number) for each in finding.details.more_repros for n in _OF_A_REPRO)
    for label in (*_OF_A_REPRO, REPORT, *_EXPORTED, *more):
        if not (file := store.file(finding, label)).is_file():
            continue
        path = file.relative_to(store.folder).as_posix()
        if file.stat().st_size > _MOST_BYTES:
            yield Download(path, label)
            continue
        public = exact = file.read_bytes()
        if file.suffix == ".py":
            public = _public(exact.decode(errors="replace"), finding, scrubber).encode()
        yield Download(path, label, _address(public), "" if public == exact else _address(exact))


def _public(source: str, finding: Finding, scrubber: Scrubber) -> str:
    """The stand-in for a GPU is our own text, whose paths are no machine's."""
    stand_in, mark = STAND_IN.search(source), "STAND_IN_FOR_A_GPU\n"
    clean = scrubber.script(STAND_IN.sub(mark, source, count=1), finding.target)
    return clean.replace(mark, stand_in[0]) if stand_in else clean


def _address(contents: bytes) -> str:
    return f"data:application/octet-stream;base64,{base64.b64encode(contents).decode()}"
