"""A difference of uint8 tensors should wrap around, as in PyTorch. openvinotoolkit/openvino#33518."""

import sys

sys.modules["openvino_telemetry"] = None

import openvino as ov
import torch


class Darken(torch.nn.Module):
    def forward(self, image, amount):
        return (image - amount).flip(0)


inputs = torch.tensor([5, 200, 30], dtype=torch.uint8), torch.full((3,), 40, dtype=torch.uint8)
converted = ov.convert_model(Darken(), example_input=inputs)
request = ov.Core().compile_model(converted, "CPU").create_infer_request()
request.infer([each.numpy() for each in inputs])
torch.testing.assert_close(torch.tensor(request.get_output_tensor().data), Darken()(*inputs))
