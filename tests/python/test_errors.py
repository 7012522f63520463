"""Bad arguments get the error that a NumPy user expects, and nothing is written."""

import numpy as np
import pytest

import truesum


@pytest.mark.parametrize("axis", [2, -3, (0, 5), (1, -1), 2**70])
def test_a_bad_axis(on, axis):
    with pytest.raises(truesum.AxisError, match="out of bounds|repeated") as caught:
        truesum.sum(on.put(np.ones((2, 3))), axis)
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, IndexError)


@pytest.mark.parametrize("axis", [1.0, "0", True, (0, None)])
def test_an_axis_that_is_not_an_int(axis):
    with pytest.raises(TypeError, match="axis must be"):
        truesum.sum(np.ones((2, 3)), axis)


@pytest.mark.parametrize("dtype", [object, "U3", "S1", np.longdouble, "M8[s]", "m8[s]", "f4,f4"])
def test_an_unsupported_type_lists_the_supported_ones(dtype):
    with pytest.raises(TypeError, match="not supported; the types are bool, .*complex128"):
        truesum.sum(np.zeros(2, dtype))
    with pytest.raises(TypeError, match="not supported; the types are"):
        truesum.sum(np.zeros(2), dtype=dtype)


@pytest.mark.parametrize("x", [None, "", object()])
def test_what_is_not_an_array(x):
    with pytest.raises(TypeError, match="expected an array"):
        truesum.sum(x)


def test_arguments_that_do_not_go_together(on):
    table, row = on.put(np.ones((2, 3))), on.put(np.ones(3))
    short, z = on.put(np.ones(2)), on.put(np.ones(3, np.complex64))
    cases = [
        (ValueError, "not a matrix product", lambda: truesum.dot(table, table)),
        (ValueError, "does not broadcast", lambda: truesum.dot(row, short)),
        (TypeError, "expected an array", lambda: truesum.dot(row, [1, 2, 3])),
        (TypeError, "not None", lambda: truesum.dot(row, None)),
        (ValueError, "does not broadcast", lambda: truesum.sum(row, where=table > 0)),
        (TypeError, "where must be bool", lambda: truesum.sum(row, where=row)),
        (TypeError, "where must be bool", lambda: truesum.sum(row, where=[1, 0, 1])),
        (TypeError, "ask for a float type", lambda: truesum.sum(row, dtype="int64")),
        (TypeError, "is complex, so it cannot give", lambda: truesum.sum(z, dtype="float32")),
        (TypeError, "only one of them", lambda: truesum.sum(table, 0, dim=1)),
        (TypeError, "positional", lambda: truesum.norm(table, 1)),
        (TypeError, "offsets must be 32-bit", lambda: truesum.segment_sum(row, row)),
        (ValueError, "at least one entry", lambda: truesum.segment_sum(row, [])),
        (ValueError, "no axis", lambda: truesum.segment_sum(on.put(np.ones(())), [0])),
    ]
    for error, message, call in cases:
        with pytest.raises(error, match=message):
            call()
    assert on.get(truesum.sum(table)) == 6


def test_a_bad_out_is_left_untouched(on):
    if on.name.startswith("jax"):
        pytest.skip("JAX arrays are immutable")
    x = on.put(np.full((3, 3), 7.0))
    for error, message, out in [
        (ValueError, r"out has shape \(4,\)", on.put(np.full(4, 7.0))),
        (ValueError, r"out has shape \(1, 3\)", on.put(np.full((1, 3), 7.0))),
        (TypeError, "out is .*float32", on.put(np.full(3, 7, np.float32))),
        (ValueError, "out overlaps x", x[1]),
    ]:
        with pytest.raises(error, match=message):
            truesum.sum(x, 0, out=out)
        assert (on.get(out) == 7).all()


def test_an_out_that_cannot_be_written():
    with pytest.raises(ValueError, match="read-only"):
        truesum.sum(np.ones((2, 1)), 0, out=np.frombuffer(bytes(8)))
    with pytest.raises(TypeError, match="out must be an array"):
        truesum.sum(np.ones(2), out=np.float64(0))


def test_a_result_too_large_for_memory():
    with pytest.raises(MemoryError):
        truesum.sum(np.broadcast_to(1.0, (2**58, 2)), 1)


def test_mixed_devices(on_gpu):
    x = on_gpu.put(np.ones(3))
    for call in (
        lambda: truesum.sum(x, where=np.ones(3, bool)),
        lambda: truesum.dot(np.ones(3), x),
        lambda: truesum.sum(x, out=np.zeros(())),
        lambda: truesum.segment_sum(x, np.array([0, 3])),
    ):
        with pytest.raises(ValueError, match="is on .* but .* is on .*; move one of them"):
            call()
