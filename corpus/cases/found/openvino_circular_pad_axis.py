"""openvino 2026.5.1: pad (mode=circular) crashes in import: OpConversionFailure: Axis 4 out of the tensor rank range [-4, 3].

Project: openvino
Kind: bug
Blame: PyTorch front end: pad
Cause: Circular padding of three dims takes an axis that is out of range
Seen: 2026.5.1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.pad(x, (0, 0, 0, 0, 0, 0), mode="circular")


def get_inputs():
    return [torch.ones(1, 1, 1, 1)]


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
