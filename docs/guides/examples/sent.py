# "My reranker gives other scores in TVM than in PyTorch."
import torch
import tvm
from tvm import relax
from tvm.relax.frontend.torch import from_exported_program


class Reranker(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.project = torch.nn.Linear(8, 8)
        self.norm = torch.nn.LayerNorm(8)

    def forward(self, query, documents):
        hidden = self.norm(self.project(query).relu())
        scores = torch.add(hidden, documents, alpha=0.5).tanh()
        return scores.sum(-1).softmax(0)


inputs = (torch.randn(4, 8), torch.randn(4, 8))
model = Reranker().eval()
module = from_exported_program(torch.export.export(model, inputs))
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
print(machine["main"](*[tvm.runtime.tensor(x.numpy()) for x in inputs])[0])
print(model(*inputs))
