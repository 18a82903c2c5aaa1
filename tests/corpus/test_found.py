import ast
import runpy
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from corpus.onnx.recognise import model_file
from corpus.regression import named_target
from fuzz import targets

SCRIPT = Path(__file__).parents[2] / "docs" / "list_findings.py"
listing = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def test_the_page_is_what_the_corpus_says():
    expected = listing.page(listing.entries())
    assert listing.PAGE.read_text() == expected, "run python docs/list_findings.py"


def test_the_readme_gives_the_same_counts():
    projects = [each.project for each in listing.entries() if each.counts]
    readme = (SCRIPT.parents[1] / "README.md").read_text()
    assert f"[{len(projects)} distinct bugs]" in readme
    assert f"{projects.count('torch.compile')} of them in `torch.compile`" in readme


def test_a_bug_that_the_generator_was_written_to_meet_is_counted_apart():
    scripted = [each for each in listing.entries() if each.scripted]
    assert "inductor_tensor_constructor_of_size" in [each.name for each in scripted]
    counted = listing.page(listing.entries()).partition("## Scripted")[0]
    for each in scripted:
        name, file = each.scripted.split("`")[1::2]
        assert name in (SCRIPT.parents[1] / file).read_text()
        assert not each.counts and each.name not in counted


def test_no_two_entries_have_one_repro():
    def code(path):
        body = ast.parse(path.read_text()).body[1:]  # without the labels, and the comments
        return named_target(path, ()), *map(ast.dump, body)

    counts = Counter(map(code, listing.FOUND.glob("*.py")))
    assert len(counts) == len(listing.entries())


def test_each_repro_names_a_target_and_stands_alone():
    scripts = list(listing.FOUND.glob("*.py"))
    for path in scripts:
        assert targets.parse(named_target(path, ())).target.name in targets.BUILT_IN or (
            named_target(path, ()).startswith("dynamo:")
        )
        assert "__file__" not in path.read_text(), path
    models = {model.path for model in map(model_file, scripts) if model}
    assert models and models == set(listing.FOUND.glob("*.onnx"))


def test_a_repro_without_its_labels_is_refused(tmp_path):
    (path := tmp_path / "tvm_new.py").write_text('"""A title\n\nProject: tvm\nKind: bug\n"""')
    with pytest.raises(ValueError, match=r"tvm_new\.py"):
        listing.read(path)
