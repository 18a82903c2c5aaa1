"""executorch 1.6.0: unbind_copy crashes in lower: TypeError: len() of a 0-d tensor

Project: executorch
Kind: bug
Blame: the passes to Edge
Cause: Unbinding a vector asks for the length of a 0-dim result
Seen: 1.6.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.unbind_copy(x)[4]


def get_inputs():
    return [torch.ones(5)]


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
