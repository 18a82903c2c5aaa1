"""openvino 2026.5.1: max_pool2d (NaN or infinite input) gives -3.4028235e+38, expected nan

Project: openvino
Kind: doubtful
Blame: CPU plugin
Cause: `MaxPool`, `Exp` and `Softmax` do not pass NaN on
Seen: 2026.5.1
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        return F.max_pool2d(x, (1, 1))


def get_inputs():
    return [torch.tensor([[[torch.nan]]])]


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

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
