"""tvm 0.27.0.post1: index_put crashes in import: ValueError: ScatterND op requires the updates tensor to have the shape with constraint: `updates.shape = indices.shape[:-1] + da...

Project: tvm
Kind: limitation
Blame: relax.scatter_nd
Cause: Two run-time sizes are refused unless they can be proved equal
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, mask, y):
        return x.index_put([mask], y)


def get_inputs():
    return [torch.ones(1), torch.ones(1, dtype=torch.bool), torch.ones(1)]


if __name__ == "__main__":
    # target: tvm,frontend=onnx
    import onnx
    import numpy as np
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    converted = torch.onnx.export(exported, optimize=False, verbose=False)
    converted.optimize()
    proto = converted.model_proto
    onnx.checker.check_model(proto, full_check=True)
    mod = from_onnx(proto)
    built = tvm.compile(mod, target="llvm")
    vm = relax.VirtualMachine(built, tvm.cpu())

    def run(*arrays):
        out = vm["main"](*map(tvm.runtime.tensor, arrays))
        outs = out if isinstance(out, tvm.ir.Array) else [out]
        return [t.numpy() if hasattr(t, "numpy") else np.array(t) for t in outs]

    def compiled(*inputs):
        return [torch.tensor(a) for a in run(*[t.numpy() for t in inputs])]

    compiled(*get_inputs())
