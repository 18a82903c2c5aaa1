"""tvm 0.27.0.post1: split_with_sizes (empty tensor) crashes in optimise: InternalError: Check failed: idx_node->value > back_node->value (1 vs. 1) : split_indices must be sorted

Project: tvm
Kind: bug
Blame: topi.split
Cause: Two empty pieces of a split fail a check for ascending positions
Seen: 0.27.0.post1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.split_with_sizes((1, 0, 0))[2]


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: tvm,decompose=off,pipeline=zero
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported, run_ep_decomposition=False)
    mod = relax.get_pipeline("zero")(mod)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    compiled(*get_inputs())
