"""The oracle itself, against plain Fractions and against MPFR."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest

import oracle
import truesum
from backends import need
from oracle import FLOATS, KINDS, make


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", KINDS)
def test_sums_and_products_match_fractions(kind, dtype):
    x, y = make(kind, 101, dtype, 1), make(kind, 101, dtype, 2)
    a, b = ([Fraction(float(value)) for value in array] for array in (x, y))
    assert oracle.exact_sum(x) == sum(a)
    assert oracle.exact_dot(x, y) == sum(p * q for p, q in zip(a, b, strict=True))
    assert oracle.rounded(sum(a), "float64") == math.fsum(a)


@pytest.mark.parametrize("kind", KINDS)
def test_statistics_match_the_standard_librarys(kind):
    x, weights = make(kind, 101, "float32").astype(np.float64), make(kind, 101, "int64")
    values, factors = [Fraction(value) for value in x.tolist()], weights.tolist()
    assert oracle.expected("var", x, correction=1) == float(statistics.variance(values))
    assert oracle.expected("std", x) == statistics.pstdev(x.tolist())
    products = sum(value * factor for value, factor in zip(values, factors, strict=True))
    assert oracle.expected("average", x, weights) == float(products / sum(factors))
    assert oracle.expected_prefixes(x).tolist() == [math.fsum(x[: i + 1]) for i in range(len(x))]


@pytest.mark.parametrize("output", FLOATS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_oracle_and_the_library_agree_with_mpfr(kind, output):
    gmpy2 = need("gmpy2")
    precision, least, limit = oracle.format_of(output)
    rounding = gmpy2.context(precision=precision, emin=least + 1, emax=limit, subnormalize=True)
    for seed, dtype in enumerate(FLOATS * 3):
        x = make(kind, 3 + 20 * seed, dtype, seed)
        with gmpy2.context(precision=4400):
            terms = [gmpy2.mpfr(float(value)) for value in x]
            total, squares = gmpy2.fsum(terms), gmpy2.fsum(term * term for term in terms)
        for op, want in [
            ("sum", rounding.div(total, 1)),
            ("mean", rounding.div(total, len(x))),
            ("norm", rounding.sqrt(squares)),
        ]:
            want = np.array(float(want), output)
            oracle.assert_same_bits(oracle.expected(op, x, dtype=output), want)
            oracle.assert_same_bits(getattr(truesum, op)(x, dtype=output), want)
