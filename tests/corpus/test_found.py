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


def test_no_cause_has_two_repros():
    counts = Counter((each.project, each.blame, each.cause) for each in listing.entries())
    assert [key for key, count in counts.items() if count > 1] == []


def test_each_repro_names_a_target_and_stands_alone():
    for path in listing.FOUND.glob("*.py"):
        assert targets.parse(named_target(path, ())).target.is_built_in
        assert "__file__" not in path.read_text(), path
        assert (model := model_file(path)) is None or model.path.exists()


def test_a_repro_without_its_labels_is_refused(tmp_path):
    (path := tmp_path / "tvm_new.py").write_text('"""A title\n\nProject: tvm\nKind: bug\n"""')
    with pytest.raises(ValueError, match=r"tvm_new\.py"):
        listing.read(path)
