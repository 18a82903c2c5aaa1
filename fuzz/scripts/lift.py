"""Takes one call out of a script as a program, which is quicker to reduce than source."""

from __future__ import annotations

from functools import partial
from typing import Any

from corpus.aten.capture import capture
from corpus.errors import InputError
from corpus.intake.script import lifted
from corpus.intake.sighting import Sighting, sight
from corpus.intake.watch import HandedOver, marked_dims
from corpus.program import codec
from fuzz.oracle.executor import Executor
from fuzz.scripts.recorder import RunOptions
from fuzz.scripts.run import run_script
from fuzz.scripts.script import Script
from fuzz.workers.sandbox import Enter


def program_at(script: Script, event: int, executor: Executor) -> bytes:
    """The stored program of the first call from that event on. Empty if it cannot be captured."""
    result = executor.run_confined(partial(_lift, script, event), script.folder, executor.patience)
    return result if isinstance(result, bytes) else b""


def _lift(script: Script, event: int, enter: Enter) -> bytes:
    calls: list[Sighting] = []

    def on_call(at: int, model: Any, args: Any, kwargs: Any, options: dict[str, Any]) -> None:
        dims = partial(marked_dims, options.get("dynamic"))
        calls.append(sight("compile", model, args, kwargs, dims, dynamic=options.get("dynamic")))
        if at >= event:
            raise HandedOver

    events = run_script(script, RunOptions(True, on_call=on_call), enter).record.events
    if model := next((each.model for each in events[event:] if each.model), b""):
        return model
    try:
        # The first call makes the graph, and one at other sizes makes those dims dynamic.
        own = [each for each in calls if each.model is calls[-1].model]
        case = lifted([own[0], own[-1]], [])
        return codec.dumps(capture(case if len(case.bindings) > 1 else lifted(own[-1:], [])))
    except (InputError, IndexError):
        return b""
