"""openvino 2026.5.1: amin (0-dim, keepdim) crashes in import: OpConversionFailure: Accessing out-of-range dimension

Project: openvino
Kind: bug
Blame: PyTorch front end: amin
Cause: Dim 0 of a 0-dim tensor is passed on as an axis
Seen: 2026.5.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.amin(0, keepdim=True)


def get_inputs():
    return [torch.tensor(1.0)]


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
