"""openvino 2026.5.1: instance_norm (float16, mixed dtypes) crashes in import: OpConversionFailure: Arguments do not have the same element type (arg0 element type: f16, arg1 ...

Project: openvino
Kind: bug
Blame: PyTorch front end: instance_norm
Cause: A float32 weight is not brought to the type of a float16 input
Seen: 2026.5.1
Ordinary: yes
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        a = torch.ops.aten.instance_norm.default(x, y, None, None, None, True, 1, 1, True)
        return a


def get_inputs():
    return [torch.ones(1, 1, dtype=torch.float16), torch.ones(1)]


if __name__ == "__main__":
    # target: openvino
    import sys
    sys.modules["openvino_telemetry"] = None
    import openvino as ov

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    converted = ov.convert_model(exported)
    names = [name for name in exported.graph_signature.user_inputs if isinstance(name, str)]
    kept = {name for each in converted.inputs for name in each.names}
    whole = len(names) == len(converted.inputs)
    fed = [at for at, name in enumerate(names) if whole or name in kept]
    settings = {"INFERENCE_PRECISION_HINT": "f32", "EXECUTION_MODE_HINT": "ACCURACY",
                "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    built = ov.Core().compile_model(converted, "CPU", settings)

    def run(*arrays):
        request = built.create_infer_request()
        request.infer([ov.Tensor(a.copy()) for a in arrays])
        return [each.data.copy() for each in request.output_tensors]

    def compiled(*inputs):
        return [torch.tensor(a) for a in run(*[t.numpy() for t in (inputs[at] for at in fed)])]

    compiled(*get_inputs())
