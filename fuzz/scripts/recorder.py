"""Writes down each compiled call and each backward pass of a running script."""

from __future__ import annotations

import inspect
import io
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from corpus.aten.tape import Tape
from corpus.device import CPU, random_state, set_random_state
from corpus.errors import InputError
from corpus.intake.watch import HandedOver
from corpus.leaves import tensor_leaves
from corpus.program import Ref
from corpus.tensors import identical, is_plain, unexpanded
from fuzz.oracle.layout import Promises, layouts
from fuzz.oracle.observations import (
    BUFFER,
    GRADIENT,
    INPUT,
    VARIABLE,
    Name,
    Observations,
    is_number,
    outputs,
    printed,
)
from fuzz.oracle.printed import listening
from fuzz.oracle.shake import Shake
from fuzz.oracle.verdict import Outcome
from fuzz.scripts.errors import outcome_of_failure
from fuzz.scripts.state import OVERWRITTEN, comparable, is_overwritten, reachable
from fuzz.workers.sandbox import Enter

MOST_EVENTS, _MOST_BYTES = 100_000, 2 << 30
BACKWARD = "the backward pass"
_SMALL = 4096  # elements. A larger tensor is only kept if the call has changed it
_MOST_PRINTED = 1 << 20
UNCHANGED = "unchanged"


@dataclass
class Event:
    """One call of what a compiler made, one step of a compiler, or one backward pass."""

    what: str
    target: str  # the compiler, as `--target` would name it
    lines: tuple[int, ...]  # of the script, the innermost first
    seen: Observations = field(default_factory=dict)
    changed: set[Name] = field(default_factory=set)  # its results, and the state that it wrote
    overwritten: set[Name] = field(default_factory=set)  # by a CUDA graph, so not to be compared
    # What a script may ask about, but no compiler promises: strides, shared memory.
    habits: dict[str, str] = field(default_factory=dict)
    error: Outcome | None = None
    random_state: bytes = b""  # after it
    drew: bool = False
    model: bytes = b""  # in the twin, the stored program of an ONNX model with its inputs


@dataclass
class Record:
    events: list[Event] = field(default_factory=list)
    printed: str = ""
    failure: Outcome | None = None  # how the script ended, unless it ended well
    failure_lines: tuple[int, ...] = ()
    unchecked: str = ""  # why some of its calls are not among the events
    notes: list[str] = field(default_factory=list)
    compilers: list[str] = field(default_factory=list)  # each that it has used, the latest last
    unreplaced: dict[str, str] = field(default_factory=dict)  # entry points, with their compilers
    raised_by: str = ""  # the compiler from which its failure came
    is_refused: bool = False  # ONNX's reference has found a model or its inputs invalid
    compared: str = ""  # a digest of the numbers that its failing check was about
    is_silent: bool = False  # it has failed without a word
    took_values: bool = False

    def note_use(self, compiler: str) -> None:
        self.compilers[:] = [*(each for each in self.compilers if each != compiler), compiler]


@dataclass(frozen=True)
class RunOptions:
    """What a run does besides being recorded."""

    is_twin: bool
    backend: str = ""  # in place of the script's own
    settings: Mapping[str, Any] = field(default_factory=dict)  # of Inductor, to start with
    other: Sequence[Event] = ()  # an earlier run, whose random numbers this one goes on with
    takes_values: bool = False  # and whose results it gets in place of its own
    mode: Tape | Shake | Promises | None = None  # that the script runs under
    taped: Sequence[Name] = ()  # what a tape is to keep
    since: int = 0  # the event from which the mode holds, and no more results are taken
    last: int | None = None  # the event after which the script is ended
    on_call: Callable[..., None] | None = None
    triton: Mapping[str, str] = field(default_factory=dict)  # options with `codegen=triton`


class Recorder(io.StringIO):
    """It is the script's standard output too, so that it can set apart what a call prints."""

    def __init__(self, script: str, options: RunOptions, enter: Enter) -> None:
        super().__init__()
        self.script, self.options, self._enter = script, options, enter
        self.record = Record(took_values=options.takes_values)
        self.refs: dict[Name, Ref] = {}
        self._live: Observations = {}  # the values of the event at hand, not copied
        self.is_busy, self._bytes, self._said = False, 0, ""
        self.at_the_end = ExitStack()
        self._is_in_a_compiler = False

    def entering(self, compiler: str, name: str, real: Callable[..., Any]) -> Callable[..., Any]:
        """An entry point that runs in the twin too. Only its use is noted."""

        def entry_point(*args: Any, **kwargs: Any) -> Any:
            if self.is_busy or self._is_in_a_compiler:
                return real(*args, **kwargs)
            self.record.note_use(compiler)
            self.record.unreplaced.pop(name, None)  # so that the latest comes last
            self.record.unreplaced[name], self._is_in_a_compiler = compiler, True
            self._enter(f"run 0 {compiler}")
            try:
                return real(*args, **kwargs)
            finally:
                self._is_in_a_compiler = False

        return entry_point

    def write(self, text: str) -> int:
        if self.is_busy:
            self._said += text[: _MOST_PRINTED - len(self._said)]
        return len(text) if self.is_busy or self.tell() > _MOST_PRINTED else super().write(text)

    def fileno(self) -> int:
        return 1

    def frames(self) -> Iterator[FrameType]:
        frame = inspect.currentframe()
        while frame:
            if frame.f_code.co_filename == self.script:
                yield frame
            frame = frame.f_back

    def call(
        self,
        what: str,
        target: str,
        run: Callable[[], Any],
        roots: Callable[[], list[tuple[str, Any]]] = list,
        shown: Callable[[Any], Any] = lambda result: result,
    ) -> Any:
        """Run one event. `roots` lead to what it may change. `shown` gives its outputs."""
        if self.is_busy:
            return run()
        events, options = self.record.events, self.options
        if torch._C._are_functorch_transforms_active():
            self.record.unchecked = "a compiled function is called under a torch.func transform"
        elif torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            # No kernel runs now, and to wait for the GPU or copy from it would spoil the capture.
            self.record.unchecked = "a compiled function is called while a CUDA graph is captured"
        elif len(events) >= MOST_EVENTS or self._bytes > _MOST_BYTES:
            self.record.unchecked = f"only its first {len(events)} calls were compared, the limit"
        else:
            if options.mode and len(events) == options.since > 0:
                self.at_the_end.enter_context(options.mode)
            self.record.note_use(target)
            events.append(event := Event(what, target, tuple(f.f_lineno for f in self.frames())))
            self._enter(f"{'eager' if options.is_twin else 'run'} {len(events)} {target}"[:60])
            return self._recorded(event, run, roots, shown)
        with self._busy():
            return run()

    @contextmanager
    def _busy(self) -> Iterator[None]:
        self.is_busy, self._said = True, ""
        mode, is_redirected = self.options.mode, sys.stdout is not self
        with listening() if is_redirected else nullcontext() as elsewhere:
            try:
                with mode.within() if mode else nullcontext():
                    yield
            finally:
                self.is_busy = False
                self._said = elsewhere.text if elsewhere else self._said

    def _recorded(
        self,
        event: Event,
        run: Callable[[], Any],
        roots: Callable[[], list[tuple[str, Any]]],
        shown: Callable[[Any], Any],
    ) -> Any:
        at, result = len(self.record.events) - 1, None
        with _unseen():
            before = {name: _mark(value) for name, value in self._state(roots, at).items()}
            drawn = random_state()
        try:
            with self._busy():
                result = run()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()  # or a later call would get the blame for its kernels
            return result
        except (InputError, HandedOver):
            raise
        except BaseException as error:
            event.error = outcome_of_failure(error, event.target, event.what)
            raise
        finally:
            with _unseen():
                given = outputs(shown(result)) if event.error is None else {}
                state = self._state(roots, at) if event.error is None else {}
                event.habits = _habits(result, roots())
                self._keep(event, {n._replace(call=at): v for n, v in given.items()}, state, before)
                self._keep_the_manner(event, at)
                event.random_state = random_state()
                event.drew = drawn != event.random_state
                self._bytes += len(drawn) + len(self._said)
                self._follow(at, event)
            if at == self.options.last:
                raise HandedOver

    def _state(self, roots: Callable[[], list[tuple[str, Any]]], at: int) -> Observations:
        state, is_backward = {}, self.record.events[at].what == BACKWARD
        for path, value in reachable(roots(), self.script):
            is_tensor, is_argument = torch.is_tensor(value), path.startswith(INPUT)
            place = INPUT if is_argument else BUFFER if is_tensor and "." in path else VARIABLE
            if is_tensor and value.requires_grad and (value.is_leaf or value.retains_grad):
                state[Name(GRADIENT, path, at)] = comparable(value.grad)
            if not is_backward:
                state[Name(place, path, at)] = comparable(value)
        return state

    def _keep(
        self, event: Event, results: Observations, state: Observations, before: Observations
    ) -> None:
        written = {n for n, v in state.items() if n not in before or not _same(before[n], _mark(v))}
        event.changed = (
            results.keys() | written | (before.keys() - state.keys() if state else set())
        )
        self._live = {name: comparable(value) for name, value in results.items()} | state
        event.overwritten = {name for name, value in self._live.items() if value is OVERWRITTEN}
        for name, value in self._live.items():
            if torch.is_tensor(value):
                is_kept = name in event.changed or value.numel() <= _SMALL
                self._bytes += value.nbytes * is_kept
                event.seen[name] = value.to(CPU, copy=True) if is_kept else UNCHANGED
            else:
                event.seen[name] = value

    def _keep_the_manner(self, event: Event, at: int) -> None:
        held = {n: each for n, each in self._live.items() if n.place != GRADIENT}
        manner = layouts(held, self.options.mode) | printed(self._said, at)
        event.seen |= manner
        event.changed |= manner.keys()

    def _follow(self, at: int, event: Event) -> None:
        options = self.options
        for name in (each for each in options.taped if each.call == at):
            if torch.is_tensor(value := self._live.get(name)) or is_number(value):
                self.refs[name] = options.mode.keep(value)  # type: ignore[union-attr,arg-type]
        if at < len(options.other) and (other := options.other[at]).what == event.what:
            if other.random_state:
                set_random_state(other.random_state)
            takes = options.takes_values and (not options.mode or at < options.since)
            for name in event.changed if takes else ():
                own, theirs = self._live.get(name), other.seen.get(name)
                if torch.is_tensor(own) and torch.is_tensor(theirs) and own.shape == theirs.shape:
                    with torch.inference_mode(own.is_inference()):
                        own.data[unexpanded(own)].copy_(theirs[unexpanded(own)])
        self._live = {}


@contextmanager
def _unseen() -> Iterator[None]:
    """Out of sight of the tape, and of any mode of the script's own."""
    with _disable_current_modes(), torch._C.DisableTorchFunction(), torch.no_grad():
        yield


def _mark(value: Any) -> Any:
    """Enough of a value to tell later whether it has changed."""
    if not torch.is_tensor(value):
        return value
    if value.numel() <= _SMALL:
        return value.to(CPU, copy=True)
    flat = value.cpu().reshape(-1).contiguous().view(torch.uint8)
    return tuple(value.shape), value.dtype, zlib.crc32(flat.numpy().data)


def _same(left: Any, right: Any) -> bool:
    if torch.is_tensor(left) and torch.is_tensor(right):
        return identical(left, right)
    return type(left) is type(right) and repr(left) == repr(right)


def _has_memory(value: Any) -> bool:
    return type(value) is torch.Tensor and is_plain(value) and not is_overwritten(value)


def _habits(result: Any, roots: list[tuple[str, Any]]) -> dict[str, str]:
    habits = (
        {"the result's type": type(result).__name__} if isinstance(result, tuple | list) else {}
    )
    memories = {
        each.untyped_storage()._cdata: path for path, each in reversed(roots) if _has_memory(each)
    }
    for at, tensor in enumerate(tensor_leaves(result)):
        name = f"output {at}"
        habits[f"the type of {name}"] = type(tensor).__name__
        habits[f"requires_grad of {name}"] = str(tensor.requires_grad)
        if _has_memory(tensor):
            owner = memories.setdefault(tensor.untyped_storage()._cdata, name)
            habits[f"the memory of {name}"] = "its own" if owner == name else f"that of {owner}"
            habits[f"the strides of {name}"] = str(tensor.stride())
    return habits
