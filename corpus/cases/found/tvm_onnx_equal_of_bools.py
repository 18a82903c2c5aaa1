"""tvm 0.27.0.post1: floor_divide (int64) crashes in build: InternalError: LLVM module verification failed with the following errors: Invalid operand types for FCmp instruction"""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y):
        return x // y


def get_inputs():
    return [torch.ones(1, dtype=torch.int64), torch.ones(1, dtype=torch.int64)]


if __name__ == "__main__":
    # target: tvm,frontend=onnx
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    proto = torch.onnx.export(exported, verbose=False).model_proto
    mod = from_onnx(proto)
    vm = relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())

    def compiled(*inputs):
        out = vm["main"](*[tvm.runtime.tensor(t.numpy()) for t in inputs])
        return [torch.from_dlpack(t) for t in [out]]

    compiled(*get_inputs())
