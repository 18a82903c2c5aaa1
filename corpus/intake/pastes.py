"""Turns code as people paste it into a script: sessions, notebooks, and files of tests."""

from __future__ import annotations

import ast
import json
import re
import textwrap

from corpus.errors import InputError

_PROMPT = re.compile(r"(?:>>>|In \[\d*\]:| *\.\.\.:?)(?: |$)")
_FIRST_PROMPT = re.compile(r"^(>>> |In \[\d*\]: )", re.MULTILINE)
_PYTHON_MAGICS = ("%%time", "%%capture", "%%prun", "%%writefile", "%%python")
_RUNNERS = re.compile(r"\b(unittest\.main|pytest\.main|run_tests)\(")


def parsed(code: str) -> ast.Module | None:
    try:
        return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two for deep nesting
        return None


def unpasted(text: str) -> str:
    """Without its margin, prompts, output and magics, on the same lines. A script stays as is."""
    if parsed(text):
        return text
    code = textwrap.dedent(text.replace("\N{NO-BREAK SPACE}", " "))
    lines = code.split("\n")
    if _FIRST_PROMPT.search(code):
        lines = [line[found.end() :] if (found := _PROMPT.match(line)) else "" for line in lines]
    code = "\n".join(map(_without_magic, lines))
    # A paste often loses the margin of its first line alone.
    first, newline, rest = code.partition("\n")
    ragged = first.lstrip() + newline + textwrap.dedent(rest)
    return ragged if not parsed(code) and parsed(ragged) else code


def _without_magic(line: str) -> str:
    if found := re.match(r"(\s*)%env +(\w+)[= ](.*)", line):
        return f"{found[1]}import os; os.environ[{found[2]!r}] = {found[3].strip()!r}"
    if found := re.match(r"(\s*)%time(?:it)? +(?:-\w *\d* +)*(.*)", line):
        return found[1] + found[2]
    if found := re.match(r"(\s*)(!|%%?)[A-Za-z./]", line):
        return found[1] and f"{found[1]}pass"
    return line


def notebook_code(text: str) -> str:
    """The code cells of a Jupyter notebook, in order."""
    try:
        cells = [
            each["source"] for each in json.loads(text)["cells"] if each["cell_type"] == "code"
        ]
        sources = ["".join(each) for each in cells]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"it is no notebook of format 4 ({error}). Save it again") from None
    kept = (s for s in sources if not s.lstrip().startswith("%%") or s.startswith(_PYTHON_MAGICS))
    return "\n\n".join(filter(None, (unpasted(each).strip("\n") for each in kept))) + "\n"


def with_its_tests_run(source: str) -> str:
    """A file of tests that nothing calls, with lines at its end that do."""
    if (tree := parsed(source)) is None or _RUNNERS.search(source):
        return source
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    tests = [
        each
        for each in tree.body
        if isinstance(each, ast.FunctionDef | ast.ClassDef)
        if (_is_test(each) and each.name not in used) or _is_test_case(each)
    ]
    if not tests:
        return source
    if any(map(_is_test_case, tests)):
        lines = ["import unittest", "unittest.main()"]
    elif None in (calls := [line for each in tests for line in _calls(each)]):
        options = '"-q", "-s", "-x", "-p", "no:cacheprovider"'
        lines = ['if __name__ == "__main__":', "    import pytest"]
        lines.append(f"    raise SystemExit(pytest.main([__file__, {options}]))")
    else:
        lines = list(filter(None, calls))
    return source.rstrip() + "\n\n\n" + "\n".join(lines) + "\n"


def _is_test(node: ast.AST) -> bool:
    if isinstance(node, ast.ClassDef):
        return node.name.startswith("Test") and any(map(_is_test, node.body))
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")


def _is_test_case(node: ast.stmt) -> bool:
    bases = node.bases if isinstance(node, ast.ClassDef) else ()
    return any(ast.unparse(each).endswith("TestCase") for each in bases)


def _calls(test: ast.stmt) -> list[str | None]:
    """The lines that run a test function. None stands for what only pytest can do."""
    if not isinstance(test, ast.FunctionDef):
        return [None]
    loops, given = [], list[str]()
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(ast.Attribute(_, "parametrize"), [ast.Constant(str(names)), values]):
                given += re.findall(r"\w+", names)
                loops.append(f"for {names} in {ast.unparse(values)}:")
            case _ if "pytest" in ast.unparse(decorator):
                return [None]
    needed = {each.arg for each in test.args.args[: -len(test.args.defaults) or None]}
    if needed - set(given) or any("pytest.param" in each for each in loops):
        return [None]
    call = f"{test.name}({', '.join(f'{name}={name}' for name in given)})"
    return ["    " * depth + line for depth, line in enumerate([*loops, call])]
