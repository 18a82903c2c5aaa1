"""executorch 1.4.1: sum (float64) gives -0.699999988079071, expected -0.7

Project: executorch
Kind: bug
Blame: portable kernel sum
Cause: A sum of float64 is accumulated in float32
Seen: 1.4.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.sum(0)


def get_inputs():
    return [torch.tensor([-0.7], dtype=torch.float64)]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.3e-15, equal_nan=True)
