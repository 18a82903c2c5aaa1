"""faulty:build: cos crashes in run: ValueError: no register for cos"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.cos()


def get_inputs():
    return [torch.ones(1)]


if __name__ == "__main__":
    # target: faulty:build
    import sys

    torch.set_grad_enabled(False)
    model = Model().eval()
    sys.path.append("/srv/demo")
    from faulty import build
    compiled = build(model, tuple(get_inputs()), None)
    compiled(*get_inputs())
