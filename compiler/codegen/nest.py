"""Writes a kernel's loops, and each step in the outermost loop where it can run."""

from collections.abc import Callable, Sequence

from compiler.codegen.addressing import Addressing, Scope, first_lanes
from compiler.codegen.approximations import APPROXIMATED, approximate
from compiler.codegen.arithmetic import REGISTER, Arithmetic
from compiler.codegen.function import Function
from compiler.codegen.vectorize import choose_lanes
from compiler.ir import sizes
from compiler.ir.dtypes import F32, I64
from compiler.ir.primitives import identity_of
from compiler.ir.sizes import Atom
from compiler.kernels.kernel import Kernel, Step
from compiler.options import Options

# The body of a loop: from the scope and the carried values to the next carried values.
Body = Callable[[Scope, list[str]], list[str]]


class Nest:
    def __init__(self, function: Function, kernel: Kernel, options: Options) -> None:
        self.function, self.kernel, self.options = function, kernel, options
        self.memory = Addressing(function, kernel, options.checked)
        self.one = self.memory.one
        # Supplies the `product` step, in a kernel that has one.
        self.read_product: Callable[[Scope], str] | None = None

    def write(self) -> None:
        self._outer_loops(self.kernel.loops, self.memory.root)

    def lanes_for(self, var: Atom, scope: Scope) -> int:
        if scope.lane is not None or not self.options.runs("vectorize"):
            return 1
        return choose_lanes(self.kernel, var, self.options.machine)

    def _outer_loops(self, loops: Sequence[Atom], scope: Scope) -> None:
        steps = self.kernel.steps
        self.run_ready(range(len(steps)), scope)
        if not loops:
            return
        var = loops[0]
        start, end = "0", self.memory.scalar(var.extent, scope)
        if self.kernel.parallel and var == self.kernel.loops[0]:
            start, end = "%start", "%end"
        scans = [i for i, step in enumerate(steps) if step.op == "scan" and len(loops) == 1]
        carried = [self._start_of(steps[i].attr, steps[i], self.one) for i in scans]

        def body(inner: Scope, running: list[str]) -> list[str]:
            for i, so_far in zip(scans, running, strict=True):
                self.run_ready(range(i), inner)
                element = inner.steps[steps[i].args[0]]
                inner.steps[i] = self.one.apply(steps[i].attr, steps[i].dtype, so_far, element)
            self._outer_loops(loops[1:], inner)
            return [inner.steps[i] for i in scans]

        lanes = self.lanes_for(var, scope) if len(loops) == 1 else 1
        self.loop(var, start, end, lanes, scope, body, carried)

    def loop(
        self,
        var: Atom,
        start: str,
        end: str,
        lanes: int,
        scope: Scope,
        body: Body,
        carried: Sequence[tuple[str, str]] = (),
        may_be_empty: bool = False,
    ) -> list[str]:
        """`start` is a multiple of `lanes`, and so is `end` unless it is the variable's extent."""

        def run(first: str, last: str, masked: bool, may_be_empty: bool) -> list[str]:
            with self.function.loop(first, last, lanes, carried, may_be_empty) as loop:
                inner = scope.inside(var, loop.counter)
                if lanes > 1:
                    inner.lane, inner.lanes = var, lanes
                if masked:
                    left = (
                        last
                        if loop.counter == "0"
                        else self.one.apply("sub", I64, last, loop.counter)
                    )
                    inner.mask = first_lanes(Arithmetic(self.function, lanes), left)
                loop.carried = body(inner, loop.carried)
            return loop.carried

        if var.extent % lanes == 0:
            return run(start, end, False, may_be_empty)
        is_short = isinstance(var.extent, int) and var.extent < 4 * lanes
        if is_short or self.options.machine.has_cheap_masks or self.options.opt_level == 0:
            return run(start, end, True, may_be_empty)
        whole = self.one.apply("and", I64, end, str(-lanes))
        values = run(start, whole, False, True)
        carried = [(kind, value) for (kind, _), value in zip(carried, values, strict=True)]
        return run(whole, end, True, True)

    def run_ready(self, wanted: Sequence[int], scope: Scope) -> None:
        """Runs those of the `wanted` steps whose loops are all open."""
        variables, done, open_loops = self.kernel.variables, scope.steps, scope.scalars.keys()
        for number in wanted:
            if number not in done and open_loops >= variables[number]:
                done[number] = self._run(number, scope)

    def _is_vector(self, number: int, scope: Scope) -> bool:
        return scope.lane in self.kernel.variables[number]

    def _operand(self, number: int, a: Arithmetic, scope: Scope) -> str:
        value = scope.steps[number]
        if a.lanes == 1 or self._is_vector(number, scope):
            return value
        return a.splat(value, REGISTER[self.kernel.steps[number].dtype])

    def _run(self, number: int, scope: Scope) -> str:
        step = self.kernel.steps[number]
        op, dtype, memory = step.op, step.dtype, self.memory
        a = Arithmetic(self.function, scope.lanes) if self._is_vector(number, scope) else self.one
        if op == "const":
            return a.const(float(step.attr) if dtype.is_float else int(step.attr), dtype)
        if op == "index":
            return (memory.vector if a.lanes > 1 else memory.scalar)(step.at, scope)
        if op == "load":
            loaded = memory.load(step.attr, step.at, scope)
            return loaded if scope.differs_by_lane(step.at) else a.splat(loaded, REGISTER[dtype])
        if op == "reduce":
            return self._reduce(step, a, scope)
        if op == "product":
            assert self.read_product is not None
            return self.read_product(scope)
        if op == "store":
            value = self._operand(step.args[0], a, scope)
            if step.attr:
                value = a.apply(step.attr, dtype, memory.load(0, step.at, scope), value)
                value = a.cast(value, F32, dtype) if dtype.is_half else value
            memory.store(value, step.at, scope)
            return ""
        args = [self._operand(arg, a, scope) for arg in step.args]
        source = self.kernel.steps[step.args[-1]].dtype
        if op == "bind":
            last = a.splat(memory.scalar(step.attr.extent - 1, scope), "i64")
            clamped = a.apply("max", I64, a.apply("min", I64, args[0], last), a.const(0, I64))
            (scope.vectors if a.lanes > 1 else scope.scalars)[step.attr] = clamped
            return clamped
        if op in ("cast", "bitcast"):
            return (a.cast if op == "cast" else a.bitcast)(args[0], source, dtype)
        if op in APPROXIMATED and dtype is F32:
            return approximate(a, op, args[0])
        return a.apply(op, source, *args)

    def _start_of(self, combine: str, step: Step, a: Arithmetic) -> tuple[str, str]:
        return a.type(step.dtype), a.const(identity_of(combine, step.dtype), step.dtype)

    def _reduce(self, step: Step, outer: Arithmetic, scope: Scope) -> str:
        """Keeps one running result for each lane, of an outer loop or of its own last loop."""
        (combine, variables), (element,), dtype = step.attr, step.args, step.dtype
        own_lanes = self.lanes_for(variables[-1], scope)
        a = Arithmetic(self.function, own_lanes) if own_lanes > 1 else outer
        kind, identity = self._start_of(combine, step, a)
        wanted = range(element + 1)

        def over(loops: Sequence[Atom], here: Scope, so_far: str) -> str:
            self.run_ready(wanted, here)
            if not loops:
                combined = a.apply(combine, dtype, so_far, self._operand(element, a, here))
                if own_lanes > 1 and here.mask:
                    return a.select(dtype, here.mask, combined, so_far)
                return combined
            var = loops[0]
            return self.loop(
                var,
                "0",
                self.memory.scalar(var.extent, here),
                own_lanes if len(loops) == 1 else 1,
                here,
                lambda inner, carried: [over(loops[1:], inner, carried[0])],
                [(kind, so_far)],
                may_be_empty=not sizes.never_negative(var.extent - 1),
            )[0]

        result = over(variables, scope, identity)
        return a.across_lanes(combine, dtype, result) if own_lanes > 1 else result
