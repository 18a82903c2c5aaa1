"""openvino 2026.5.1: matmul (float16, autocast, mixed dtypes) crashes in import: OpConversionFailure: Arguments do not have the same element type (arg0 element type: f16, arg1 el...

Project: openvino
Kind: limitation
Blame: PyTorch front end: wrap_with_autocast
Cause: The casts of an autocast region are not made
Seen: 2026.5.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        with torch.autocast("cpu", dtype=torch.float16):
            a = x @ y
        return a


def get_inputs():
    return [torch.ones(1, dtype=torch.float16), torch.ones(1)]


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
