"""inductor 2.13.0+cpu: conv2d crashes in build: AssertionError: expected (<class 'numpy.integer'>, <class 'numpy.floating'>, <class 'int'>, <class 'float'>), got <class 'NoneType'>

Project: torch.compile
Kind: bug
Blame: freezing.enforce_output_layout
Cause: With dynamic shapes, a stride that holds a maximum cannot be turned into graph nodes
Seen: 2.16.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.conv2d(x, y)


def get_inputs():
    return [torch.ones(1, 1, 3), torch.ones(1, 1, 1, 2)]


if __name__ == "__main__":
    # target: inductor,freezing=on,switches=all_dynamic
    import torch._dynamo.config
    import torch._inductor.config

    torch.set_grad_enabled(False)
    model = Model().eval()
    torch._dynamo.config.assume_static_by_default = False
    torch._inductor.config.freezing = True
    compiled = torch.compile(model)
    compiled(*get_inputs())
