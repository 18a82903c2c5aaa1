"""tvm 0.27.0.post1: neg (uint8) crashes in optimise: InternalError: Check failed: (value >= 0) is false: cannot make uint from negative value -1

Project: tvm
Kind: bug
Blame: tvm::neg
Cause: Negation multiplies by -1, which an unsigned type cannot hold
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return -x


def get_inputs():
    return [torch.ones(1, dtype=torch.uint8)]


if __name__ == "__main__":
    # target: tvm,pipeline=bind+fold+cse+matmuls+fuse
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported, keep_params_as_input=True)
    mod, weights = relax.frontend.detach_params(mod)
    named = zip(list(mod["main"].params)[::-1], weights.get("main", [])[::-1])
    mod = relax.transform.BindParams("main", dict(named))(mod)
    mod = relax.transform.FoldConstant()(mod)
    mod = relax.transform.EliminateCommonSubexpr()(mod)
    mod = relax.transform.CombineParallelMatmul()(mod)
    mod = relax.transform.LegalizeOps()(mod)
    mod = relax.transform.AnnotateTIROpPattern()(mod)
    mod = relax.transform.FuseOps()(mod)
    mod = relax.transform.FuseTIR()(mod)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
