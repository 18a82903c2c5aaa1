"""executorch 1.4.1: max_pool2d (NaN or infinite input) gives 1.0, expected nan

Project: executorch
Kind: doubtful
Blame: kernels max_pool2d and clamp
Cause: NaN is not passed on
Seen: 1.4.1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.max_pool2d(x, (3, 2))


def get_inputs():
    return [torch.tensor([[[1.0, torch.nan], [0.0, 0.0], [0.0, 0.0]]])]


if __name__ == "__main__":
    # target: executorch,delegate=none
    from executorch import exir
    from executorch.runtime import Runtime

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    edge = exir.to_edge_transform_and_lower(exported)
    saved = edge.to_executorch().buffer
    count = len(exported.graph_signature.user_outputs)  # written inputs come before them

    def compiled(*inputs):
        program = Runtime.get().load_program(saved)
        return program.load_method("forward").execute(inputs)[-count:]

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
