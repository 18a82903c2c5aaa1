"""tvm 0.27.0.post1: amin (bool) crashes in build: InternalError: Cannot decide max_value for typeT.bool

Project: tvm
Kind: bug
Blame: tvm::max_value
Cause: `ReduceMin` has no starting value for bools
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, mask):
        return mask.amin(0)


def get_inputs():
    return [torch.ones(1, dtype=torch.bool)]


if __name__ == "__main__":
    # target: tvm,frontend=onnx
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    proto = torch.onnx.export(exported, verbose=False).model_proto
    mod = from_onnx(proto)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in [out]]

    compiled(*get_inputs())
