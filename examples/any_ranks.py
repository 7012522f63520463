"""Data-parallel training that ends with the same weights on any number of ranks.

    python any_ranks.py STORE RANKS RANK    # once for each rank, with a new file name as STORE

Each step has the same micro-batches however they are dealt out. An all-reduce of floats would round
once for each rank, so their gradients are gathered instead, and summed exactly.
"""

import hashlib
import math
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import truesum

MICRO_BATCHES, ROWS, WIDTH, STEPS = 8, 16, 10, 30


def loss_and_gradient(model: torch.nn.Module, inputs: Tensor, wanted: Tensor) -> Tensor:
    loss = torch.nn.functional.mse_loss(model(inputs), wanted)
    return parameters_to_vector([loss.detach(), *torch.autograd.grad(loss, [*model.parameters()])])


def mean_over_micro_batches(model: torch.nn.Module, inputs: Tensor, wanted: Tensor) -> Tensor:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    width = 1 + sum(parameter.numel() for parameter in model.parameters())
    # A rank with fewer micro-batches sends zeros, which change no bit of an exact sum.
    mine = torch.zeros(math.ceil(MICRO_BATCHES / ranks), width)
    for row, batch in enumerate(range(rank, MICRO_BATCHES, ranks)):
        mine[row] = loss_and_gradient(model, inputs[batch], wanted[batch])
    gathered = [torch.empty_like(mine) for _ in range(ranks)]
    dist.all_gather(gathered, mine)
    return truesum.torch.sum(torch.cat(gathered), 0) / MICRO_BATCHES


def main(store: str, ranks: str, rank: str) -> None:
    address = Path(store).absolute().as_uri()
    dist.init_process_group("gloo", address, world_size=int(ranks), rank=int(rank))
    torch.set_num_threads(1)  # a matrix product's bits may depend on its threads
    torch.manual_seed(0)
    layers = torch.nn.Linear(WIDTH, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1)
    model, losses = torch.nn.Sequential(*layers), []
    for _ in range(STEPS):
        inputs = torch.randn(MICRO_BATCHES, ROWS, WIDTH)
        mean = mean_over_micro_batches(model, inputs, inputs[..., :1] - inputs[..., 1:2])
        weights = parameters_to_vector(model.parameters()).detach() - 0.1 * mean[1:]
        vector_to_parameters(weights, model.parameters())
        losses.append(mean[0].item())
    digest = hashlib.sha256(weights.numpy().tobytes()).hexdigest()[:16]
    print(f"loss from {losses[0]} to {losses[-1]} with weights {digest}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
