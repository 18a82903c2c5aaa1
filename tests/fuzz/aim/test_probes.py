import ast
import textwrap
from pathlib import Path

import pytest

from corpus.program import edit
from fuzz.aim import clues, probes
from fuzz.aim.records import Collection, Seed
from fuzz.generator.choices import SeededChoices
from fuzz.generator.mutation import mutate
from fuzz.generator.mutation.hints import Hints
from fuzz.generator.settings import Settings
from fuzz.generator.stream import Stream


def probed(source):
    found, hits = [], []
    names = {probes.HIT: hits.append, probes.LOOP: lambda number: None}
    exec(compile(probes.probed(ast.parse(source), found), "probed", "exec"), names)
    return names, found, hits


def test_each_operand_of_a_condition_is_seen_by_itself():
    names, _, hits = probed("def f(a, b, c):\n    return a and b and c")
    counts = []
    for arguments in ((0, 2, 3), (1, 0, 3), (1, 2, 3)):
        hits.clear()
        counts.append((names["f"](*arguments), len(hits)))
    assert counts == [(0, 1), (0, 2), (3, 3)]


def test_a_probed_module_does_what_it_did():
    names, found, hits = probed(Path(textwrap.__file__).read_text())
    text = "Probes  leave\tthe well-known code - as it was. " * 9
    assert names["fill"](text, 17, max_lines=9) == textwrap.fill(text, 17, max_lines=9)
    assert names["fill"].__doc__ == textwrap.fill.__doc__
    assert 30 < len(set(hits)) < len(found)


def test_ops_numbers_and_dtypes_are_read_from_a_condition():
    code = "n.target is aten.sum.dim_IntList and n.args[1] == -3 and t == torch.half"
    hints = clues.hints_in([ast.parse(code)], "torch")
    assert (hints.ops[0], hints.numbers) == ("sum.dim_IntList", (-3,))
    assert [str(each) for each in hints.dtypes] == ["torch.float16"]


def test_the_smallest_passing_program_is_kept_for_a_mark():
    collection, mark = Collection(), (7).to_bytes(8, "little")
    offers = [(1, True), (9, False), (5, False), (6, False), (2, True)]
    taken = [collection.add(Seed(b"", "torch", size, mark, fails)) for size, fails in offers]
    assert (taken, collection.best[7].size) == ([True, True, True, False, False], 5)


@pytest.mark.filterwarnings("ignore")
def test_mutants_run_and_keep_to_the_settings():
    settings = Settings(exclude_ops=("tanh",), max_ops=6)
    stream, changed = Stream(settings), 0
    for index in range(60):
        parent, mate = stream.program(1, index), stream.program(2, index)
        mutant = mutate(parent, SeededChoices(index), settings, Hints(ops=("tanh", "erf")), mate)
        if mutant:
            assert edit.observe(mutant).outputs
            assert len(mutant.ops) <= 6 and "tanh" not in [call.operator for call in mutant.ops]
            changed += repr(mutant) != repr(parent)
    assert changed > 50
