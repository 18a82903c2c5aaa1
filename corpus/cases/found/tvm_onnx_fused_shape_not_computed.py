"""tvm 0.27.0.post1: repeat_interleave crashes in build: InternalError: Check failed: (slot->value_computed) is false: PrimExpr T.int64(4) * (x_0 * x_1) in function I.GlobalVar("...

Project: tvm
Kind: bug
Blame: VMShapeLower
Cause: After fusion, a size that a kernel needs is never computed
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.repeat_interleave(2)


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: tvm,frontend=onnx,pipeline=bind+fold+cse+matmuls+fuse
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    proto = torch.onnx.export(exported, verbose=False).model_proto
    mod = from_onnx(proto, keep_params_in_input=True)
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
        return [torch.from_dlpack(t) for t in [out]]

    compiled(*get_inputs())
