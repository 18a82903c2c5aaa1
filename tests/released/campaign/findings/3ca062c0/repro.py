"""faulty:build: tanh gives 1.7615942, expected 0.7615942"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.tanh()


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
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=4.1e-06, equal_nan=True)
