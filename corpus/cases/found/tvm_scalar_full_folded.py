"""tvm 0.27.0.post1: full (float scalar) crashes in optimise: TypeError: argument of type 'PrimType' is not iterable

Project: tvm
Kind: bug
Blame: legalize_ops.create._full
Cause: Lowering a 0-dim `full` of infinity treats a type as a string
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self):
        return torch.full((), torch.inf)


def get_inputs():
    return []


if __name__ == "__main__":
    # target: tvm,pipeline=zero
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported)
    mod = relax.get_pipeline("zero")(mod)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
