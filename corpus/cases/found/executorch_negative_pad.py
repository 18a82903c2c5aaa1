"""executorch 1.4.1: pad crashes in run: RuntimeError: Check failed (pad[i] >= 0): Padding values must be non-negative, but got pad[0] = -1

Project: executorch
Kind: limitation
Blame: portable kernel constant_pad_nd
Cause: Negative padding is refused at run time
Seen: 1.4.1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.pad(x, (-1, -1, 1, 1, -1, 0))


def get_inputs():
    return [torch.ones(2, 1, 3)]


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
