"""The option `device=cuda`, and the settings of Inductor that only a GPU has."""

from __future__ import annotations

from corpus.errors import InputError
from fuzz.host import gpus
from fuzz.targets.switches import INDUCTOR, Setting
from fuzz.targets.target import Option, Options, Subject

DEVICE, CUDA = "device", "cuda"
_OFF_ON, _WITH = ("off", "on"), (DEVICE, CUDA)
OPTION = {DEVICE: Option("where it runs", ("cpu", CUDA), (), gates_ops=True, places=True)}
AUTOTUNE = {
    "autotune": Option(
        "try several kernels and keep the fastest",
        _OFF_ON,
        ("off",) * 7 + ("on",),  # it makes a compile many times as slow
        quick=("off",),
        only_with=_WITH,
    )
}
GRAPHS = {
    "cudagraphs": Option("record and replay", _OFF_ON, ("off", "off", "on"), only_with=_WITH),
}
# Around `compiled`. A CUDA graph is run plainly the first time, and recorded the second.
_REPLAYING = """
def replaying(function):
    def third_call(*inputs):
        tables = [t for m in model.modules() for t in (vars(m), m._parameters, m._buffers)]
        members = [(table, dict(table)) for table in tables]
        tensors = [each for table in tables for each in table.values() if torch.is_tensor(each)]
        memories = [(each.untyped_storage(), each.untyped_storage().clone()) for each in tensors]
        for _ in range(2):
            function(*copy.deepcopy(inputs))
            for table, before in members:
                table.update(before)
            for memory, before in memories:
                memory.copy_(before)
        return function(*inputs)

    return third_call

compiled = replaying(compiled)"""


def require_gpu(options: Options) -> None:
    if options[DEVICE] == CUDA:
        gpus.require_driver()


def vet(options: Options) -> None:
    require_gpu(options)
    named = [key for key in (*AUTOTUNE, *GRAPHS) if options.get(key) == "on"]
    if named and options[DEVICE] != CUDA:
        raise InputError(f"{named[0]}=on is for a GPU: add device=cuda")


def settings(options: Options, subject: Subject) -> list[Setting]:
    found: list[Setting] = [(INDUCTOR, "triton.cudagraphs", True)] * _replays(options, subject)
    if options.get("autotune") == "on":
        found += [(INDUCTOR, "max_autotune", True), (INDUCTOR, "coordinate_descent_tuning", True)]
    return found


def replaying(options: Options, subject: Subject) -> list[str]:
    """A recipe's last lines. They need `copy` and `torch`."""
    return [_REPLAYING] * _replays(options, subject)


def _replays(options: Options, subject: Subject) -> bool:
    # A replay overwrites the last call's outputs by design, and a scenario keeps those.
    return options.get("cudagraphs") == "on" and not subject.case.scenario
