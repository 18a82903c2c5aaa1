"""tvm 0.27.0.post1: max_pool2d_with_indices crashes in import: AssertionError: Missing outputs during conversion. Expected 2 but Got 1 in MaxPool.

Project: tvm
Kind: limitation
Blame: MaxPool
Cause: The ONNX importer gives no second output for `MaxPool`
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.ops.aten.max_pool2d_with_indices.default(x, (1, 1))
        return a[1]


def get_inputs():
    return [torch.ones(1, 1, 1)]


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
