"""The chunked atomic design in Triton, the language that it was published in."""

import torch
import triton
import triton.language as tl

TILE = 1024


@triton.jit
def _zero(out: tl.tensor) -> None:
    tl.store(out, 0.0)


@triton.jit
def _add_chunk(
    x: tl.tensor, out: tl.tensor, n: tl.tensor, tiles: tl.constexpr, tile: tl.constexpr
) -> None:
    first = tl.program_id(0).to(tl.int64) * (tiles * tile)
    sums = tl.zeros((tile,), tl.float32)
    for k in tl.static_range(tiles):
        at = first + k * tile + tl.arange(0, tile)
        sums += tl.load(x + at, mask=at < n, other=0.0, cache_modifier=".cg")
    tl.atomic_add(out, tl.sum(sums, 0), sem="relaxed")


def chunked_atomic(x: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    n = x.numel()
    tiles = 16 if n >= 2e7 else 8 if n >= 2e6 else 4
    _zero[(1,)](out, num_warps=1)
    _add_chunk[(triton.cdiv(n, tiles * TILE),)](x, out, n, tiles, TILE, num_warps=8)
    return out
