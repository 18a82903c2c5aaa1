"""executorch 1.4.1: mul (int32, 0-dim, scalar) gives dtype int64, expected int32

Project: executorch
Kind: bug
Blame: ScalarToTensorPass
Cause: A Python scalar becomes an int64 tensor, which promotes a 0-dim int32 operand
Seen: 1.4.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x * 1


def get_inputs():
    return [torch.tensor(1, dtype=torch.int32)]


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
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
