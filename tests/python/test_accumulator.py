"""Accumulator, on the host and on a GPU."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import oracle
import truesum
from oracle import FLOATS, assert_same_bits, expected, make
from truesum import Accumulator


@pytest.fixture
def devices(on):
    """Where an accumulator that takes this back end's arrays can live."""
    return [None, "cuda"] if on.on_gpu else [None]


def assert_gives(on, device, got, want):
    if device is None:
        assert type(got) is float
        assert_same_bits(got, np.float64(want))
    else:
        assert_same_bits(on.get(got), want)


@pytest.mark.parametrize("dtype", [*FLOATS, "uint64"])
def test_each_way_to_add_and_to_round(on, devices, dtype):
    x, y = make("cancel", 20_001, dtype), make("wide", 20_001, dtype)
    for device in devices:
        values = Accumulator(device).add(on.put(x[:7])).add(on.put(x[7:]))
        squares = Accumulator(device).add_squares(on.put(x))
        products = Accumulator(device).add_products(on.put(x), on.put(y))
        assert values.count == squares.count == products.count == len(x)
        for output in FLOATS:
            assert_gives(on, device, values.sum(output), expected("sum", x, dtype=output))
            assert_gives(on, device, values.mean(output), expected("mean", x, dtype=output))
            assert_gives(on, device, squares.sqrt(output), expected("norm", x, dtype=output))
        assert_gives(on, device, products.sum(), expected("dot", x, y, dtype="float64"))


@pytest.mark.parametrize("kind", ["task", "cancel"])
def test_a_variance_and_a_quotient_from_merged_shards(on, devices, kind):
    x, weights = make(kind, 5000, "float32"), make("lognormal", 5000, "float32")
    for device in devices:
        values, squares, products, total = (Accumulator(device) for _ in range(4))
        for part in (slice(7), slice(7, None)):
            shard, its_weights = on.put(x[part]), on.put(weights[part])
            values += Accumulator().add(shard)
            squares += pickle.loads(pickle.dumps(Accumulator().add_squares(shard)))
            products.add_products(shard, its_weights)
            total.add(its_weights)
        for dtype in FLOATS:
            for got, want in [
                (values.var(squares, dtype=dtype), expected("var", x, dtype=dtype)),
                (
                    values.std(squares, correction=1, dtype=dtype),
                    expected("std", x, correction=1, dtype=dtype),
                ),
                (products.divide(total, dtype=dtype), expected("average", x, weights, dtype=dtype)),
            ]:
                assert_gives(on, None, got, want)


def test_accumulators_that_make_no_variance():
    values, squares = Accumulator().add([1, 3]), Accumulator().add_squares([1, 3])
    assert (values.std(squares), squares.divide(Accumulator().add([4]))) == (1, 2.5)
    assert math.isnan(values.var(squares, correction=2))
    assert math.isnan(values.divide(Accumulator()))
    for error, message, call in [
        (ValueError, "of values and then one of", lambda: squares.var(values)),
        (ValueError, "2 values but 4 squares", lambda: values.std(squares + squares)),
        (ValueError, "must not be negative", lambda: values.var(squares, correction=-1)),
        (TypeError, "float type", lambda: values.var(squares, dtype="int64")),
        (TypeError, "expected a truesum.Accumulator", lambda: values.divide(2)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_products_of_two_types(on):
    x = make("wide", 3000, "float32")
    for dtype in ("float64", "bool", "int64"):
        y = make("wide", 3000, dtype)
        got = Accumulator().add_products(on.put(x), on.put(y)).sum()
        assert_gives(on, None, got, expected("dot", x, y, dtype="float64"))


def test_where_and_skip_nan_leave_terms_uncounted(on, devices):
    x, where = on.put(np.array([[1, math.nan], [2, 4]])), on.put(np.array([[True], [False]]))
    for device in devices:
        acc = Accumulator(device).add(x, skip_nan=True)
        assert (float(acc.sum()), acc.count) == (7, 3)
        acc.add_products(x, x[1], where=where, skip_nan=True).add_squares([x, x], skip_nan=True)
        assert (float(acc.sum()), acc.count) == (51, 10)
        assert math.isnan(acc.add(x, where=where).sum())


def test_a_list_of_mixed_types_with_some_empty(on, devices):
    types = [*FLOATS, "int8", "bool"]
    arrays = [make("wide", (i * 977) % 5000, types[i % 6], i) for i in range(200)]
    placed = [on.put(x) for x in arrays]
    total = sum(oracle.exact_sum(x) for x in arrays)
    squares = sum(oracle.exact_dot(x, x) for x in arrays)
    for device in devices:
        acc = Accumulator(device).add([]).add(iter(placed))
        assert (float(acc.sum()), acc.count) == (
            oracle.rounded(total, "float64"),
            sum(map(len, arrays)),
        )
        for acc in (
            Accumulator(device).add_squares(placed),
            Accumulator(device).add_products(placed, placed),
        ):
            assert float(acc.sqrt()) == oracle.rounded_sqrt(squares, "float64")


def test_merging_and_copying(on, devices):
    x = make("wide", 999, "float64")
    want = Accumulator().add([x, x]).to_bytes()
    for left in devices:
        for right in devices:
            a, b = Accumulator(left).add(on.put(x)), Accumulator(right).add(on.put(x[::-1]))
            twin = copy.deepcopy(a)
            assert (a + b).to_bytes() == want
            assert a.count == b.count == len(x)
            a += a
            twin += b
            assert a.to_bytes() == twin.to_bytes() == want
            assert pickle.loads(pickle.dumps(a)).to_bytes() == want


def test_a_failed_add_changes_nothing(on, devices):
    x, z = on.put(np.ones(3)), on.put(np.ones(3, np.complex64))
    for device in devices:
        acc = Accumulator(device).add(x)
        saved = acc.to_bytes()
        for error, message, method, arguments, options in [
            (TypeError, "takes real arrays", acc.add, ([x, z],), {}),
            (TypeError, "expected an array", acc.add, ([x, "3"],), {}),
            (TypeError, "floats and ints", acc.add, ([1.0, x],), {}),
            (TypeError, "single array", acc.add, ([x, x],), {"where": x > 0}),
            (ValueError, "same number of arrays", acc.add_products, ([x, x], [x]), {}),
            (ValueError, "broadcast", acc.add_products, ([x, x], [x, x[:2]]), {}),
            (TypeError, "float type|int64", acc.sum, ("int64",), {}),
        ]:
            with pytest.raises(error, match=message):
                method(*arguments, **options)
        assert acc.to_bytes() == saved


def test_threads_may_share_one(on, devices):
    x = on.put(np.ones(50_000, np.float32))
    for device in devices:
        acc = Accumulator(device)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(acc.add, [x] * 64))
        assert float(acc.sum()) == acc.count == 64 * 50_000


def test_numbers_count_as_arrays_do():
    x = np.array([2**62 + 1, -3, 0])
    for method in (Accumulator.add, Accumulator.add_squares):
        assert method(Accumulator(), x.tolist()).to_bytes() == method(Accumulator(), x).to_bytes()
    assert Accumulator().add(0.5).add_products([2, 3], (n for n in [4, 5])).sum() == 23.5


def test_a_generator_may_reuse_its_buffer():
    def blocks():
        block = np.empty(4)
        for value in range(5):
            block[:] = value
            yield block

    assert Accumulator().add(blocks()).sum() == 40


def test_empty_and_special_totals():
    assert repr(Accumulator()) == "<truesum.Accumulator sum=0.0 count=0>"
    assert math.isnan(Accumulator().mean())
    assert math.isnan(Accumulator().add([-1]).sqrt())
    plus, minus = Accumulator().add([math.inf]), Accumulator().add([-math.inf])
    assert (plus.sum(), minus.mean("float16")) == (math.inf, -math.inf)
    assert math.isnan((plus + minus).sum())


def test_merges_repeat_until_the_count_is_full():
    acc = Accumulator().add_squares([1.5e308])
    for _ in range(62):
        acc += acc
    with pytest.raises(ValueError, match="count"):
        acc += acc
    assert acc.count == 2**62


def test_bad_devices_and_operands():
    with pytest.raises(ValueError, match="device must be"):
        Accumulator("tpu")
    with pytest.raises(TypeError, match="unsupported operand"):
        Accumulator() + 1
    with pytest.raises(TypeError, match="expected a truesum.Accumulator"):
        truesum.mpi.all_reduce(1.0, None)


def test_one_on_a_gpu_gives_floats_until_it_is_fed(on_gpu):
    acc = Accumulator("cuda:0")
    assert repr(acc.sum()) == "0.0"
    acc += Accumulator().add([1.5])
    assert repr(acc.add([1]).sum()) == "2.5"
    with pytest.raises(ValueError, match="is on cpu but the accumulator is on cuda:0"):
        acc.add(np.ones(2))
    fed = Accumulator("cuda").add(on_gpu.put(np.ones(2)))
    assert on_gpu.get((acc + fed).sum()) == 4.5


def test_memory_that_is_used_again_starts_empty(on_gpu):
    x = on_gpu.put(np.ones(100_000))
    totals = [Accumulator("cuda").add(x).sum() for _ in range(50)]
    assert {float(total) for total in totals} == {100_000}
