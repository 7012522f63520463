"""The classic methods: each counts every value once, and stays within its own error bound."""

import math

import numpy as np
import pytest

import truesum

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

REPEATABLE = ["double_last_block", "two_pass", "kahan"]
METHODS = [*REPEATABLE, "double_atomic", "chunked_atomic", "unrolled"]
# Around the tiles, and each size at which some method changes its launch.
SIZES = [0, 1, 2, 3, 4, 5, 7, 63, 64, 1023, 1024, 1025, 4096, 4099, 16384, 16385, 25600, 25603]
SIZES += [51200, 1_999_999, 2_000_000, 20_000_001, 52_428_800]
FLOAT_UNIT, DOUBLE_UNIT = 2.0**-24, 2.0**-53


def gamma(additions, unit):
    """The relative error of a term that passes through so many roundings (Higham)."""
    return additions * unit / (1 - additions * unit)


def error_bound(method, n, total, magnitude):
    lanes, edge, block = 2, 1, 10  # a float4's tree, the unaligned ends, two warp trees
    if method.startswith("double"):
        in_double = gamma(n, DOUBLE_UNIT) * magnitude
        return in_double + FLOAT_UNIT * (abs(total) + in_double)
    if method == "kahan":
        second_pass = math.ceil(min(4096, math.ceil(n / 256)) / 256) + block
        # Compensation leaves two roundings and second-order terms, which a third covers.
        depth = 3 + block + second_pass
    elif method == "two_pass":
        sms = torch.cuda.get_device_properties(0).multi_processor_count
        blocks = 1 if n <= 1024 else min(sms * (1 if n <= 16384 else 4), math.ceil(n / 512))
        first_pass = lanes + math.ceil(n / (16 * 128 * blocks)) + 4 + block
        depth = first_pass + math.ceil(blocks / 256) + block
    else:
        tiles = 25 if method == "unrolled" else 16 if n >= 2e7 else 8 if n >= 2e6 else 4
        depth = lanes + tiles + edge + block + math.ceil(n / (1024 * tiles))
    return gamma(depth, FLOAT_UNIT) * magnitude


def signs(n):
    """Values of 1 and -1, on which every method is exact."""
    generator = torch.Generator("cuda").manual_seed(n)
    return torch.randint(0, 2, (n,), device="cuda", generator=generator) * 2.0 - 1


@pytest.mark.parametrize("method", METHODS)
def test_every_value_counts_once_at_any_alignment(method):
    for n in SIZES:
        values = signs(n)
        expected = values.long().sum().item()
        for offset in range(4):
            fenced = torch.full((n + 8,), math.nan, device="cuda")
            x = fenced[offset : offset + n].copy_(values)
            assert truesum.classic.sum(x, method).item() == expected, (n, offset)


@pytest.mark.parametrize("n", [1000, 16385, 1_638_400, 3_000_001, 20_000_001])
@pytest.mark.parametrize("offset", [0, 35.3])
def test_errors_stay_within_their_bounds(n, offset):
    # On a grid of 2^-20, so that 64-bit integers give the true sum.
    x = np.round((np.random.default_rng(n).standard_normal(n) + offset) * 2**20).astype(np.float32)
    total, magnitude = (int(v.astype(np.int64).sum()) / 2**20 for v in (x, np.abs(x)))
    on_gpu = torch.from_numpy(x / 2**20).cuda()
    for method in METHODS:
        error = abs(truesum.classic.sum(on_gpu, method).item() - total)
        assert error <= error_bound(method, n, total, magnitude), method


def test_kahan_compensates():
    threads = 4096 * 256
    x = torch.full((65 * threads,), 2.0**-25, device="cuda")
    x[:threads] = 1
    assert truesum.classic.sum(x, "kahan").item() == threads * (1 + 2.0**-19)


@pytest.mark.parametrize("method", [*REPEATABLE, "double_atomic"])
def test_bits_repeat_without_float_atomics(method):
    x = torch.randn(5_000_011, device="cuda", generator=torch.Generator("cuda").manual_seed(0))
    if method in REPEATABLE:
        x *= torch.exp(5 * x.roll(1))
    else:
        # Double atomics land in any order too. That cannot show where the doubles are exact.
        x = (x * 2**20).round()
    assert len({truesum.classic.sum(x, method).item() for _ in range(30)}) == 1


@pytest.mark.parametrize("method", METHODS)
def test_subnormals_and_non_finite_values(method):
    x = torch.ones(300_001, dtype=torch.int32, device="cuda").view(torch.float32)
    assert truesum.classic.sum(x, method).view(torch.int32).item() == len(x)
    x = torch.ones(3_000_000, device="cuda")
    x[5] = math.inf
    assert truesum.classic.sum(x, method).item() == math.inf
    x[-5] = -math.inf
    assert truesum.classic.sum(x, method).isnan()
    assert truesum.classic.sum(x[6:-5], method).item() == len(x) - 11


def test_streams_do_not_share_scratch_and_leave_it_clean():
    inputs = [signs(4_000_000 + k) for k in range(4)]
    streams = [torch.cuda.Stream() for _ in inputs]
    torch.cuda.synchronize()
    results = [[] for _ in inputs]
    for method in METHODS * 5:
        for x, stream, sums in zip(inputs, streams, results, strict=True):
            with torch.cuda.stream(stream):
                sums += [truesum.classic.sum(x, method), truesum.sum(x)]
    torch.cuda.synchronize()
    for x, sums in zip(inputs, results, strict=True):
        assert set(torch.stack(sums).tolist()) == {x.long().sum().item()}


@pytest.mark.parametrize("method", METHODS)
def test_a_graph_sees_new_data(method):
    x = torch.zeros(100_000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = truesum.classic.sum(x, method)
    for value in 1, 3:
        x.fill_(value)
        graph.replay()
        assert result.item() == value * len(x)


def test_lengths_past_32_bits():
    n = 2**32 + 5
    if torch.cuda.mem_get_info()[0] < 5 * n:
        pytest.skip("needs 20 GiB of GPU memory")
    x = torch.zeros(n, device="cuda")
    for power, index in enumerate([0, 2**31, 2**32 - 1, 2**32, n - 1]):
        x[index] = 2**power
    sums = [truesum.classic.sum(x, method).item() for method in METHODS]
    del x
    torch.cuda.empty_cache()
    assert sums == [31] * len(METHODS)
