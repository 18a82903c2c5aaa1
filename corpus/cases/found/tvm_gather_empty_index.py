"""tvm 0.27.0.post1: gather (empty tensor) crashes in optimise: InternalError: Check failed: indices_dim_i >= 1 (0 vs. 1) :

Project: tvm
Kind: limitation
Blame: topi.gather
Cause: `gather` refuses an empty index
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i):
        return x.gather(0, i)


def get_inputs():
    return [torch.ones(1), torch.zeros(0, dtype=torch.int64)]


if __name__ == "__main__":
    # target: tvm,pipeline=fuse
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported)
    mod = relax.transform.LegalizeOps()(mod)
    mod = relax.transform.AnnotateTIROpPattern()(mod)
    mod = relax.transform.FuseOps()(mod)
    mod = relax.transform.FuseTIR()(mod)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
