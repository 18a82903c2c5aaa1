"""executorch 1.4.1: clamp (max) crashes in lower: CalledProcessError: Command '['flatc', '--binary', '-o', 'schema.fbs', 'schema.json']' returned non-zero ex...

Project: executorch
Kind: bug
Blame: XNNPACK serialiser: clamp
Cause: A bool bound is written into the schema's float field as `false`
Seen: 1.4.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.clamp(max=False)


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
