import subprocess
import sys
import textwrap

import pytest

from corpus.regression import CASES

SENT = CASES / "sent"
WRONG = """\
import torch

def flips(graph, inputs):
    return lambda *given: [-each for each in graph(*given)]

def f(x):
    return x.sin()
"""
CHECK = (
    "torch.testing.assert_close(torch.compile(f, backend=flips)(torch.ones(2)), f(torch.ones(2)))"
)
FORMS = {
    "indented.py": textwrap.indent(f"{WRONG}\n{CHECK}\n", "    "),
    "session.txt": "".join(
        f"{'...' if line[:1] in ' ' else '>>>'} {line}\n"
        for line in f"{WRONG}\n{CHECK}".split("\n")
    ),
    "test_it.py": f"{WRONG}\ndef test_it():\n    {CHECK}\n",
    "unit.py": f"import unittest\n{WRONG}\nclass T(unittest.TestCase):\n"
    f"    def test_it(self):\n        {CHECK}\n",
    "blocks.md": f"Set up:\n```python\n{WRONG}```\nThen:\n```python\n{CHECK}\n```\n",
    "prints.py": f"{WRONG}\nprint(torch.compile(f, backend=flips)(torch.ones(2)))\n",
}


def verdicts(ran):
    return [each["verdict"] for each in ran.lines]


def test_scripts_whose_bug_lies_outside_the_graph_are_bugs(cli):
    names = "closure_write_from_method_lost grad_skips_hook_after_break view_of_aliased_input"
    files = [SENT / f"failing/dynamo_{name}.py" for name in names.split()]
    files += [SENT / "failing/planted_own_backend_backward.py"]
    files += [SENT / "failing/tvm_onnx_empty_backward_slice.py"]
    found = verdicts(cli("check", *files, "--json"))
    assert [each in ("mismatch", "crash") for each in found] == [True] * len(files)


@pytest.mark.slow
def test_random_numbers_and_a_right_onnx_model_are_no_bugs(cli):
    files = ("inductor_dropout.py", "onnxruntime_reshape_chain_allowzero.py")
    assert verdicts(cli("check", *(SENT / "passing" / n for n in files), "--json")) == ["ok"] * 2


@pytest.mark.slow
def test_a_script_is_taken_in_the_form_that_it_came(cli):
    for name, text in FORMS.items():
        (cli.folder / name).write_text(text)
    assert verdicts(cli("check", *FORMS, "--json")) == ["mismatch"] * len(FORMS)


def test_a_notebook_is_read(cli, misjudged):
    target = f"{misjudged}/targets.py:wrong_tanh"
    assert verdicts(cli("check", misjudged / "notebook.ipynb", "--target", target, "--json")) == [
        "mismatch"
    ]


def test_a_script_that_fails_without_its_compiler_is_invalid(cli):
    (cli.folder / "a.py").write_text(
        f"{WRONG}\ntorch.compile(f, backend='eager')(torch.ones(2))[5]\n"
    )
    assert verdicts(cli("check", "a.py", "--json")) == ["invalid"]


def test_the_source_is_reduced_and_gets_a_check_that_fails(cli):
    noise = "".join(f"unused_{n} = torch.ones({n}).sum()\n" for n in range(20))
    shown = "x = torch.ones(2)\nprint(torch.compile(f, backend=flips, dynamic=False)(x), f(x))\n"
    (cli.folder / "a.py").write_text(f"{WRONG}\n{noise}{shown}")
    result = cli("reduce", "a.py", "--json").json
    text = (cli.folder / result["repro"]).read_text()
    assert "unused" not in text and "dynamic" not in text and "own backend" in result["where"]
    alone = subprocess.run([sys.executable, result["repro"]], cwd=cli.folder, capture_output=True)
    assert result["confirmed"] and b"AssertionError" in alone.stderr
