"""tvm 0.27.0.post1: upsample_nearest2d (dynamic size) crashes in import: AttributeError: 'Var' object has no attribute 'value'

Project: tvm
Kind: bug
Blame: Resize
Cause: The ONNX importer reads a symbolic size as if it were a constant
Known: https://github.com/apache/tvm/pull/20406
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.interpolate(x, size=(1, 1))


def get_inputs():
    return [torch.ones(2, 1, 1, 1)]


dynamic_shapes = ({0: torch.export.Dim.DYNAMIC},)


def get_other_inputs():
    return [torch.ones(3, 1, 1, 1)]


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
