"""executorch 1.4.1: _log_softmax (float64) crashes in run: RuntimeError: Check failed (false): KernelCall failed at instruction 0:0 in operator aten::_log_softmax.out: 0x12

Project: executorch
Kind: limitation
Blame: optimised kernel _log_softmax
Cause: The kernel fails for float64, with no message
Seen: 1.4.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return torch._log_softmax(x, 0, False)


def get_inputs():
    return [torch.ones(1, dtype=torch.float64)]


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
