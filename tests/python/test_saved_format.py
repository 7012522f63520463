"""The files in tests/golden were saved in format version 1. Every release must open them.

Never regenerate them. The decoder here follows docs/format.md, and shares nothing with the library.
"""

import math
import pickle
import struct
import sys
import zlib
from fractions import Fraction
from pathlib import Path

import pytest

import oracle
from truesum import Accumulator

GOLDEN = Path(__file__).parents[1] / "golden"
LAYOUT = struct.Struct("<8sIIqq136iI")
UNIT = Fraction(1, 2**2166)
LARGEST, LEAST = sys.float_info.max, 5e-324

# name: values, values to square, pairs to multiply, and the code of a total that is not finite
CONTENTS = {
    "empty": ([], [], [], 0),
    "tenths": ([0.1] * 10, [], [], 0),
    "negative": ([-1e300, 1, 2.0**-31, -LEAST], [], [], 0),
    "cancelled": ([7.0, -7.0, -0.0], [], [], 0),
    "squares": ([], [3, 4, 2**63], [], 0),
    "extremes": ([1], [LEAST], [(LARGEST, -LARGEST), (LARGEST, -LARGEST)], 0),
    "nan": ([1, math.nan], [], [], 1),
    "plus_infinity": ([1], [-math.inf], [], 2),
    "minus_infinity": ([-math.inf, 1], [], [], 4),
}


def build(name):
    values, squares, pairs, _ = CONTENTS[name]
    acc = Accumulator().add(values).add_squares(squares)
    return acc.add_products([a for a, _ in pairs], [b for _, b in pairs])


def saved(name):
    return (GOLDEN / f"v1_{name}.tsum").read_bytes()


def with_checksum(body):
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.parametrize("name", CONTENTS)
def test_a_golden_file_holds_what_the_format_says(name):
    values, squares, pairs, special = CONTENTS[name]
    terms = [(v, 1) for v in values] + [(v, v) for v in squares] + pairs
    total = 0 if special else sum(Fraction(a) * Fraction(b) for a, b in terms)
    *header, checksum = LAYOUT.unpack(saved(name))
    header, digits = header[:5], header[5:]
    assert header == [b"\x89TRUESUM", 1, special, len(terms), len(squares)]
    assert sum(digit << (32 * i) for i, digit in enumerate(digits)) * UNIT == total
    assert checksum == zlib.crc32(saved(name)[:-4])

    loaded = Accumulator.from_bytes(saved(name))
    want = {1: math.nan, 2: math.inf, 4: -math.inf}.get(special) or oracle.rounded(total, "float64")
    oracle.assert_same_bits(loaded.sum(), want)
    assert loaded.count == len(terms)
    assert loaded.to_bytes() == build(name).to_bytes() == saved(name)


def test_a_golden_pickle_opens():
    assert pickle.loads((GOLDEN / "v1_tenths.pickle").read_bytes()).to_bytes() == saved("tenths")


def test_every_truncation_and_changed_bit_is_refused():
    good = saved("negative")
    number = int.from_bytes(good, "little")
    changed = [(number ^ 1 << bit).to_bytes(len(good), "little") for bit in range(8 * len(good))]
    for damaged in [*(good[:n] for n in range(len(good))), good + b"\0", *changed]:
        with pytest.raises(ValueError, match="accumulator"):
            Accumulator.from_bytes(damaged)


def test_a_newer_format_asks_for_an_upgrade():
    good = saved("tenths")
    with pytest.raises(ValueError, match="version 2.*upgrade"):
        Accumulator.from_bytes(with_checksum(good[:8] + struct.pack("<I", 2) + good[12:-4]))


@pytest.mark.parametrize("fields", [(0, -1, 0), (0, 10, 11), (0, 0, 0), (1, 10, 0), (8, 10, 0)])
def test_fields_that_contradict_each_other_are_refused(fields):
    good = saved("tenths")
    with pytest.raises(ValueError, match="contradict"):
        Accumulator.from_bytes(
            with_checksum(good[:12] + struct.pack("<Iqq", *fields) + good[32:-4])
        )
