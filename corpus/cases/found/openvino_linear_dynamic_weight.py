"""openvino 2026.5.1: linear (bias, weights) crashes in build: RuntimeError: data size: 2 OC: 0

Project: openvino
Kind: bug
Blame: CPU plugin: FullyConnected
Cause: With a constant bias and a weight of dynamic shape, the output channels are taken to be 0
Seen: 2026.5.1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.w = torch.nn.Parameter(torch.ones(2))

    def forward(self, x, y):
        return F.linear(x, y, self.w)


def get_inputs():
    return [torch.ones(1, 1), torch.ones(2, 1)]


if __name__ == "__main__":
    # target: openvino
    import sys
    sys.modules["openvino_telemetry"] = None
    import openvino as ov

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    converted = ov.convert_model(exported)
    settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY"}
    built = ov.Core().compile_model(converted, "CPU", settings)

    def run(*arrays):
        request = built.create_infer_request()
        request.infer([ov.Tensor(a.copy()) for a in arrays])
        return [each.data.copy() for each in request.output_tensors]

    def compiled(*inputs):
        return [torch.tensor(a) for a in run(*[t.numpy() for t in inputs])]

    compiled(*get_inputs())
