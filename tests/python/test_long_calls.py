"""Host calls that are long enough to release the GIL, and to look for Ctrl-C.

The arrays repeat a little memory, so their totals follow from those of small ones.
"""

import itertools
import signal
import threading

import numpy as np
import pytest

import oracle
import truesum
from oracle import assert_same_bits, make

REPEATS = 2**12 + 1  # of 2**13 float64 values or more: over 256 MiB


def repeated(row, times=REPEATS):
    return np.broadcast_to(row, (times, *row.shape))


def windows(count, length, dtype="float64"):
    """Overlapping rows of a vector; the vector; and how often each of its values shows."""
    base = make("wide", 2 * count + length, dtype)
    rows = np.lib.stride_tricks.sliding_window_view(base, length)[::2][:count]
    edges = np.zeros(len(base) + 1)
    np.add.at(edges, 2 * np.arange(count), 1)
    np.add.at(edges, 2 * np.arange(count) + length, -1)
    return rows, base, edges.cumsum()[:-1]


def test_each_operation_at_length():
    x, base, uses = windows(REPEATS, 2**13)
    total = oracle.exact_dot(base, uses)
    assert truesum.sum(x) == oracle.rounded(total, "float64")
    assert truesum.mean(x[::-1].T, keepdims=True) == oracle.rounded(total / x.size, "float64")
    assert truesum.Accumulator().add([x, base[:0]]).sum() == oracle.rounded(total, "float64")

    row, where = make("normal", 2**13, "float64"), make("normal", 2**13, "bool")
    squares = REPEATS * oracle.exact_dot(row[where], row[where])
    assert truesum.norm(repeated(row), where=where) == oracle.rounded_sqrt(squares, "float64")
    got = truesum.dot(row, repeated(row), axis=(0, 1), where=where)
    assert got == oracle.rounded(squares, "float64")


@pytest.mark.parametrize("length", [2**13, 2**14 + 3])
def test_axes_at_length(length):
    x, _, _ = windows(2**25 // length + 1, length)
    rows, columns = truesum.sum(x, 1), truesum.mean(x, 0)
    for i in (0, 1, -2, -1):
        assert_same_bits(rows[i], oracle.expected("sum", x[i]))
        assert_same_bits(columns[i], oracle.expected("mean", x[:, i]))
    assert_same_bits(rows, np.concatenate([truesum.sum(half, 1) for half in np.array_split(x, 2)]))


def test_integers_and_complex_numbers_at_length():
    row = make("normal", 2**13, "uint64")
    assert int(truesum.sum(repeated(row))) == REPEATS * sum(row.tolist()) % 2**64
    z = make("wide", 2**12, "complex128")
    assert_same_bits(truesum.mean(repeated(z)), oracle.expected("mean", z))


def test_segments_at_length():
    x, _, _ = windows(2**12 + 50, 2**13)
    offsets = [1, 3, 3, 2**12 + 20, 2**12 + 30, 2**12 + 49]
    got = truesum.segment_sum(x, offsets)
    for column in (0, 77, -1):
        assert_same_bits(got[:, column], oracle.expected_segments(x[:, column], offsets))


def test_a_thread_with_the_least_stack():
    x = repeated(np.ones(2**13))
    got = []

    def call():
        got.extend([truesum.sum(x), truesum.sum(x, 0)[0], truesum.Accumulator().add([x]).sum()])

    previous = threading.stack_size(2**15)
    try:
        thread = threading.Thread(target=call)
        thread.start()
    finally:
        threading.stack_size(previous)
    thread.join()
    assert got == [x.size, len(x), x.size]


@pytest.fixture
def interrupt_soon():
    """Ctrl-C, from a thread that can send it only while the GIL is free."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, previous)


ENDLESS = repeated(np.ones(2**12), 2**40)


@pytest.mark.parametrize(
    "call",
    [
        lambda acc: truesum.sum(ENDLESS),
        lambda acc: truesum.norm(ENDLESS, axis=0),
        lambda acc: truesum.segment_sum(ENDLESS, [0, 1, len(ENDLESS)]),
        lambda acc: acc.add([np.ones(3), ENDLESS]),
        lambda acc: acc.add([ENDLESS[: 2**10]] * 10**5),
        lambda acc: truesum.sum(np.broadcast_to(np.ones(2, "complex64"), (2**50, 2))),
        lambda acc: truesum.sum(ENDLESS[(None,) * (62 if np.__version__ >= "2" else 30)]),
        lambda acc: truesum.mean(np.empty((2**29, 0), "float16"), axis=1),
    ],
)
def test_ctrl_c_stops_a_huge_sum(interrupt_soon, call):
    acc = truesum.Accumulator()
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        call(acc)
    assert acc.count == 0


def test_a_signal_handler_may_sum():
    def handler(*_):
        raise KeyboardInterrupt(truesum.sum(ENDLESS[:1000]))

    previous = signal.signal(signal.SIGALRM, handler)
    try:
        with pytest.raises(KeyboardInterrupt, match="4096000"):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            truesum.sum(ENDLESS)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_signal_stops_an_endless_iterator():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            truesum.sum(itertools.repeat(1.0))
    finally:
        signal.signal(signal.SIGALRM, previous)
