"""Calls of every function, each with its operands and its oracle, to run under JAX's transforms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keyed import expected_groups, expected_index_add, random_keys

import oracle
import truesum

GROUPS = 4


class Case(NamedTuple):
    name: str
    call: Callable  # of the operands
    expect: Callable  # likewise
    operands: tuple  # functions of x's shape and type, and a seed

    def make(self, shape, dtype="float32", seed=0):
        return [maker(shape, dtype, seed + 10 * i) for i, maker in enumerate(self.operands)]


def values(shape, dtype, seed):
    return oracle.make("cancel", int(np.prod(shape)), dtype, seed).reshape(shape)


def factors(shape, dtype, seed):
    return oracle.make("normal", int(np.prod(shape)), dtype, seed).reshape(shape)


def doubles(shape, dtype, seed):
    return factors(shape, "float64", seed)


def mask(shape, dtype, seed):
    return np.random.default_rng(seed).random(shape) < 0.7


def gaps(shape, dtype, seed):
    x = values(shape, dtype, seed)
    return x if dtype in oracle.INTEGERS else np.where(mask(shape, dtype, seed), x, x * np.nan)


def keys(shape, dtype, seed):
    """The last group is empty."""
    return random_keys(shape, GROUPS - 1, seed=seed).astype(np.int32)


def offsets(shape, dtype, seed):
    return np.sort(random_keys(GROUPS + 1, shape[0] + 1, seed=seed)).astype(np.int32)


def along(maker, axis):
    return lambda shape, *rest: maker((shape[axis],), *rest)


def column(maker):
    return lambda shape, *rest: maker((shape[0], 1), *rest)


def target(axis):
    return lambda shape, *rest: values((*shape[:axis], GROUPS, *shape[axis + 1 :]), *rest)


def _named(op, options, **operands):
    return "-".join([op, *operands, *(f"{k}={v}".replace(" ", "") for k, v in options.items())])


def plain(op, x=values, y=None, where=None, **options):
    y_name = "weights" if op == "average" else "y"
    makers = {name: maker for name, maker in (("x", x), (y_name, y), ("where", where)) if maker}

    def call(*arrays):
        return getattr(truesum, op)(**dict(zip(makers, arrays, strict=True)), **options)

    def expect(*arrays):
        given = dict(zip(makers, arrays, strict=True))
        other = given.pop(y_name, None)
        if op == "average" and other.ndim == 1 and options.get("axis") == 0:
            other = other[:, None]
        return oracle.expected(op, y=other, **given, **options)

    return Case(_named(op, options, **makers), call, expect, tuple(makers.values()))


def scan(x=values, **options):
    return Case(
        _named("cumsum", options),
        lambda x: truesum.cumsum(x, **options),
        lambda x: oracle.expected_prefixes(x, **options),
        (x,),
    )


def grouped(op, *operands, **options):
    function = getattr(truesum, f"group_{op}")
    return Case(
        _named(f"group_{op}-{len(operands)}", options),
        lambda x, keys, where=None: function(x, keys, GROUPS, where=where, **options),
        lambda x, keys, where=None: expected_groups(op, x, keys, GROUPS, where=where, **options),
        operands,
    )


def added(*operands, axis):
    return Case(
        f"index_add-axis={axis}",
        lambda x, keys, old, where=None: truesum.index_add(old, keys, x, axis=axis, where=where),
        lambda x, keys, old, where=None: expected_index_add(old, keys, x, axis=axis, where=where),
        operands,
    )


# x is a matrix, and comes first.
SUMS = [
    plain("sum"),
    plain("sum", axis=0, keepdims=True),
    plain("sum", axis=(), where=mask),
    plain("sum", axis=-1, where=along(mask, 1), dtype="float64"),
    plain("nansum", gaps, axis=0),
    plain("mean", axis=(1, 0)),
    plain("mean", axis=1, where=column(mask)),
    plain("nanmean", gaps, where=along(mask, 1)),
    plain("norm"),
    plain("norm", axis=0, where=mask),
    plain("dot", y=factors, axis=1),
    plain("dot", gaps, along(factors, 1), column(mask), axis=0, skip_nan=True),
    plain("dot", column(values), along(factors, 1), axis=(0, 1)),
    grouped("sum", values, along(keys, 0)),
    grouped("sum", gaps, keys, mask, axis=1, skip_nan=True),
    grouped("mean", values, along(keys, 0), along(mask, 0)),
    grouped("mean", values, column(keys), axis=1),
    added(values, along(keys, 0), target(0), axis=0),
    added(values, keys, target(1), mask, axis=1),
    Case("segment_sum", truesum.segment_sum, oracle.expected_segments, (values, offsets)),
]
STATISTICS = [
    plain("norm", ord=1, axis=0),
    plain("dot", y=doubles, axis=0),
    plain("var", axis=0),
    plain("std", correction=1, where=mask),
    plain("nanvar", gaps, axis=1, correction=1),
    plain("nanstd", gaps, axis=0, dtype="float64"),
    plain("average", y=along(factors, 0), axis=0),
    plain("average", gaps, along(factors, 1), mask, skip_nan=True),
    scan(),
    scan(axis=0),
    scan(gaps, axis=-1, skip_nan=True, dtype="float64"),
]
CASES = SUMS + STATISTICS
