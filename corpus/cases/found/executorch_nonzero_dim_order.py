"""executorch 1.4.1: argwhere gives 1, expected 0

Project: executorch
Kind: bug
Blame: portable kernel nonzero
Cause: The result is planned with PyTorch's transposed strides, and written as if it were contiguous
Seen: 1.4.1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.argwhere()


def get_inputs():
    return [torch.ones(2, 1)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
