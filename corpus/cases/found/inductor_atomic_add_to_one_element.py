"""inductor 2.13.0+cpu: index_select (gradient) crashes in run: AssertionError:

Project: torch.compile
Kind: bug
Blame: CppVecKernel.store
Cause: With several threads, a vector `atomic_add` into one element fails an assertion
Seen: 2.13.0
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i):
        return x.index_select(0, i)


def get_inputs():
    return [torch.ones(1).requires_grad_(), torch.zeros(4, dtype=torch.int64)]


training = True


def backward(*outputs):
    outputs = [out for out in outputs if out.requires_grad]
    incoming = [out.new_ones(()).expand(out.shape) for out in outputs]
    torch.autograd.backward(outputs, incoming)


def scenario(model, compiled):
    x, i = get_inputs()
    out = compiled(x, i)
    backward(out)
    return {}


if __name__ == "__main__":
    # target: inductor,threads=3
    import torch._inductor.config

    model = Model()
    torch._inductor.config.cpp.min_chunk_size = 1
    torch.set_num_threads(3)
    compiled = torch.compile(model)
    scenario(model, compiled)
