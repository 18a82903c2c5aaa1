"""executorch 1.4.1: where + linear (0-dim, empty tensor) gives 1.0, expected 0.0

Project: executorch
Kind: bug
Blame: kernels mm and bmm
Cause: With an inner dim of 0, the output is never set to zeros
Seen: 1.4.1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, mask, x, y, z):
        return F.linear(torch.where(mask, x, y), z)


def get_inputs():
    return [
        torch.zeros(0, dtype=torch.bool),
        torch.tensor(1.0),
        torch.tensor(1.0),
        torch.zeros(1, 0),
    ]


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

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.8e-45, equal_nan=True)
