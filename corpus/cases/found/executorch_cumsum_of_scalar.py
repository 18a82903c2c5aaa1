"""executorch 1.6.0: cumsum (0-dim) crashes in run: RuntimeError: Check failed (dim >= -upper_bound && dim < upper_bound): Dimension 0 is out of range. Dimension should be ...

Project: executorch
Kind: bug
Blame: portable kernel cumsum
Cause: Dim 0 of a 0-dim tensor is refused
Seen: 1.6.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.cumsum(0)


def get_inputs():
    return [torch.tensor(1.0)]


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
