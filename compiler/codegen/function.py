"""The text of one LLVM function. Text is several times cheaper to make than llvmlite's objects."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Loop:
    """`carried` is read in the body, set at its end, and holds the results after the loop."""

    counter: str
    carried: list[str]


class Function:
    def __init__(self, declarations: dict[str, str]) -> None:
        """`declarations` collects the text of the functions that are called, by name."""
        self.declarations = declarations
        self.lines = ["entry:"]
        self.block = "entry"
        self.count = 0

    def fresh(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def emit(self, instruction: str) -> str:
        self.count += 1
        self.lines.append(f"  %v{self.count} = {instruction}")
        return f"%v{self.count}"

    def do(self, instruction: str) -> None:
        self.lines.append("  " + instruction)

    def call(self, result: str, name: str, *args: tuple[str, str]) -> str:
        if name not in self.declarations:
            self.declarations[name] = f"declare {result} @{name}({', '.join(t for t, _ in args)})"
        text = f"call {result} @{name}({', '.join(f'{t} {value}' for t, value in args)})"
        if result == "void":
            self.do(text)
            return ""
        return self.emit(text)

    def start_block(self, label: str) -> None:
        self.block = label
        self.lines.append(label + ":")

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        """What the body computes is not visible after it."""
        self.count += 1
        body, after = f"then{self.count}", f"after{self.count}"
        self.do(f"br i1 {condition}, label %{body}, label %{after}")
        self.start_block(body)
        yield
        self.do(f"br label %{after}")
        self.start_block(after)

    @contextmanager
    def loop(
        self,
        start: str,
        end: str,
        step: int = 1,
        carried: Sequence[tuple[str, str]] = (),
        may_be_empty: bool = False,
    ) -> Iterator[Loop]:
        """`carried` lists the type and first value of what each iteration hands to the next."""
        loop = Loop(start, [first for _, first in carried])
        if start.isdigit() and end.isdigit() and 0 < int(end) - int(start) <= step:
            yield loop
            return
        loop.counter = self.fresh()
        before, body, after = self.block, f"loop{self.count}", f"done{self.count}"
        if may_be_empty:
            entered = self.emit(f"icmp slt i64 {start}, {end}")
            self.do(f"br i1 {entered}, label %{body}, label %{after}")
        else:
            self.do(f"br label %{body}")
        self.start_block(body)
        top = len(self.lines)
        names = [self.fresh() for _ in carried]
        loop.carried = list(names)
        yield loop
        following = self.emit(f"add nsw i64 {loop.counter}, {step}")
        again = self.emit(f"icmp slt i64 {following}, {end}")
        self.do(f"br i1 {again}, label %{body}, label %{after}")
        phis = [
            f"phi {kind} [{first}, %{before}], [{last}, %{self.block}]"
            for (kind, first), last in zip(
                [("i64", start), *carried], [following, *loop.carried], strict=True
            )
        ]
        self.lines[top:top] = [
            f"  {name} = {phi}" for name, phi in zip([loop.counter, *names], phis, strict=True)
        ]
        self.start_block(after)
        if may_be_empty:
            loop.carried = [self.emit(phi) for phi in phis[1:]]

    def text(self, head: str) -> str:
        return "\n".join([f"define {head} nounwind {{", *self.lines, "  ret void", "}"])
