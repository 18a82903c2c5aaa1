"""tvm 0.27.0.post1: argmax (bfloat16) crashes in build: InternalError: Check failed: (ffi::StructuralEqual()(value->ty, var->ty)) is false:

Project: tvm
Kind: bug
Blame: BF16ComputeLegalize
Cause: Legalising bfloat16 leaves the accumulator of `argmax` with two types
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.argmax()


def get_inputs():
    return [torch.ones(1, dtype=torch.bfloat16)]


if __name__ == "__main__":
    # target: tvm
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.from_dlpack(t.clone(memory_format=torch.contiguous_format)) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
