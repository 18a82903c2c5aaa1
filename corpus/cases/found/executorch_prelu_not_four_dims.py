"""executorch 1.6.0: prelu (weights) crashes in lower: AssertionError: Attempting to convert non-NHWC compatible node to NHWC

Project: executorch
Kind: bug
Blame: ChannelsLastTaggedReshapePass.input_to_nhwc
Cause: `prelu` is delegated whatever its rank, and then cannot be made channels-last
Seen: 1.6.0
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.w = torch.nn.Parameter(torch.ones(1))

    def forward(self, x):
        return F.prelu(x, self.w)


def get_inputs():
    return [torch.ones(1)]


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
