"""Decimal sums, means and roundings, against Python's exact arithmetic."""

import math
import random
import struct
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
from command import FORMATS, exact_sum, nearest, value

from oracle import format_of


def random_cell(rng, reach):
    digits = "".join(rng.choices("0123456789", k=rng.choice([1, 3, 8, 9, 16, 17, 19, 20, 45])))
    point = rng.randint(0, len(digits))
    cell = rng.choice(["", "-"]) + rng.choice([digits, f"{digits[:point]}.{digits[point:]}"])
    return cell + rng.choice(["", f"e{rng.randint(-reach, reach)}"])


def each(tmp_path, inputs, *args):
    """The value of each input, from a single run."""
    for i, data in enumerate(inputs):
        (tmp_path / str(i)).write_bytes(data.encode() if isinstance(data, str) else data)
    rows = value(*args, *range(len(inputs)), cwd=tmp_path).splitlines()
    return [row.split()[0] for row in rows[:-1]]


def random_columns(seed, reach):
    rng = random.Random(seed)
    return [[random_cell(rng, reach) for _ in range(rng.randint(1, 12))] for _ in range(300)]


def test_sums_are_those_of_the_decimals_written(tmp_path):
    columns = random_columns(1, 400)
    got = each(tmp_path, ["\n".join(cells) for cells in columns], "--decimal-point")
    assert [Fraction(text) for text in got] == [exact_sum(cells) for cells in columns]


def test_a_mean_has_17_digits_of_the_exact_quotient(tmp_path):
    ties = [["1.00000000000000005"], ["1.00000000000000015"], ["9.99999999999999995"]]
    columns = [*random_columns(2, 30), *ties]
    got = each(tmp_path, ["\n".join(cells) for cells in columns], "--mean")
    for text, cells in zip(got, columns, strict=True):
        mean = exact_sum(cells) / len(cells)
        assert Decimal(text) == Context(prec=17).divide(mean.numerator, mean.denominator), cells


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("op", [[], ["--mean"]])
def test_dtype_rounds_the_exact_decimal_once(tmp_path, kind, op):
    precision, least, _ = format_of(FORMATS[kind])
    exact = Context(prec=2000)
    ties = [exact.add(1, exact.power(2, -precision)), exact.power(2, least - 1)]
    near_ties = [[str(tie), nudge] for tie in ties for nudge in ("0", "1e-1500", "-1e-1500")]
    columns = [*random_columns(3, 12), *near_ties, ["1e400"], ["-1e-400"]]
    got = each(tmp_path, ["\n".join(cells) for cells in columns], "--hex", "--dtype", kind, *op)
    want = [nearest(exact_sum(cells) / (len(cells) if op else 1), kind) for cells in columns]
    assert [float.fromhex(text).hex() for text in got] == [number.hex() for number in want]


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_parse_rounds_each_cell_as_a_program_would(kind):
    rng = random.Random(4)
    cells = [random_cell(rng, 32) for _ in range(5000)]
    cells += ["16777217", "16777217.0000000001", "9007199254740993", "4503599627370496.5", "5e-324"]
    rounded = {cell: nearest(Fraction(cell), kind) for cell in cells}
    # Each is cancelled by its float, written in full, so one wrong bit anywhere would show.
    text = "".join(f"{cell}\n{Decimal(-x)}\n" for cell, x in rounded.items() if math.isfinite(x))
    assert value("--parse", kind, "--dtype", "f64", data=text) == "0"


def test_parse_and_the_decimals_differ():
    prices = "0.70\n0.79\n1.00\n1.10\n"
    assert value(data=prices) == "3.59"
    assert value("--parse", "f64", data="0.1\n0.2\n") == "0.30000000000000004"
    assert value("--parse", "f32", "--norm", data="3\n4\n") == "5"


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_print_in_the_shortest_digits(tmp_path, dtype):
    info = np.finfo(dtype)
    step = 1 + info.maxexp // 200
    powers = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp, step))
    noise = np.frombuffer(random.Random(5).randbytes(200 * info.bits // 8), dtype)
    numbers = [*powers, *noise[np.isfinite(noise)], info.max, dtype(2.0**-44)]
    got = each(tmp_path, [x.tobytes() for x in numbers], "--raw", np.dtype(dtype).name)
    want = [np.format_float_scientific(x, unique=True) for x in numbers]
    assert list(map(Decimal, got)) == list(map(Decimal, want))


@pytest.mark.parametrize(
    "number, want",
    [(2.0, "2"), (1500.0, "1500"), (1e16, "1e+16"), (0.0001, "0.0001"), (-1.5e-5, "-1.5e-05")],
)
def test_the_spelling_of_floats(number, want):
    assert value("--raw", "f64", data=struct.pack("<d", number)) == want


def test_special_values():
    assert value("--mean", data="") == "nan"
    assert value(data="inf\n1\n-inf\n") == "nan"
    assert value("--mean", data="1\ninf\n") == "inf"
    assert value("--skip-nan", "--mean", data="1\nnan\n2\n") == "1.5"
    assert value(data="1.50\n-1.5\n") == "0"


def test_a_total_that_underflows_keeps_its_sign():
    assert value("--dtype", "f32", data="-1e-400\n") == "-0"
    assert value("--dtype", "f32", data="-0\n-1\n1\n") == "0"
    tiny = np.complex128(3 - 1e-300j).tobytes()
    assert value("--raw", "c128", "--dtype", "c64", data=tiny) == "3-0j"
