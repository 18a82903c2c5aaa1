"""narrow_copy should take a negative dim. pytorch/executorch#13556."""

import torch
from executorch.exir import EdgeCompileConfig, to_edge
from executorch.runtime import Runtime


class Crop(torch.nn.Module):
    def forward(self, x):
        return torch.narrow_copy(x.relu(), -1, 1, 2)


x = torch.randn(3, 4)
edge = to_edge(torch.export.export(Crop(), (x,)), compile_config=EdgeCompileConfig(_check_ir_validity=False))
program = Runtime.get().load_program(edge.to_executorch().buffer)
(cropped,) = program.load_method("forward").execute([x])
torch.testing.assert_close(cropped, Crop()(x))
