"""openvino 2026.5.1: index_select (0-dim) gives shape (), expected (1,)

Project: openvino
Kind: bug
Blame: PyTorch front end: index_select
Cause: `index_select` drops the dim when the index is 0-dim
Seen: 2026.5.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, i):
        return x.index_select(0, i)


def get_inputs():
    return [torch.ones(1), torch.tensor(0)]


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
