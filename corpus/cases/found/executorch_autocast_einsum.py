"""export 2.13.0+cpu: einsum (autocast, equation) gives dtype float32, expected float16

Project: torch.export
Kind: bug
Blame: run_decompositions
Cause: `einsum` is decomposed outside its autocast region, so its product is no longer cast
Ordinary: yes
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        with torch.autocast("cpu", dtype=torch.float16):
            a = torch.einsum("abcd,ibcd->", x, y)
        return a


def get_inputs():
    return [torch.ones(1, 1, 1, 2), torch.ones(1, 1, 1, 2)]


if __name__ == "__main__":
    # target: export,decompose=on

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    compiled = exported.run_decompositions().module()
    expected = model(*get_inputs())
    actual = compiled(*get_inputs())
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
