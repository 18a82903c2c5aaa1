"""inductor 2.13.0+cpu: sum (dtype) gives 32, expected 8

Project: torch.compile
Kind: bug
Blame: CppVecKernel.reduction
Cause: A vectorised sum into int8 counts lanes that hold no data
Seen: 2.13.0
Needs: AVX2
Gone: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.sum(0, dtype=torch.int8)


def get_inputs():
    return [torch.ones(8)]


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
