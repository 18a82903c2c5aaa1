"""executorch 1.4.1: scaled_dot_product_attention (dynamic size) crashes in lower: AssertionError:

Project: executorch
Kind: limitation
Blame: EXIREdgeDialectVerifier.check_valid_edge_op
Cause: There is no square root of a dynamic size, and the verifier says so with a bare assertion
Seen: 1.4.1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x, y):
        return F.scaled_dot_product_attention(x, x, y)


def get_inputs():
    return [torch.ones(1, 2), torch.ones(1, 1)]


dynamic_shapes = ({1: torch.export.Dim.DYNAMIC}, None)


def get_other_inputs():
    return [torch.ones(1, 3), torch.ones(1, 1)]


if __name__ == "__main__":
    # target: executorch
    from executorch import exir
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.runtime import Runtime

    torch.set_grad_enabled(False)
    model = Model().eval()
    Dim = torch.export.Dim
    bound = lambda dim: Dim.DYNAMIC(max=6) if dim == Dim.DYNAMIC else dim
    dynamic_shapes = torch.utils._pytree.tree_map(bound, dynamic_shapes)
    exported = torch.export.export(model, tuple(get_inputs()), dynamic_shapes=dynamic_shapes)
    edge = exir.to_edge_transform_and_lower(exported, partitioner=[XnnpackPartitioner()])
    saved = edge.to_executorch().buffer
    count = len(exported.graph_signature.user_outputs)  # written inputs come before them

    def compiled(*inputs):
        program = Runtime.get().load_program(saved)
        return program.load_method("forward").execute(inputs)[-count:]

    compiled(*get_inputs())
    compiled(*get_other_inputs())
