"""Accumulators over torch.distributed."""

from typing import Any

import torch
import torch.distributed as dist

from .._accumulator import Accumulators, totals_of
from .._codes import CPU
from .._cuda import empty_words, view_of_words
from .._libraries.torch import LIBRARY
from .._native import ACC_WORDS
from .._totals import DeviceTotal


def device_for(group: Any, preferred: torch.device) -> torch.device:
    """Where a tensor must be for the group to send it."""
    if f"{preferred.type}:" in dist.get_backend_config(group):
        return preferred
    if preferred.type == "cpu":
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


def all_reduce(acc: Accumulators, group: Any = None) -> Accumulators:
    """Replaces acc, on every rank, by the merger of all the ranks' accumulators, and returns it.

    acc may be a list, of one length on every rank. This is one integer all-reduce, over the default
    group unless another is given. With NCCL, an accumulator on a GPU stays there and the host does
    not wait.
    """
    totals = totals_of(acc)
    gpus = [torch.device("cuda", total.device) for total in totals if total.device != CPU]
    device = device_for(group, gpus[0] if gpus else torch.device("cpu"))
    message = torch.empty((len(totals), ACC_WORDS), dtype=torch.int64, device=device)
    index = message.get_device()
    stream = LIBRARY.stream(index)
    for total, row in zip(totals, message, strict=True):
        if isinstance(total, DeviceTotal) and total.device == index:
            total.copy_to(view_of_words(LIBRARY.view(row)), stream)
        else:
            row.copy_(torch.frombuffer(total.read(), dtype=torch.int64))
    dist.all_reduce(message, group=group)
    for total, row in zip(totals, message, strict=True):
        if isinstance(total, DeviceTotal) and total.device == index:
            total.copy_from(view_of_words(LIBRARY.view(row)), stream, LIBRARY, row)
        else:
            words = empty_words()
            torch.frombuffer(words, dtype=torch.int64).copy_(row)
            total.write(words)
    return acc
