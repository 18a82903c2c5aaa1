"""tvm 0.27.0.post1: narrow + maximum (dynamic size) crashes in import: ValueError: Cannot broadcast symbolic dimension T.min(T.int64(2), s77) - T.min(T.int64(1), s77) with non-1...

Project: tvm
Kind: limitation
Blame: compute_broadcast_shape
Cause: The ONNX importer cannot broadcast a sliced dynamic dim
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.maximum(x.narrow(0, 1, 1), y)


def get_inputs():
    return [torch.ones(2), torch.ones(2)]


dynamic_shapes = ({0: torch.export.Dim.DYNAMIC}, None)


def get_other_inputs():
    return [torch.ones(3), torch.ones(2)]


if __name__ == "__main__":
    # target: tvm,frontend=onnx
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()), dynamic_shapes=dynamic_shapes)
    proto = torch.onnx.export(exported, verbose=False).model_proto
    mod = from_onnx(proto)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in [out]]

    compiled(*get_inputs())
    compiled(*get_other_inputs())
