"""tvm 0.27.0.post1: elu (float16) crashes in import: TypeError: Binary operators must have the same datatype for both operands. However, R.subtract(R.const(1.0, "float32"), lv) ...

Project: tvm
Kind: bug
Blame: Elu
Cause: The ONNX importer builds `Elu` from float32 constants
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.elu(x)


def get_inputs():
    return [torch.ones(1, dtype=torch.float16)]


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
