"""Trains a small graph network twice with PyTorch's scatter-add, and twice with truesum's.

On a GPU, PyTorch adds with floating-point atomics, in whatever order they land, so its two runs
differ. A CPU keeps to one order, so there the second run lists the same edges in another.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import truesum

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NODES, EDGES, WIDTH, STEPS = 1000, 50_000, 32, 5

# Gives each node the sum of the features of those that have an edge to it.
Aggregate = Callable[[Tensor, Tensor, Tensor], Tensor]


def with_pytorch(features: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
    return torch.zeros_like(features).index_add(0, targets, features.index_select(0, sources))


class Gather(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """table[keys]. The gradient of a gather is a scatter-add, so it has to be exact too."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, keys: Tensor) -> Tensor:
        ctx.save_for_backward(keys)
        ctx.rows = len(table)
        return table.index_select(0, keys)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (keys,) = ctx.saved_tensors
        return truesum.group_sum(gradient, keys, ctx.rows), None


def with_truesum(features: Tensor, sources: Tensor, targets: Tensor) -> Any:
    gather: Any = Gather.apply
    return truesum.group_sum(gather(features, sources), targets, len(features))


def train(aggregate: Aggregate, edges: Tensor) -> tuple[float, Tensor]:
    """The last step's loss and gradients."""
    torch.manual_seed(1)
    embedding = torch.nn.Parameter(torch.randn(NODES, WIDTH, device=DEVICE))
    layers = torch.nn.ModuleList(torch.nn.Linear(WIDTH, WIDTH) for _ in range(2)).to(DEVICE)
    wanted = torch.randn(NODES, WIDTH, device=DEVICE).tanh()
    parameters = [embedding, *layers.parameters()]
    for _ in range(STEPS):
        features: Tensor = embedding
        for layer in layers:
            neighbours = aggregate(features, edges[0], edges[1]) * (NODES / EDGES)
            features = layer(features + neighbours).tanh()
        loss = (features - wanted).square().mean()
        gradients = torch.autograd.grad(loss, parameters)
        with torch.no_grad():
            for parameter, gradient in zip(parameters, gradients, strict=True):
                parameter -= gradient
    return loss.item(), torch.cat([gradient.flatten() for gradient in gradients])


def main() -> None:
    torch.manual_seed(0)
    edges = torch.randint(NODES, (2, EDGES), device=DEVICE)
    same_edges = edges if DEVICE == "cuda" else edges[:, torch.randperm(EDGES)]
    for name, aggregate in ("PyTorch", with_pytorch), ("truesum", with_truesum):
        (loss, first), (_, second) = train(aggregate, edges), train(aggregate, same_edges)
        changed = int((first != second).sum())
        print(f"{name}: loss {loss:.4f} and {changed} of {len(first)} gradients differ")


if __name__ == "__main__":
    main()
