"""executorch 1.6.0: to (non_blocking, to float64) crashes in run: RuntimeError: Check failed (non_blocking == false): Check failed (check__to_dim_order_copy_args(self, ...

Project: executorch
Kind: limitation
Blame: portable kernel _to_dim_order_copy
Cause: `non_blocking=True` is lowered, and then refused at run time
Seen: 1.6.0
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = x.to(torch.device("cpu"), torch.float64, non_blocking=True)
        return a


def get_inputs():
    return [torch.ones(1)]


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

    compiled(*get_inputs())
