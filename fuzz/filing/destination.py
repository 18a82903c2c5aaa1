"""Which repository reports go to, on which server, and whether it is a project's own."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from corpus.errors import InputError
from fuzz.reports.report import Report

_PUBLIC_API = "https://api.github.com"
_LINK_CHARACTERS = 8000  # longer addresses are refused by many servers
# Trackers that other people read, with the project whose findings belong there.
_UPSTREAM = {
    "pytorch/pytorch": "pytorch",
    "apache/tvm": "tvm",
    "apache/incubator-tvm": "tvm",
    "apache/tvm-ffi": "tvm",
    "microsoft/onnxruntime": "onnxruntime",
    "microsoft/onnxscript": "onnxscript",
    "onnxsim/onnxsim": "onnxsim",
    "daquexian/onnx-simplifier": "onnxsim",
    "inisis/onnxslim": "onnxslim",
    "onnx/optimizer": "onnxoptimizer",
    "onnx/onnx": "onnx",
    "openvinotoolkit/openvino": "openvino",
    "pytorch/executorch": "executorch",
    "iree-org/iree": "iree",
    "iree-org/iree-turbine": "iree",
    "llvm/torch-mlir": "iree",
    "llvm/llvm-project": "llvm",
    "numba/llvmlite": "llvm",
}
# These trackers allow no blank issue: a link that names no form loses its text.
_FORMS = {"tvm": "bug-report.md"}


@dataclass(frozen=True)
class Destination:
    api: str
    repository: str

    def __str__(self) -> str:
        return self.repository

    @property
    def key(self) -> str:
        return f"{self.api}/repos/{self.repository}".lower()

    @property
    def upstream(self) -> str | None:
        """By name alone: the server may be a proxy, and to ask once too often does no harm."""
        return _UPSTREAM.get(self.repository.lower())

    def link(self, report: Report) -> str:
        """The address of the form for a new issue, filled in."""
        server = urlsplit(self.api)
        host = server.netloc if server.path else server.netloc.removeprefix("api.")
        form = {"template": _FORMS[self.upstream]} if self.upstream in _FORMS else {}
        query = urlencode({**form, "title": report.title, "body": report.body})
        return f"{server.scheme}://{host}/{self.repository}/issues/new?{query}"

    def fits_a_link(self, report: Report) -> bool:
        return len(self.link(report)) <= _LINK_CHARACTERS


def parse_destination(text: str) -> Destination:
    found = re.fullmatch(r"github:(\w[\w-]*/(?!\.\.?$)[\w.-]+?)(?:\.git)?/?", text, re.A | re.I)
    if not found:
        raise InputError(f"bad tracker {text!r}: write github:OWNER/REPO")
    return Destination(api_url(), found[1])


def api_url() -> str:
    url = (os.environ.get("GITHUB_API_URL", "").strip() or _PUBLIC_API).rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in parts.netloc or parts.query:
        raise InputError(
            "GITHUB_API_URL is not a plain http or https address. Unset it, or write one such as "
            "https://HOST/api/v3"
        )
    return url
