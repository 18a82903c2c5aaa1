"""executorch 1.4.1: add (alpha, float scalar) gives 0.5, expected 1.0

Project: executorch
Kind: bug
Blame: optimised kernel add
Cause: When the first operand has one element, `alpha` scales it, and not the second
Seen: 1.4.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x.add(y, alpha=0.5)


def get_inputs():
    return [torch.ones(1), torch.zeros(2)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=4.4e-06, equal_nan=True)
