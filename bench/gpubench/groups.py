"""What is timed against what, and the target that each case should meet."""

import itertools
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import truesum

from . import data, peers, truth
from .options import LARGE, RANKED, SMALL, TASK_SIZES
from .peers import CUB_MODES, type_name
from .timing import Call, Candidate, Case, Target
from .truth import Truth

Cases = Iterator[tuple[str, Callable[[], Case]]]

OURS = "truesum"
FLOOR = "read floor"
CLASSIC = ["chunked_atomic", "double_atomic", "double_last_block", "two_pass", "kahan", "unrolled"]
OVER_FLOOR = {RANKED >> 5: 1.12, RANKED >> 2: 1.05, RANKED: 1.015}
ORDINARY = ("task", "normal")
SHAPED_TYPES = (torch.float32, torch.float64, torch.bfloat16)
ROW_LENGTHS = (4, 16, 128, 1024, 8192, 1 << 20)


def calling(name: str, true: Truth | None, function: Any, *args: Any, **options: Any) -> Candidate:
    return Candidate(name, lambda: partial(function, *args, **options), true)


def cub_modes(options: Namespace, x: torch.Tensor, true: Truth) -> list[Candidate]:
    return [Candidate(m, partial(peers.cub, options.peers, m, x), true) for m in CUB_MODES]


def cupy_sum(x: torch.Tensor, true: Truth, axis: int | None = None) -> Candidate:
    return Candidate("CuPy", partial(peers.cupy, x, axis), true, torch.from_dlpack)


def sizes_and_kinds(options: Namespace) -> list[tuple[int, str]]:
    """The first kind of data at every size, and the others at the ranked size, or the last."""
    first, *others = options.kinds
    main_size = RANKED if RANKED in options.sizes else options.sizes[-1]
    return [(n, first) for n in options.sizes] + [(main_size, kind) for kind in others]


def flat_peers(options: Namespace, x: torch.Tensor, true: Truth) -> list[Candidate]:
    as_double = partial(torch.sum, x, dtype=torch.float64)
    return [
        *cub_modes(options, x, true),
        Candidate("CUB size-switched", partial(peers.size_switched, options.peers, x), true),
        calling("torch.sum", true, torch.sum, x),
        Candidate("torch.sum float64", lambda: as_double, true, torch.Tensor.float),
        cupy_sum(x, true),
        Candidate("JAX", partial(peers.jax, x), true),
        Candidate("Triton", partial(peers.triton, x), true),
    ]


def flat_targets(n: int, peer_names: list[str]) -> list[Target]:
    if n == SMALL:
        return [Target(OURS, ["CUB default"], 1)]
    if n == LARGE:
        return [Target(OURS, [FLOOR], 1.02)]
    if n not in TASK_SIZES:
        return []
    targets = [Target(OURS, peer_names, 1), Target("submission", CLASSIC, 1)]
    if limit := OVER_FLOOR.get(n):
        targets.append(Target(OURS, [FLOOR], limit))
    if n == RANKED:
        targets.append(Target("submission", [OURS], 1.01))
        targets += [Target(m, ["CUB default"], 1.03) for m in ("double_atomic", "unrolled")]
    return targets


def flat_case(options: Namespace, n: int, kind: str) -> Case:
    x = data.floats(kind, n)
    true = truth.of_sum(x)
    others = flat_peers(options, x, true)
    candidates = [
        calling(OURS, true, truesum.sum, x),
        Candidate("submission", partial(peers.submission, options.submission, x), true),
        *peers.floor(options.peers, x),
        *others,
        *(Candidate(m, lambda m=m: partial(truesum.classic.sum, x, m), true) for m in CLASSIC),
    ]
    targets = flat_targets(n, [peer.name for peer in others]) if kind == "task" else []
    if kind not in ORDINARY:
        candidates.append(calling("truesum on task", None, truesum.sum, data.floats("task", n)))
        targets = [Target(OURS, ["truesum on task"], 1.15)]
    return Case(candidates, targets, "dirty", {"n": n, "kind": kind})


def flat(options: Namespace) -> Cases:
    for n, kind in sizes_and_kinds(options):
        yield f"{n} {kind}", partial(flat_case, options, n, kind)


def brief_case(options: Namespace, n: int, kind: str) -> Case:
    x = data.floats(kind, n)
    true = truth.of_sum(x)
    candidates = [calling(OURS, true, truesum.sum, x), *peers.floor(options.peers, x)]
    return Case(candidates + cub_modes(options, x, true), [], "dirty", {"n": n, "kind": kind})


def integer(options: Namespace) -> Cases:
    """The path for cards with slow FP64, which this group's process is made to take."""
    for n, kind in sizes_and_kinds(options):
        yield f"{n} {kind}", partial(brief_case, options, n, kind)


def tuning_case() -> Case:
    began = time.perf_counter()
    truesum.tune()
    seconds = time.perf_counter() - began
    candidates = [calling("truesum.tune", None, lambda: seconds)]
    return Case(candidates, [Target("truesum.tune", [], 10)], unit="s", gauge=lambda call: call())


def tuned(options: Namespace) -> Cases:
    yield "tuning", tuning_case
    for n in options.sizes:
        yield f"{n} task", partial(brief_case, options, n, "task")


def sum_with_geometry(x: torch.Tensor, *geometry: int) -> torch.Tensor:
    truesum._native._force_geometry(*geometry)
    try:
        return truesum.sum(x)
    finally:
        truesum._native._force_geometry()


def geometry_case(options: Namespace, n: int, kind: str) -> Case:
    case = brief_case(options, n, kind)
    x, true = data.floats(kind, n), case.candidates[0].truth
    for choice in itertools.product(
        (128, 256, 384, 512, 640, 1024), (1, 2, 3, 4, 6, 8, 16), (False, True)
    ):
        name = f"truesum {choice[0]}x{choice[1]}{'e' if choice[2] else 'p'}"
        case.candidates.append(calling(name, true, sum_with_geometry, x, *choice))
    return case


def geometry(options: Namespace) -> Cases:
    for n, kind in sizes_and_kinds(options):
        if n > SMALL and kind in (options.kinds[0], "wide"):
            yield f"{n} {kind}", partial(geometry_case, options, n, kind)


def back_to_back(call: Call) -> float:
    calls = 1000
    began = time.perf_counter()
    for _ in range(calls):
        call()
    torch.cuda.synchronize()
    return 1e6 * (time.perf_counter() - began) / calls


def call_case() -> Case:
    x = data.floats("task", SMALL)
    true = truth.of_sum(x)
    candidates = [calling(OURS, true, truesum.sum, x), calling("torch.sum", true, torch.sum, x)]
    return Case(candidates, [Target(OURS, ["torch.sum"], 1)], gauge=back_to_back)


def mib_outside_torch() -> float:
    torch.cuda.synchronize()
    free, size = torch.cuda.mem_get_info()
    return (size - free - torch.cuda.memory_reserved()) / 2**20


def memory_case(shapes: list[tuple[int, ...]], limit: float) -> Case:
    """The device memory that sums along every axis take, with their kernels' code."""
    x = data.normal(max(torch.Size(shape).numel() for shape in shapes), torch.float32)
    before = mib_outside_torch()

    def growth() -> float:
        for shape in shapes:
            for axis in range(len(shape)):
                truesum.sum(x[: torch.Size(shape).numel()].view(shape), axis)
        return mib_outside_torch() - before

    targets = [Target(OURS, [], limit)]
    return Case([calling(OURS, None, growth)], targets, unit="MiB", gauge=lambda call: call())


def host(options: Namespace) -> Cases:
    n = options.mib << 18
    yield "memory, flat", partial(memory_case, [(size,) for size in options.sizes], 8)
    yield "memory, axes", partial(memory_case, [(n // k, k) for k in ROW_LENGTHS], 64)
    yield f"whole call, {SMALL}", call_case


def type_case(options: Namespace, dtype: torch.dtype, kind: str) -> Case:
    size = (options.mib << 20) * 200 // 256
    if dtype.is_floating_point:
        x = data.floats(kind, size // min(dtype.itemsize, 4), dtype)
    elif dtype.is_complex:
        x = data.normal(size // dtype.itemsize, dtype)
    else:
        x = data.any_bits(size, dtype)
    true = truth.of_sum(x)
    candidates = [calling(OURS, true, truesum.sum, x), calling("torch.sum", true, torch.sum, x)]
    candidates += peers.floor(options.peers, x)
    if dtype == torch.float64:
        candidates += cub_modes(options, x, true)
        target = Target(OURS, ["CUB default", "torch.sum"], 1 if kind in ORDINARY else 1.05)
    elif dtype.is_floating_point:
        target = Target(OURS, ["torch.sum"], 1 if kind in ORDINARY else 1.5)
    else:
        target = Target(OURS, ["torch.sum"], 1.05)
    return Case(candidates, [target], facts={"n": x.numel()})


def types(options: Namespace) -> Cases:
    for dtype in torch.float64, torch.float16, torch.bfloat16:
        for kind in options.kinds:
            yield f"{type_name(dtype)} {kind}", partial(type_case, options, dtype, kind)
    for name in "bool", "int8", "uint8", "int16", "int32", "int64", "complex64", "complex128":
        yield name, partial(type_case, options, getattr(torch, name), "normal")


def shaped_data(options: Namespace, dtype: torch.dtype, seed: int = 0) -> torch.Tensor:
    return data.normal((options.mib << 20) // dtype.itemsize, dtype, seed)


def truth_along(x: torch.Tensor, axis: int) -> Truth:
    return truth.sampled(x.shape[1 - axis], lambda i: truth.total(x.select(1 - axis, i)), x.device)


def axis_case(options: Namespace, dtype: torch.dtype, length: int, axis: int) -> Case:
    x = shaped_data(options, dtype)
    x = x.view(-1, min(length, len(x) // 4))
    hard = data.needing_fallback(x, axis)
    true = truth_along(x, axis)
    candidates = [
        calling(OURS, true, truesum.sum, x, axis),
        calling("torch.sum", true, torch.sum, x, axis),
        cupy_sum(x, true, axis),
        calling("truesum fallback", truth_along(hard, axis), truesum.sum, hard, axis),
    ]
    targets = [Target(OURS, ["torch.sum", "CuPy"], 1.10), Target("truesum fallback", [OURS], 5)]
    return Case(candidates, targets, facts={"in_geometric_mean": True})


def small_rows_case(dtype: torch.dtype) -> Case:
    x = data.normal(64 * 4096, dtype).view(64, 4096)
    true = truth_along(x, 1)
    candidates = [calling(OURS, true, truesum.sum, x, 1), calling("torch.sum", true, x.sum, 1)]
    return Case(candidates, [Target(OURS, ["torch.sum"], 1.10)])


def axes(options: Namespace) -> Cases:
    for dtype in SHAPED_TYPES:
        for (axis, way), length in itertools.product([(1, "rows"), (0, "columns")], ROW_LENGTHS):
            name = f"{type_name(dtype)} {way} {length}"
            yield name, partial(axis_case, options, dtype, length, axis)
        yield f"{type_name(dtype)} 64x4096 rows", partial(small_rows_case, dtype)


def operation_case(options: Namespace, dtype: torch.dtype, name: str) -> Case:
    x = shaped_data(options, dtype)
    arguments = x.chunk(2) if name == "dot" else (x,)
    if name == "nansum":
        x[::1000] = torch.nan
    value = {
        "mean": lambda: truth.total(x) / len(x),
        "dot": lambda: truth.dot(*arguments),
        "norm": lambda: truth.root(truth.dot(x, x)),
        "nansum": lambda: truth.total(x.nan_to_num()),
    }[name]()
    true = truth.scalar(value, x.device)
    theirs = torch.linalg.vector_norm if name == "norm" else getattr(torch, name)
    candidates = [
        calling(OURS, true, getattr(truesum, name), *arguments),
        calling("PyTorch", true, theirs, *arguments),
    ]
    return Case(candidates, [Target(OURS, ["PyTorch"], 1.05)])


def ops(options: Namespace) -> Cases:
    for dtype, name in itertools.product(SHAPED_TYPES, ("mean", "dot", "norm", "nansum")):
        yield f"{type_name(dtype)} {name}", partial(operation_case, options, dtype, name)


def segments_case(options: Namespace, dtype: torch.dtype, layout: str) -> Case:
    x = shaped_data(options, dtype)
    offsets = data.segment_offsets(layout, len(x))
    true = truth.sampled(
        len(offsets) - 1, lambda i: truth.total(x[slice(*offsets[i : i + 2].tolist())]), x.device
    )
    candidates = [
        calling(OURS, true, truesum.segment_sum, x, offsets),
        Candidate("CUB segmented", partial(peers.cub_segments, options.peers, x, offsets), true),
    ]
    return Case(candidates, [Target(OURS, ["CUB segmented"], 1.10)])


def segments(options: Namespace) -> Cases:
    layouts = [f"even {length}" for length in (16, 128, 1024, 8192, 65536, 1 << 20)]
    for dtype, layout in itertools.product(SHAPED_TYPES, [*layouts, "ragged", "skewed"]):
        yield f"{type_name(dtype)} {layout}", partial(segments_case, options, dtype, layout)


def total_norm_case(dtype: torch.dtype) -> Case:
    tensors = data.gpt2_gradients(dtype)
    joined = torch.cat([tensor.view(-1) for tensor in tensors])
    true = truth.scalar(truth.root(truth.dot(joined, joined)), joined.device)
    candidates = [
        calling(OURS, true, truesum.torch.get_total_norm, tensors),
        calling("PyTorch", true, torch.nn.utils.get_total_norm, tensors),
    ]
    return Case(candidates, [Target(OURS, ["PyTorch"], 1)])


def resident_case(options: Namespace, dtype: torch.dtype) -> Case:
    x = shaped_data(options, dtype)
    total = truth.total(x)
    # However often x is added, the mean stays the same.
    adding = Candidate(
        "truesum add",
        lambda: partial(truesum.Accumulator(device=data.DEVICE).add, x),
        truth.scalar(total / len(x), x.device),
        lambda accumulator: accumulator.mean(dtype="float64"),
    )
    plain = calling(OURS, truth.scalar(total, x.device), truesum.sum, x)
    return Case([adding, plain], [Target("truesum add", [OURS], 1.05)])


def accumulator(options: Namespace) -> Cases:
    for dtype in torch.float32, torch.bfloat16:
        yield f"{type_name(dtype)} GPT-2 norm", partial(total_norm_case, dtype)
    for dtype in SHAPED_TYPES:
        yield f"{type_name(dtype)} resident add", partial(resident_case, options, dtype)
