"""openvino 2026.5.1: gt (NaN or infinite input, scalar) gives True, expected False

Project: openvino
Kind: bug
Blame: CPU plugin: Greater
Cause: `NaN > x` is true
Known: https://github.com/openvinotoolkit/openvino/issues/31196
Seen: 2026.5.1
Needs: AVX-512
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x > 0


def get_inputs():
    return [torch.tensor([torch.nan])]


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
