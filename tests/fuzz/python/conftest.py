from textwrap import dedent, indent

import pytest

from corpus.python.form import Form, program_of


@pytest.fixture(scope="session")
def python():
    """A program from the lines of its function, and those before and between its calls."""

    def build(body, before="", between=None, seen="v1"):
        call = f"y = f()\nyield y, {seen}"
        returned = ", ".join(n for n in seen.split(", ") if f"{n} = " not in before)
        passed = "".join(f", {n}" for n in ("v1", "v2") if f"{n} = " in before)
        lines = [
            "x = torch.tensor([1.0, -2.0])",
            dedent(before),
            f"@compile\ndef f(x{passed}):",
            indent(f"{dedent(body)}\nreturn x + 1, {returned}", "    "),
            call,
            *([] if between is None else [between, call]),
        ]
        return program_of(Form("def run(compile):\n" + indent("\n".join(lines), "    ")).text())

    return build
