"""What pip may pick for an extra must work together."""

import tomllib
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def allows(extra, package, version):
    asked = map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"][extra])
    return all(version in each.specifier for each in asked if each.name == package)


def test_onnxscript_has_the_module_that_torchs_exporter_imports():
    """`onnxscript._framework_apis.torch_2_11` came with 0.6.0."""
    assert allows("onnx", "onnxscript", "0.6.0") and not allows("onnx", "onnxscript", "0.5.7")


def test_executorch_gets_the_torch_that_it_was_built_for():
    (own,) = (each for each in map(Requirement, requires("executorch")) if each.name == "torch")
    major, minor = map(int, next(iter(own.specifier)).version.split(".")[:2])
    assert allows("executorch", "torch", f"{major}.{minor}.0")
    assert not allows("executorch", "torch", f"{major}.{minor + 1}.0")
