"""The LLVM module of a plan. Each kernel is `void kernelN(ptr args, i64 start, i64 end)`."""

from collections.abc import Sequence

from compiler.codegen.function import Function
from compiler.codegen.matmul import TiledProduct
from compiler.codegen.nest import Nest
from compiler.kernels.kernel import Kernel
from compiler.options import Options


def write_module(kernels: Sequence[Kernel], options: Options) -> str:
    declarations: dict[str, str] = {}
    functions = []
    for number, kernel in enumerate(kernels):
        function = Function(declarations)
        nest = Nest(function, kernel, options)
        if kernel.product:
            TiledProduct(nest, kernel.product).write()
        else:
            nest.write()
        functions.append(function.text(f"void @kernel{number}(ptr %args, i64 %start, i64 %end)"))
    return "\n\n".join([*functions, "\n".join(declarations.values())])
