"""openvino 2026.5.1: masked_select gives shape (1, 1), expected (1,)

Project: openvino
Kind: bug
Blame: PyTorch front end: masked_select
Cause: `masked_select` of a matrix gives a matrix, and not a vector
Seen: 2026.5.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, mask):
        return x.masked_select(mask)


def get_inputs():
    return [torch.ones(1, 1), torch.ones(1, dtype=torch.bool)]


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
    assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
