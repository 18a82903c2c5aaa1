"""openvino 2026.5.1: tile gives 0.0, expected 1.0

Project: openvino
Kind: bug
Blame: PyTorch front end: tile
Cause: `tile` with no repeats gives stray memory
Seen: 2026.5.1
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x.tile(())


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

    expected = model(*get_inputs())
    actual = compiled(*get_inputs())[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=2.4e-07, equal_nan=True)
