"""tvm 0.27.0.post1: atan (float16) crashes in build: InternalError: unknown intrinsic ir.Op(tirx.atan)

Project: tvm
Kind: limitation
Blame: CodeGenLLVM
Cause: `atan` has no lowering for float16
Known: https://github.com/apache/tvm/issues/17487
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.atan()


def get_inputs():
    return [torch.ones(1, dtype=torch.float16)]


if __name__ == "__main__":
    # target: tvm,decompose=off
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported, run_ep_decomposition=False)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
