"""The LLVM module of a plan. Each kernel is `void kernelN(ptr args, i64 start, i64 end)`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from compiler.codegen.function import Function
from compiler.codegen.matmul import TiledProduct
from compiler.codegen.nest import Nest
from compiler.kernels.kernel import Kernel
from compiler.options import Options

_HEAD = "void @kernel(ptr %args, i64 %start, i64 %end)"


@dataclass(frozen=True)
class Module:
    kernels: tuple[str, ...]  # Without their numbers, so that equal kernels have equal text.
    declarations: dict[str, str]  # Of what they call, by name. A routine of ours is defined.

    def numbered(self, numbers: Iterable[int]) -> list[str]:
        return [self.kernels[n].replace("@kernel(", f"@kernel{n}(", 1) for n in numbers]

    @property
    def text(self) -> str:
        functions = self.numbered(range(len(self.kernels)))
        return "\n\n".join([*functions, "\n".join(self.declarations.values())])


def write_module(kernels: Sequence[Kernel], options: Options) -> Module:
    declarations: dict[str, str] = {}
    functions = []
    for kernel in kernels:
        function = Function(declarations)
        nest = Nest(function, kernel, options)
        if kernel.product:
            TiledProduct(nest, kernel.product).write()
        else:
            nest.write()
        functions.append(function.text(_HEAD))
    return Module(tuple(functions), declarations)
