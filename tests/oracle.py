"""What the results must be, worked out in Python integers, and the kinds of data to try.

Nothing here uses truesum. Types are given by name, as in "bfloat16".
"""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

KINDS = ["task", "normal", "lognormal", "wide", "cancel"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["bool", *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u"))]
COMPLEXES = ["complex64", "complex128"]
PART_TYPE = {"complex64": "float32", "complex128": "float64"}


def format_of(dtype):
    """The significand's bits, the least subnormal's exponent, and the exponent that overflows."""
    facts = ml_dtypes.finfo(np.dtype(dtype))
    return facts.nmant + 1, facts.minexp - facts.nmant, facts.maxexp


def _as_scaled_integers(x):
    """int64 arrays m and e, with x == m * 2**e and |m| < 2**53."""
    fractions, exponents = np.frexp(x.astype(np.float64))
    return (fractions * 2.0**53).astype(np.int64), exponents.astype(np.int64) - 53


def _sum_scaled(integers, exponents):
    """Tallies 21 bits at a time for each exponent, which a double holds for 2**32 terms."""
    if integers.size == 0:
        return Fraction(0)
    least = int(exponents.min())
    bins = exponents - least
    total = 0
    for shift in (0, 21, 42):
        bits = integers >> shift if shift == 42 else (integers >> shift) & (2**21 - 1)
        tallies = np.bincount(bins, bits)
        total += sum(int(tallies[i]) << (int(i) + shift) for i in np.flatnonzero(tallies))
    return total * Fraction(2) ** least


def _is_integer(x):
    return x.dtype.kind in "biu"


def _fractions(x):
    return map(Fraction, (x if _is_integer(x) else x.astype(np.float64)).tolist())


def exact_sum(x):
    """The sum of a finite real array, as a Fraction."""
    x = np.asarray(x).ravel()
    if _is_integer(x):
        return Fraction(sum(x.tolist()))
    return _sum_scaled(*_as_scaled_integers(x))


def exact_dot(x, y):
    """The sum of the products of two finite real arrays, as a Fraction."""
    x, y = (array.ravel() for array in np.broadcast_arrays(x, y))
    if _is_integer(x) and _is_integer(y):
        return Fraction(sum(a * b for a, b in zip(x.tolist(), y.tolist(), strict=True)))
    if _is_integer(x) or _is_integer(y):
        return sum((a * b for a, b in zip(_fractions(x), _fractions(y), strict=True)), Fraction())
    if x.itemsize <= 4 and y.itemsize <= 4:
        return exact_sum(x.astype(np.float64) * y.astype(np.float64))
    (a, a_exponents), (b, b_exponents) = _as_scaled_integers(x), _as_scaled_integers(y)
    (a_high, a_low), (b_high, b_low) = np.divmod(a, 2**27), np.divmod(b, 2**27)
    columns = [a_low * b_low, a_low * b_high + a_high * b_low, a_high * b_high]
    exponents = a_exponents + b_exponents
    return sum(_sum_scaled(column, exponents + 27 * i) for i, column in enumerate(columns))


def rounded(value, dtype):
    """A Fraction rounded once, to nearest with ties to even, as a float."""
    if value == 0:
        return 0.0
    precision, least, limit = format_of(dtype)
    top, bottom = abs(value.numerator), value.denominator
    exponent = max(top.bit_length() - bottom.bit_length() - precision, least)
    while True:
        divisor = bottom << max(exponent, 0)
        quotient, remainder = divmod(top << max(-exponent, 0), divisor)
        if quotient.bit_length() <= precision:
            break
        exponent += 1
    quotient += 2 * remainder + (quotient & 1) > divisor
    overflows = quotient.bit_length() + exponent > limit
    size = math.inf if overflows else math.ldexp(quotient, exponent)
    return size if value > 0 else -size


def rounded_sqrt(value, dtype):
    """The root of a Fraction, rounded once."""
    guard_bits = 1200  # far below half of the least subnormal, so no tie lies within one unit
    square, remainder = divmod(value.numerator << (2 * guard_bits), value.denominator)
    root = math.isqrt(square)
    is_inexact = remainder != 0 or root * root != square
    return rounded(Fraction(2 * root + is_inexact, 2 ** (guard_bits + 1)), dtype)


def _non_finite_total(x, y):
    """NaN or an infinity if any term is one, or else None."""
    x, y = x.astype(np.float64), np.ones(x.shape) if y is None else y.astype(np.float64)
    special = ~(np.isfinite(x) & np.isfinite(y))
    if not special.any():
        return None
    with np.errstate(invalid="ignore"):
        total = float((x[special] * y[special]).sum())
    return math.nan if math.isnan(total) else total


def _total(pairs):
    """The sum of each pair's products, or its terms if it has no y: a Fraction, or else a float
    that is not finite."""
    specials = [total for x, y in pairs if (total := _non_finite_total(x, y)) is not None]
    if specials:
        return math.nan if math.isnan(sum(specials)) else specials[0]
    return sum(exact_sum(x) if y is None else exact_dot(x, y) for x, y in pairs)


def _quotient(top, bottom):
    if isinstance(bottom, float) or bottom == 0 or top != top:
        return math.nan
    return (top if bottom > 0 else -top) if isinstance(top, float) else top / bottom


def _variance(x, correction):
    n, total = x.size, _total([(x, None)])
    if isinstance(total, float) or n <= correction:
        return math.nan
    return (n * exact_dot(x, x) - total**2) / (n * (n - correction))


def _parts(x):
    return [x.real, x.imag] if x.dtype.kind == "c" else [x]


def _sums_of_products(x, y):
    """One for each part of the result. A real factor has no imaginary part, not one of 0."""
    if x.dtype.kind == "c" and y is not None and y.dtype.kind == "c":
        real, imag = [(x.real, y.real), (-x.imag, y.imag)], [(x.real, y.imag), (x.imag, y.real)]
        return [_total(real), _total(imag)]
    return [_total([(a, b)]) for a in _parts(x) for b in ([None] if y is None else _parts(y))]


def _unrounded(op, x, y, correction):
    """Each part of one result, before any root."""
    if op in ("var", "std"):
        return [_variance(x, correction)]
    if op == "norm":
        return [_total([(part, part) for part in _parts(x)])]
    if op == "norm1":
        return [sum(map(abs, _fractions(x))) if _is_integer(x) else _total([(abs(x), None)])]
    totals = _sums_of_products(x, y)
    if op in ("mean", "average"):
        divisor = x.size if y is None else _total([(y, None)])
        return [_quotient(total, divisor) for total in totals]
    return totals


def _as_type(parts, dtype, takes_root=False):
    if dtype in INTEGERS:
        return np.array(int(parts[0]) % 2**64, np.uint64).astype(dtype)
    part_type, finish = PART_TYPE.get(dtype, dtype), rounded_sqrt if takes_root else rounded
    floats = [part if isinstance(part, float) else finish(part, part_type) for part in parts]
    return np.array(floats, part_type).view(dtype)[0]


def default_type(op, dtype, unsigned_sums=True, y_type=None):
    types = {dtype, y_type or dtype}
    floats = {PART_TYPE.get(name, name) for name in types if name not in INTEGERS}
    if floats:
        part = floats.pop() if len(floats) == 1 else max(floats | {"float32"})
        is_complex = op != "norm" and types & set(COMPLEXES)
        return COMPLEXES[part == "float64"] if is_complex else part
    if op not in ("sum", "nansum", "dot", "cumsum"):
        return "float64"
    is_unsigned = {name[0] for name in types} - {"b"} == {"u"}
    return "uint64" if unsigned_sums and is_unsigned else "int64"


def expected(op, x, y=None, *, axis=None, dtype=None, keepdims=False, where=True, **options):
    """What truesum's function named `op` must give, as a NumPy array. For average, y is the
    weights, which broadcast as they are. The options are skip_nan, correction and ord."""
    x, y = np.asarray(x), None if y is None else np.asarray(y)
    dtype = dtype or default_type(op, x.dtype.name, y_type=None if y is None else y.dtype.name)
    x, factor, where = np.broadcast_arrays(x, x if y is None else y, where)
    if op.startswith("nan") or options.get("skip_nan"):
        where = where & (x == x) & (factor == factor)
    op = "norm1" if options.get("ord") == 1 else op.removeprefix("nan")
    axes = range(x.ndim) if axis is None else [a % x.ndim for a in np.atleast_1d(axis).tolist()]
    result = np.empty([1 if a in axes else n for a, n in enumerate(x.shape)], dtype)
    for index in np.ndindex(result.shape):
        box = (*(slice(None) if a in axes else i for a, i in enumerate(index)), ...)
        terms = x[box][where[box]]
        factors = None if y is None else factor[box][where[box]]
        parts = _unrounded(op, terms, factors, options.get("correction", 0))
        result[index] = _as_type(parts, dtype, takes_root=op in ("norm", "std"))
    return result if keepdims else result.squeeze(tuple(axes))


def _running_totals(x):
    total, special = Fraction(), 0.0
    for value in (x if _is_integer(x) else x.astype(np.float64)).tolist():
        if math.isfinite(value):
            total += Fraction(value)
        else:
            special += value
        yield total if special == 0 else math.nan if math.isnan(special) else special


def expected_prefixes(x, axis=None, *, dtype=None, skip_nan=False):
    """What cumsum must give."""
    x = np.asarray(x)
    dtype = dtype or default_type("cumsum", x.dtype.name)
    x = np.where(x == x, x, np.zeros((), x.dtype)) if skip_nan else x
    runs = x.ravel() if axis is None else np.moveaxis(x, axis, -1)
    result = np.empty(runs.shape, dtype)
    for index in np.ndindex(runs.shape[:-1]):
        totals = zip(*map(_running_totals, _parts(runs[index])), strict=True)
        result[index] = [_as_type(parts, dtype) for parts in totals]
    return result if axis is None else np.moveaxis(result, -1, axis)


def expected_segments(x, offsets, dtype=None):
    dtype = dtype or default_type("sum", x.dtype.name)
    result = np.empty((len(offsets) - 1, *x.shape[1:]), dtype)
    for i in range(len(result)):
        result[i] = expected("sum", x[offsets[i] : offsets[i + 1]], axis=0, dtype=dtype)
    return result


def assert_same_bits(got, want):
    """The type, the shape and every bit, so that the sign of a zero or of a NaN counts."""
    __tracebackhide__ = True
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (
        f"got {got.dtype} {got.shape}, not {want.dtype} {want.shape}"
    )
    if got.tobytes() != want.tobytes():
        wrong = [i for i in np.ndindex(got.shape) if got[i].tobytes() != want[i].tobytes()]
        first = wrong[0]
        raise AssertionError(
            f"{len(wrong)} of {got.size} results differ; at {first}, got {got[first]!r} "
            f"({got[first].tobytes().hex()}), not {want[first]!r} ({want[first].tobytes().hex()})"
        )


def _wide(rng, n, dtype):
    _, least, limit = format_of(dtype)
    # Short of the top, so that most sums stay finite.
    return rng.standard_normal(n) * 2.0 ** rng.integers(least + 2, limit - limit // 8 - 11, n)


def _cancelling(rng, n, dtype):
    """Wide values and their negations, which leave a total just past a tie."""
    precision, least, _ = format_of(dtype)
    remainder = [1.0, 2.0**-precision, 2.0**least, 0.0][: n if n < 4 else 4 - n % 2]
    wide = _wide(rng, (n - len(remainder)) // 2, dtype)
    return rng.permutation(np.concatenate([wide, -wide, remainder]))


def make(kind, n, dtype, seed=0):
    """n values of one of KINDS. Integers and bools span their type, whatever the kind."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    if dtype in COMPLEXES:
        parts = [make(kind, n, PART_TYPE[dtype], 2 * seed + part) for part in (0, 1)]
        return np.stack(parts, -1).view(dtype)[:, 0].copy()
    if dtype in INTEGERS:
        least, most = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return rng.integers(least, most, n, dtype, endpoint=True)
    if kind == "task":
        values = rng.normal(rng.uniform(-100, 100), rng.uniform(0.1, 10), n)
    elif kind == "normal":
        values = rng.standard_normal(n)
    elif kind == "lognormal":
        values = rng.lognormal(0, 1 if dtype == "float16" else 5, n) * rng.choice([-1.0, 1.0], n)
    else:
        values = (_wide if kind == "wide" else _cancelling)(rng, n, dtype)
    return values.astype(dtype)
