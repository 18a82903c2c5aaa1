"""Times a training step of the built-in compiler beside eager PyTorch's and Inductor's.

A step is the forward pass, the backward pass and SGD's update, which is eager's for all three. Each
contender trains its own copy of the model on one thread. They take turns, so a busy machine slows
them alike, and each step's CPU time is divided by eager's in the same round.
"""

import argparse
import copy
import itertools
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional as F

from compiler.backend import backend

Inputs = tuple[torch.Tensor, ...]


class Bert(nn.Module):
    """Hugging Face's BERT with a classifier, and its default dropout of 0.1."""

    def __init__(self, layers: int, width: int, heads: int, words: int) -> None:
        from transformers import BertConfig, BertForSequenceClassification

        super().__init__()
        config = BertConfig(
            vocab_size=words,
            hidden_size=width,
            num_hidden_layers=layers,
            num_attention_heads=heads,
            intermediate_size=4 * width,
        )
        self.bert = BertForSequenceClassification(config)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return self.bert(input_ids=ids, attention_mask=mask, labels=labels).loss


def mlp(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(a, b), nn.ReLU()) for a, b in itertools.pairwise(widths)]
    return nn.Sequential(*itertools.chain(*layers))


class Dlrm(nn.Module):
    """Bags of embeddings and an MLP, the products of all their pairs, and another MLP."""

    def __init__(self, tables: int, rows: int, width: int, hidden: int) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.EmbeddingBag(rows, width, mode="sum") for _ in range(tables))
        for table in self.tables:
            nn.init.normal_(table.weight, std=0.1)
        self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, -1))
        self.bottom = mlp(13, hidden, hidden // 2, width)
        self.top = mlp(width + self.pairs.shape[1], hidden, hidden // 2)
        self.head = nn.Linear(hidden // 2, 1)

    def forward(
        self, dense: torch.Tensor, ids: torch.Tensor, offsets: torch.Tensor, clicks: torch.Tensor
    ) -> torch.Tensor:
        x = self.bottom(dense)
        bags = [table(ids[number], offsets) for number, table in enumerate(self.tables)]
        features = torch.stack([x, *bags], 1)
        products = torch.bmm(features, features.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        logits = self.head(self.top(torch.cat([x, products], 1)))
        return F.binary_cross_entropy_with_logits(logits[:, 0], clicks)


def bert_batch(batch: int, length: int, words: int) -> Inputs:
    mask = torch.arange(length) < torch.randint(length // 2, length + 1, (batch, 1))
    return torch.randint(words, (batch, length)), mask.long(), torch.randint(2, (batch,))


def dlrm_batch(batch: int, tables: int, rows: int) -> Inputs:
    """A bag holds four rows on average, and may be empty."""
    ids, offsets = torch.randint(rows, (tables, 4 * batch)), torch.randint(4 * batch, (batch,))
    offsets[0] = 0
    return torch.randn(batch, 13), ids, offsets.sort().values, torch.randint(2, (batch,)).float()


MODELS: dict[str, Callable[[], tuple[nn.Module, Inputs]]] = {
    "bert": lambda: (Bert(4, 256, 4, 8192), bert_batch(8, 128, 8192)),
    "dlrm": lambda: (Dlrm(26, 2000, 16, 512), dlrm_batch(256, 26, 2000)),
}
CONTENDERS: dict[str, Callable[[nn.Module], Callable[..., torch.Tensor]]] = {
    "eager": lambda model: model,
    "opsift": lambda model: torch.compile(model, backend=backend, fullgraph=True),
    "inductor": lambda model: torch.compile(model, fullgraph=True),
}


def trainer(model: nn.Module, contender: str) -> Callable[..., float]:
    """A function that trains its own copy of `model` on one batch, and gives the loss."""
    own = copy.deepcopy(model).train()
    run, optimizer = CONTENDERS[contender](own), torch.optim.SGD(own.parameters(), lr=0.01)

    def step(*batch: torch.Tensor) -> float:
        optimizer.zero_grad()
        loss = run(*batch)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def measure(name: str, contenders: list[str], rounds: int, seed: int) -> None:
    torch.manual_seed(seed)
    model, batch = MODELS[name]()
    steps = {contender: trainer(model, contender) for contender in contenders}
    times: dict[str, list[float]] = {contender: [] for contender in contenders}
    for number in range(rounds + 2):
        losses = {}
        for contender, step in steps.items():
            torch.manual_seed(seed + number)
            start = time.process_time()
            losses[contender] = step(*batch)
            times[contender].append(time.process_time() - start)
        # Inductor draws other dropout masks, so its losses are not comparable.
        torch.testing.assert_close(torch.tensor(losses["opsift"]), torch.tensor(losses["eager"]))
    for contender, taken in times.items():
        ratios = [a / b for a, b in zip(taken[2:], times["eager"][2:], strict=True)]
        spread = " / ".join(f"{pick(ratios):.2f}" for pick in (min, statistics.median, max))
        median = statistics.median(taken[2:]) * 1e3
        print(f"{name:6}{contender:10}{median:14.2f}  {spread}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--against", nargs="*", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--rounds", type=int, default=15, help="timed steps, after two to warm up")
    parser.add_argument("--seed", type=int, default=2409)
    options = parser.parse_args()
    torch.set_num_threads(1)
    print(f"{'model':6}{'':10}{'median CPU ms':>14}  of eager: min / median / max")
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as cache:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        contenders = list(dict.fromkeys(["eager", "opsift", *options.against]))
        for name in options.models:
            measure(name, contenders, options.rounds, options.seed)


if __name__ == "__main__":
    main()
