"""Random types, operations, masks, shapes, strides and axes; and what must never matter."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracle
import truesum
from oracle import COMPLEXES, FLOATS, INTEGERS, KINDS, assert_same_bits, make

OPS = ["sum", "mean", "nansum", "nanmean", "norm", "dot"]
seeds = st.integers(0, 2**16)
real_types = st.sampled_from(FLOATS * 3 + INTEGERS)


@st.composite
def values(draw, n, dtype):
    """One of the kinds or else raw bits, perhaps with a few special values."""
    seed = draw(seeds)
    kind = draw(st.sampled_from([*KINDS, "bits"]))
    x = make("normal" if kind == "bits" else kind, n, dtype, seed)
    if dtype in FLOATS and n:
        if kind == "bits":
            x = make("normal", n, f"uint{8 * x.itemsize}", seed).view(dtype)
            exponent_is_full = (x.view(f"u{x.itemsize}") << 1) >= (
                np.array(math.inf, dtype).view(f"u{x.itemsize}") << 1
            )
            x[exponent_is_full] = 0
        specials = st.sampled_from([math.nan, math.inf, -math.inf, -0.0])
        if draw(st.integers(0, 3)) == 3:
            for special in draw(st.lists(specials, max_size=3)):
                x[draw(st.integers(0, n - 1))] = special
    return x


@st.composite
def shapes(draw):
    """A few short axes, of which one may be long."""
    shape = draw(st.lists(st.sampled_from([2, 3, 1, 4, 5, 0, 2, 3]), max_size=4))
    long_axis = draw(st.none() | st.integers(0, len(shape)))
    if long_axis is not None:
        shape.insert(long_axis, draw(st.sampled_from([33, 64, 257, 1500])))
    return shape, long_axis


@st.composite
def strided(draw, on, shape, dtype):
    """An array of any axis order, with gaps and zero or negative strides; and its NumPy twin."""
    strides, offset, extent = [0] * len(shape), draw(st.integers(0, 3)), 1
    for axis in draw(st.permutations(range(len(shape)))):
        step = draw(st.sampled_from([1, 1, 1, 1, 2, -1, 0]))
        strides[axis] = step * extent
        span = abs(strides[axis]) * max(shape[axis] - 1, 0)
        offset += span if step < 0 else 0
        extent += span + draw(st.sampled_from([0, 0, 0, 1]))
    return on.put_strided(draw(values(extent + 3, dtype)), shape, strides, offset)


@st.composite
def broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :]
    return [draw(st.sampled_from([size, size, 1])) for size in kept]


@st.composite
def axes_of(draw, shape, long_axis):
    axes = {a for a in range(len(shape)) if draw(st.booleans())}
    if math.prod(n for a, n in enumerate(shape) if a not in axes) > 600:
        axes.add(long_axis or 0)  # the oracle is slow for each output
    return tuple(draw(st.sampled_from([a, a - len(shape)])) for a in sorted(axes))


@given(data=st.data())
@settings(max_examples=2 * settings().max_examples)
def test_any_call_matches_the_oracle(on, data):
    draw = data.draw
    op = draw(st.sampled_from(OPS))
    dtype = draw(real_types | st.sampled_from(COMPLEXES) if op in OPS[:2] else real_types)
    shape, long_axis = draw(shapes())
    x, x_twin = draw(strided(on, shape, dtype))
    y = y_twin = where = where_twin = None
    if op == "dot":
        y, y_twin = draw(strided(on, draw(broadcastable(shape)), dtype))
    if draw(st.booleans()):
        where, where_twin = draw(strided(on, draw(broadcastable(shape)), "bool"))
    options = {
        "axis": draw(axes_of(shape, long_axis)),
        "keepdims": draw(st.booleans()),
        "dtype": draw(st.sampled_from([None, *(COMPLEXES if dtype in COMPLEXES else FLOATS)])),
    }
    if len(options["axis"]) == 1:
        (options["axis"],) = options["axis"]
    got = getattr(truesum, op)(*([x] if y is None else [x, y]), where=where, **options)
    on.compare(got, op, x_twin, y_twin, where=where_twin, **options)


@given(data=st.data())
@settings(max_examples=settings().max_examples // 2)
def test_any_segments_match_the_oracle(on, data):
    draw = data.draw
    shape = [draw(st.integers(0, 3000)), *draw(st.lists(st.integers(0, 3), max_size=2))]
    x, twin = draw(strided(on, shape, draw(real_types)))
    offsets = sorted(draw(st.lists(st.integers(0, shape[0]), min_size=1, max_size=12)))
    dtype = draw(st.sampled_from(FLOATS))
    got = truesum.segment_sum(x, on.put(np.array(offsets)), dtype=dtype)
    assert_same_bits(on.get(got), oracle.expected_segments(twin, offsets, dtype))


@given(data=st.data())
@settings(max_examples=settings().max_examples // 2)
def test_order_and_split_never_matter(on, data):
    draw = data.draw
    x = draw(values(draw(st.integers(0, 5000)), draw(real_types)))
    shuffled = np.random.default_rng(draw(seeds)).permutation(x)
    cuts = sorted(draw(st.lists(st.integers(0, len(x)), max_size=5)))
    parts = [on.put(part) for part in np.split(shuffled, cuts)]
    method = draw(st.sampled_from(["add", "add_squares"]))

    whole = getattr(truesum.Accumulator(), method)(on.put(x))
    merged = truesum.Accumulator()
    for part in parts:
        merged += getattr(truesum.Accumulator(), method)(part)
    listed = getattr(truesum.Accumulator(), method)(parts)
    assert whole.to_bytes() == merged.to_bytes() == listed.to_bytes()
    got, op = (merged.sum(), "sum") if method == "add" else (merged.sqrt(), "norm")
    assert_same_bits(got, oracle.expected(op, x, dtype="float64"))


@pytest.fixture
def _restore_threads():
    yield
    truesum.set_num_threads(0)


@pytest.mark.usefixtures("_restore_threads")
@given(data=st.data())
@settings(max_examples=settings().max_examples // 10)
def test_the_thread_count_never_matters(data):
    draw = data.draw
    rows = draw(st.sampled_from([1, 2, 7, 48]))
    x = draw(values(1_200_000 // rows * rows, draw(st.sampled_from(FLOATS))))
    x, axis = draw(st.sampled_from([(x.reshape(rows, -1), 1), (x.reshape(-1, rows), 0)]))
    want = oracle.expected("sum", x, axis=axis)
    for threads in (1, 2, draw(st.integers(3, 9))):
        truesum.set_num_threads(threads)
        assert_same_bits(truesum.sum(x, axis), want)
