"""inductor 2.13.0+cpu: any op (in scan) crashes in build: DataDependentOutputException: aten._local_scalar_dense.default

Project: torch.compile
Kind: bug
Blame: post_grad.decompose_scan_to_while_loop
Cause: The loop that replaces `scan` reads its counter with `item`, which fails under default settings
Seen: 2.16.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        def body(x):
            a = x * 1
            return a

        total, rows = torch._higher_order_ops.scan(lambda t, row: (t + body(row), t / 2),
            body(x) / 2, torch.stack([x, x / 2]))
        a = total / 2 + rows[1]
        return a


def get_inputs():
    return [torch.ones(1)]


def scenario(model, compiled):
    (x,) = get_inputs()
    out = compiled(x)
    return {}


if __name__ == "__main__":
    # target: inductor

    torch.set_grad_enabled(False)
    model = Model().eval()
    compiled = torch.compile(model)
    scenario(model, compiled)
