"""tvm 0.27.0.post1: topk (bfloat16) gives 0, expected 1

Project: tvm
Kind: bug
Blame: tvm.contrib.sort.topk
Cause: `topk` orders bfloat16 wrongly
Seen: 0.27.0.post1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.topk(1)[1]


def get_inputs():
    return [torch.tensor([0.0, 1.0], dtype=torch.bfloat16)]


if __name__ == "__main__":
    # target: tvm
    import tvm
    from tvm import relax
    from tvm.relax.frontend.torch import from_exported_program

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    mod = from_exported_program(exported)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.from_dlpack(t.clone(memory_format=torch.contiguous_format)) for t in inputs])
        return [torch.from_dlpack(t) for t in out]

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
