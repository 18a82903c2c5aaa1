"""openvino 2026.5.1: add + cat + batch_norm (autocast, scalar, weights) gives shape (2,), expected (1,)

Project: openvino
Kind: bug
Blame: PyTorch front end: wrap_with_autocast
Cause: In a model with weights, the body of an autocast region is bound to the wrong operands
Seen: 2026.5.1
Ordinary: yes
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("buf", torch.ones(2))
        self.register_buffer("buf1", torch.ones(2))

    def forward(self, x, y, z):
        a = x + 1
        with torch.autocast("cpu", dtype=torch.float16):
            b = torch.cat([y])
        c = F.batch_norm(z, self.buf, self.buf1, None, None, momentum=1, eps=1)
        return b, c, a


def get_inputs():
    return [torch.ones(1), torch.ones(1), torch.ones(1, 2)]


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

    reference = Model().eval()
    expected = reference(*get_inputs())[0]
    actual = compiled(*get_inputs())[0]
    assert actual.shape == expected.shape, f"got {actual.shape}, expected {expected.shape}"
