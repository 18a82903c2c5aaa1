"""openvino 2026.5.1: reshape + expand (empty tensor) crashes in build: RuntimeError: END: node: opset3::Broadcast expand/aten.expand.default/Broadcast (...) -> (f32[1,1,0]) CALLB...

Project: openvino
Kind: bug
Blame: CPU plugin: Broadcast
Cause: A transformation of `Broadcast` fails on an empty tensor
Seen: 2026.5.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.reshape(1, 0).expand(1, -1, -1)


def get_inputs():
    return [torch.zeros(0)]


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
