"""BERT-base as a case file, in the precision that the variable `PRECISION` names.

`MARKED` names a linear layer whose weight gets the mark that `wrong_layer.py` looks for.
"""

import os

import torch
from transformers import BertConfig, BertModel

PRECISION = os.environ.get("PRECISION", "float32")


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        dtype = getattr(torch, PRECISION.replace("autocast", "float32"))
        self.bert = BertModel(BertConfig()).to(dtype)
        if marked := os.environ.get("MARKED"):
            self.get_submodule(marked).weight.data[0, 0] = 0.40625

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        with torch.autocast("cpu", torch.bfloat16, enabled=PRECISION == "autocast"):
            return self.bert(input_ids=ids, attention_mask=mask, return_dict=False)


def get_inputs() -> list[torch.Tensor]:
    ids = torch.randint(0, 30000, (2, 128))
    return [ids, (torch.arange(128) < torch.tensor([[128], [90]])).long()]
