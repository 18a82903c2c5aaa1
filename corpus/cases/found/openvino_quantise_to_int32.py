"""openvino 2026.5.1: quantize_per_tensor (to narrow) gives dtype float32, expected int32

Project: openvino
Kind: limitation
Blame: PyTorch front end: quantize_per_tensor
Cause: Quantising is only handled for a pair of ops, and not for int32
Seen: 2026.5.1
"""

import torch
import torch.ao.quantization.fx._decomposed


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.ops.quantized_decomposed.quantize_per_tensor.default(x, 1, 1, 1, 1, torch.int32)
        return a


def get_inputs():
    return [torch.ones(1)]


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
    assert actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
