"""tvm 0.27.0.post1: diagonal (dynamic size) crashes in import: InternalError: Check failed: (data_ty != nullptr) is false: Reshape expects the input data to be a Tensor. However...

Project: tvm
Kind: bug
Blame: Reshape
Cause: The ONNX importer hands a size to `Reshape` as a number, not a tensor
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.diagonal()


def get_inputs():
    return [torch.ones(2, 1)]


dynamic_shapes = ({0: torch.export.Dim.DYNAMIC},)


def get_other_inputs():
    return [torch.ones(3, 1)]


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
