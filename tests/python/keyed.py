"""Keys to try, and what keyed sums must give. Nothing here uses truesum."""

import numpy as np

from oracle import COMPLEXES, INTEGERS, exact_sum, expected, rounded


def random_keys(shape, groups, skewed=False, seed=0):
    """Skewed keys follow Zipf's law."""
    u = np.random.default_rng(seed).random(shape)
    return ((groups + 1) ** u - 1 if skewed else u * groups).astype(np.int64).clip(0, groups - 1)


def _members(x, keys, groups, axis, where):
    """For each group, the mask of its terms."""
    where = np.asarray(True if where is None else where)
    if keys.ndim == 1:
        along = [len(keys) if a == axis % x.ndim else 1 for a in range(x.ndim)]
        keys, where = keys.reshape(along), where.reshape(along) if where.ndim == 1 else where
    return [np.broadcast_to(where & (keys == g), x.shape) for g in range(groups)]


def expected_groups(op, x, keys, groups, *, axis=0, where=None, dtype=None, skip_nan=False):
    op, options = "nan" * skip_nan + op, {"axis": axis, "dtype": dtype, "keepdims": True}
    no_groups = expected(op, x, where=False, **options).take([], axis)
    members = _members(x, keys, groups, axis, where)
    return np.concatenate(
        [no_groups, *[expected(op, x, where=m, **options) for m in members]], axis
    )


def _wrapped(total, dtype):
    return np.array(int(total) % 2**64, np.uint64).astype(dtype)


def expected_index_add(target, keys, x, *, axis=0, where=None):
    """x is finite."""
    dtype = target.dtype.name
    if dtype in COMPLEXES:
        pairs = [(target.real, x.real), (target.imag, x.imag)]
        parts = [expected_index_add(t, keys, part, axis=axis, where=where) for t, part in pairs]
        return np.stack(parts, -1).view(dtype)[..., 0]
    members = [np.moveaxis(m, axis, -1) for m in _members(x, keys, target.shape[axis], axis, where)]
    result, x = np.moveaxis(target, axis, -1).copy(), np.moveaxis(x, axis, -1)
    for *lane, g in np.ndindex(result.shape):
        terms, old = x[*lane, :][members[g][*lane, :]], result[*lane, g]
        if terms.size and not np.isfinite(old):
            result[*lane, g] = old if old == old else np.nan
        elif terms.size:
            total = exact_sum(terms) + exact_sum(old)
            result[*lane, g] = (
                _wrapped(total, dtype) if dtype in INTEGERS else rounded(total, dtype)
            )
    return np.moveaxis(result, -1, axis)


def whole_numbers(shape, seed=0):
    """float32 values below 2**39, so that 2**24 of them add up exactly in an int64."""
    rng = np.random.default_rng(seed)
    return (rng.integers(-(2**23), 2**23, shape) << rng.integers(0, 17, shape)).astype(np.float32)


def whole_sums(x, keys, groups):
    """A fast oracle for whole_numbers, by a vector of keys. Converting an int64 rounds once."""
    totals = np.zeros((groups, *x.shape[1:]), np.int64)
    np.add.at(totals, keys, x.astype(np.int64))
    return totals.astype(np.float32)
