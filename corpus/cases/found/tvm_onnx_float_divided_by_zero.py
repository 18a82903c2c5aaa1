"""tvm 0.27.0.post1: div (float scalar, rounding_mode=floor) crashes in optimise: InternalError: Check failed: fb->value != 0 (0 vs. 0) : Divide by zero

Project: tvm
Kind: bug
Blame: arith::TryConstFold
Cause: Folding refuses a float division by a constant zero
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.div(0.0, rounding_mode="floor")


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: tvm,frontend=onnx,pipeline=zero
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    proto = torch.onnx.export(exported, verbose=False).model_proto
    mod = from_onnx(proto)
    mod = relax.get_pipeline("zero")(mod)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in [out]]

    compiled(*get_inputs())
