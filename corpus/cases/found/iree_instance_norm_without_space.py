"""iree 3.14.0: instance_norm crashes in build: CompilerToolError: Error invoking IREE compiler tool iree-compile

Project: iree
Kind: doubtful
Blame: iree-compile
Cause: The compiler aborts on an instance norm with no spatial dim, which `F.instance_norm` refuses
Seen: 3.14.0
"""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        a = torch.ops.aten.instance_norm.default(x, None, None, None, None, True, 1, 1, True)
        return a


def get_inputs():
    return [torch.ones(1, 1)]


if __name__ == "__main__":
    # target: iree
    from iree import compiler, runtime
    from iree.turbine import aot

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()))
    graph = exported.run_decompositions(aot.current_aot_decompositions())
    text = str(aot.export(graph).mlir_module)
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false"]
    built = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    config = runtime.Config("local-sync")
    nodes = {node.name: node for node in graph.graph.nodes}
    dtypes = [nodes[name].meta["val"].dtype for name in graph.graph_signature.user_outputs]

    def run(*arrays):
        module = runtime.VmModule.copy_buffer(config.vm_instance, built)
        out = runtime.load_vm_module(module, config).main(*arrays)
        outs = [a.to_host().copy() for a in (out if isinstance(out, tuple) else [out])]
        # IREE's integers have no sign.
        return [a.view("uint8") if d == torch.uint8 else a for a, d in zip(outs, dtypes)]

    def compiled(*inputs):
        return [torch.tensor(a) for a in run(*[t.numpy() for t in inputs])]

    compiled(*get_inputs())
