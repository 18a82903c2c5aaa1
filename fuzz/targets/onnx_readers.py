"""The targets that read ONNX: how a repro hands each a model, and where a fault in each may lie."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from corpus.errors import InputError
from fuzz.targets import Spec, llvm, tvm, tvm_remote
from fuzz.targets.target import Options, Script, Suspect

ORT_IMPORTS = (
    "import os",
    'os.environ["ORT_DISABLE_TELEMETRY"] = "1"',
    "import onnxruntime as ort",
)
ORT_UNOPTIMISED = (
    "settings = ort.SessionOptions()",
    "settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL",
)


def _tvm(options: Options, bfloat16: bool) -> Script:
    imports = [
        "import tvm",
        "from tvm import relax",
        "from tvm.relax.frontend.onnx import from_onnx",
    ]
    flag = ", keep_params_in_input=True" * ("bind" in options["pipeline"].split("+"))
    body = [f"mod = from_onnx(model{flag})", *tvm.pass_lines(options)]
    if server := options.get("rpc"):
        body += [
            'library = tempfile.mkdtemp() + "/model.so"',
            'tvm.compile(mod, target="llvm").export_library(library)',
            f"remote = tvm.rpc.connect{tvm_remote.address(server)!r}",
            "remote.upload(library)",
            'vm = relax.VirtualMachine(remote.load_module("model.so"), remote.cpu())',
            "",
            "def compiled(feed):",
            "    copies = [tvm.runtime.tensor(a, remote.cpu()) for a in feed.values()]",
            '    vm.set_input("main", *copies)',
            '    vm.invoke_stateful("main")',
            '    out = vm.get_outputs("main")',
        ]
        imports = ["import tempfile", *imports, "import tvm.rpc"]
    else:
        body += [
            'vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())',
            "",
            "def compiled(feed):",
            '    out = vm["main"](*map(tvm.runtime.tensor, feed.values()))',
        ]
    body += [
        "    outs = out if len(model.graph.output) > 1 else [out]",
        '    return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]',
    ]
    return Script(imports, body)


def _onnxruntime(options: Options, bfloat16: bool) -> Script:
    plain = options["optimise"] != "all"
    body = [
        *(ORT_UNOPTIMISED if plain else ()),
        f"session = ort.InferenceSession(model.SerializeToString(){', settings' * plain})",
        "",
        "def compiled(feed):",
        "    return session.run(None, feed)",
    ]
    return Script(ORT_IMPORTS, body)


def _llvm(options: Options, bfloat16: bool) -> Script:
    """The built-in compiler's functions take torch's tensors, so this script alone imports it."""
    keywords = "".join(f", {key}={value!r}" for key, value in llvm.settings(options).items())
    tensors, array = "[torch.tensor(a) for a in {}.values()]", "t.numpy()"
    body = []
    if bfloat16:  # which torch and NumPy only share as bits
        tensors, array = "[*map(to_torch, {}.values())]", "to_numpy(t)"
        body = [
            "def to_torch(a):",
            '    if a.dtype.name != "bfloat16":',
            "        return torch.tensor(a)",
            "    return torch.tensor(a.view(np.int16)).view(torch.bfloat16)",
            "",
            "def to_numpy(t):",
            "    odd = t.dtype == torch.bfloat16",
            '    return t.view(torch.int16).numpy().view("bfloat16") if odd else t.numpy()',
            "",
        ]
    body += [
        f"native = compiler.compile(model, {tensors.format('inputs')}{keywords})",
        "",
        "def compiled(feed):",
        f"    return [{array} for t in native(*{tensors.format('feed')})]",
    ]
    return Script(["import torch", "import compiler"], body)


# Each script turns `model` and `inputs` into `compiled`, from a feed to a list of arrays.
_SCRIPTS: dict[str, Callable[[Options, bool], Script]] = {
    "tvm": _tvm,
    "onnxruntime": _onnxruntime,
    "llvm": _llvm,
}


def reading_onnx(spec: Spec) -> Spec:
    """The target, set to take a model through its ONNX importer."""
    if spec.target.name not in _SCRIPTS:
        raise InputError(
            f"target {spec.target.name} does not read ONNX models. Use {', '.join(_SCRIPTS)}"
        )
    if "frontend" not in spec.target.options:
        return spec
    return replace(spec, chosen={**spec.chosen, "frontend": "onnx"})


def goes_through_onnx(spec: Spec) -> bool:
    """Whether the target exports a PyTorch program to ONNX before it compiles."""
    return spec.target.name in _SCRIPTS and reading_onnx(spec).options == spec.options


def script(spec: Spec, *, bfloat16: bool) -> Script:
    """`bfloat16` is whether an input or an output has that dtype."""
    return _SCRIPTS[spec.target.name](reading_onnx(spec).options, bfloat16)


def suspects(spec: Spec) -> list[Suspect]:
    """The target's own, without PyTorch's exporters, which had no part in this model."""
    if spec.target.name == "onnxruntime":
        return [
            Suspect("onnxruntime,optimise=none", "a kernel: no optimiser is needed"),
            Suspect("onnxruntime,optimise=all", "ONNX Runtime's graph optimiser"),
        ]
    return [each for each in spec.target.suspects(reading_onnx(spec).options) if not each.project]
