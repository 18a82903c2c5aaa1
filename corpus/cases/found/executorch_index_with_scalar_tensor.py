"""executorch 1.4.1: index (0-dim, several indices) crashes in run: RuntimeError: Attempted to change the tensor rank which is immutable: old=0, new=1

Project: executorch
Kind: bug
Blame: portable kernel index
Cause: A 0-dim index beside another gives a result whose rank differs from the planned one
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j):
        return torch.ops.aten.index.Tensor(x, [i, j])


def get_inputs():
    return [torch.ones(1, 1), torch.zeros(1, dtype=torch.int64), torch.tensor(0)]


if __name__ == "__main__":
    # target: executorch
    from executorch import exir
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.runtime import Runtime

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    edge = exir.to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()])
    saved = edge.to_executorch().buffer
    count = len(exported.graph_signature.user_outputs)  # written inputs come before them

    def compiled(*inputs):
        program = Runtime.get().load_program(saved)
        return program.load_method("forward").execute(inputs)[-count:]

    compiled(*get_inputs())
