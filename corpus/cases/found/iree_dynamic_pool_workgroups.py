"""iree 3.14.0: upsample_nearest2d + avg_pool2d (ceil_mode, dynamic size) crashes in build: CompilerToolError: 'iree_codegen.workgroup_count_hint' op failed to resolve ...

Project: iree
Kind: bug
Blame: iree_codegen.workgroup_count_hint
Cause: With a dynamic size, the workgroup count of a pool with `ceil_mode` cannot be resolved
Seen: 3.14.0
"""

import torch
import torch.nn.functional as F


class Model(torch.nn.Module):
    def forward(self, x):
        a = F.avg_pool2d(F.interpolate(x, scale_factor=(1.0, 1.0)), (4, 2), ceil_mode=True)
        return a


def get_inputs():
    return [torch.ones(1, 1, 2, 1)]


dynamic_shapes = ({2: torch.export.Dim.DYNAMIC},)


def get_other_inputs():
    return [torch.ones(1, 1, 3, 1)]


if __name__ == "__main__":
    # target: iree
    from iree import compiler, runtime
    from iree.turbine import aot

    torch.set_grad_enabled(False)
    model = Model().eval()
    exported = torch.export.export(model, tuple(get_inputs()), dynamic_shapes=dynamic_shapes)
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
    compiled(*get_other_inputs())
