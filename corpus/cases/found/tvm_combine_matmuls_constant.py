"""tvm 0.27.0.post1: ones + flatten + bmm (end_dim) crashes in optimise: TypeError: Cannot treat type `ir.GenericConst` as type `ir.Var`

Project: tvm
Kind: bug
Blame: CombineParallelMatmul
Cause: CombineParallelMatmul takes a constant operand for a variable
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.bmm(torch.ones((1, 1, 1, 1)).flatten(end_dim=1), x)
        return a


def get_inputs():
    return [torch.ones(1, 1, 1)]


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
