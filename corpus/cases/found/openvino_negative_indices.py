"""openvino 2026.5.1: index (negative index, several indices) gives 0.0, expected 1.0

Project: openvino
Kind: bug
Blame: PyTorch front end: index
Cause: With several index tensors, negative indices are not wrapped before they are flattened
Seen: 2026.5.1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i, j):
        return x[i, j]


def get_inputs():
    return [torch.ones(2, 1), torch.tensor([-2]), torch.tensor([-1])]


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
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.4e-07, equal_nan=True)
