"""Totals by key, and of several columns."""

import csv
import gzip
import io
import random
import re
import subprocess
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from command import COMMAND, exact_sum, nearest, npy, refusal, report, rows, run, value

SALES = "region,units,amount\nwest,1,0.10\neast,2,0.25\nwest,3,0.20\n"
BY_REGION = "0.3  west\n0.25  east\n0.55  total"


def keys(*args, **options):
    return [(row["key"], row["value"]) for row in report(*args, **options)["keys"]]


@pytest.mark.parametrize("column", ["amount", "AMOUNT", 3])
@pytest.mark.parametrize("key", ["region", "Region", 1])
def test_keys_come_in_order_of_first_appearance(column, key):
    assert value("-c", column, "--by", key, data=SALES) == BY_REGION


@pytest.mark.parametrize(
    "text, args, want",
    [
        ("year,v\n2023,1\n2024,2\n2023,4\n", "--by year", "5  2023/2  2024/7  total"),
        ("1,5\n2,7\n1,2\n", "--by 1", "7  1/7  2/14  total"),
        ("k,2023,2024\na,1,2\nb,3,5\n", "--by k -c 2024", "2  a/5  b/7  total"),
        ("k,2023,2024\na,1,2\nb,3,5\n", "--by 1 -c 2024", "2  a/5  b/7  total"),
        ("Sales by k\n\nk,v\n,kg\na,1\nk,v\n\na,2\n", "--by k", "3  a/3  total"),
        ("|k|v|\n|---|--:|\n| a |1|\n|a|2|\n", "--by 1 -c 2", "3  a/3  total"),
        (" k | v\n---+---\n a | 1\n a | 2\n(2 rows)\n", "--by k", "3  a/3  total"),
        ("# k v\n1 5\n1 6\n", "--by k -c v", "11  1/11  total"),
        ("v\n1\n2\n1\n", "--by v -c v", "2  1/2  2/4  total"),
        ("k,v\nIncome\na,1\nb,\nSource: us\n", "--by k", "1  a/0  b/1  total"),
        ("k,v\n", "--by k -c v", "0  total"),
        ("", "--by 1 -c 2", "0  total"),
        ("k,v\na,NA\nb,1\n", "--by k --mean", "nan  a/1  b/1  total"),
        ("k,v\na,nan\nb,1\nc,-inf\n", "--by k", "nan  a/1  b/-inf  c/nan  total"),
        ("k,v\na,3\nb,12\na,4\n", "--by k --parse f32 --norm", "5  a/12  b/13  total"),
        ("v,k\n1,a\n5\n9,\n", "--by k", '1  a/14  ""/15  total'),
    ],
)
def test_layouts_and_operations(text, args, want):
    assert value(*args.split(), data=text) == want.replace("/", "\n")


KEYS = [
    "007",
    "7",
    "7.0",
    "NA",
    "a",
    "A",
    "a b",
    "a  b",
    'say "x"',
    '"q"',
    "x,y;z|",
    "1\n2",
    "Zoë €",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_keys_stay_text_however_they_are_saved(delimiter, line_end, encoding):
    out = io.StringIO()
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        writer = csv.writer(out, delimiter=delimiter, lineterminator="\n", quoting=quoting)
        writer.writerows([("v", "k"), *((1, key) for key in KEYS)])
    data = out.getvalue().replace("\n", line_end).encode(encoding)
    assert keys("-c", "v", "--by", "k", data=data) == [(key, "2") for key in KEYS]


def test_padding_and_no_break_spaces_do_not_split_a_key():
    assert keys("--by", 1, data='a b,1\n a\u00a0b ,2\n"a b ",4\n') == [("a b", "7")]


def test_bytes_of_an_unknown_encoding_do_not_merge_keys():
    assert len(keys("--by", 1, data=b"\x81A,1\n\x8dA,2\na\0b,4\na\0c,8\n")) == 4


def test_a_key_cannot_pass_for_anything_else():
    text = 'k,v\ntotal,1\n"""total""",2\n"a\n5  b",3\n\x1b[2J,4\n'
    lines = value("--by", "k", "--totals", "add", data=text).splitlines()
    want = ['1  "total"', r'2  "\"total\""', r'3  "a\u000a5  b"', r'4  "\u001b[2J"', "10  total"]
    assert lines == want


@pytest.mark.parametrize("seed", range(8))
def test_random_tables(seed):
    rng = random.Random(seed)
    table = [
        (f"k{rng.randrange(300)}", Decimal(rng.randint(-(10**digits), 10**digits)).scaleb(-places))
        for _ in range(3000)
        for digits, places in [(rng.choice([2, 9, 25]), rng.randrange(12))]
    ]
    text = "".join(f"{key},{number:f}\n" for key, number in table)
    groups = {}
    for key, number in table:
        groups.setdefault(key, []).append(number)
    groups["total"] = [number for _, number in table]
    got = rows("--by", 1, "--decimal-point", data=text)
    assert [(k, Fraction(v)) for k, v in got] == [(k, exact_sum(x)) for k, x in groups.items()]
    got = rows("--by", 1, "--decimal-point", "--parse", "f64", "--mean", data=text)
    want = [nearest(exact_sum(map(float, x)) / len(x), "f64") for x in groups.values()]
    assert [float(v) for _, v in got] == want


def test_many_keys():
    text = "".join(f'"k\n{i % 70_001}",{i}\n' for i in range(140_002))
    assert keys("--by", 1, data=text) == [(f"k\n{i}", str(2 * i + 70_001)) for i in range(70_001)]


def test_files_share_their_keys_and_columns(tmp_path):
    (tmp_path / "a").write_text(SALES)
    (tmp_path / "b").write_bytes(gzip.compress(b"Amount;Units;Region\n1,5;NA;north\n2;7;west\n"))
    args = ["-c", "amount", "a", "b"]
    want = [("west", "2.3"), ("east", "0.25"), ("north", "1.5"), ("total", "4.05")]
    assert rows("--by", "region", *args, cwd=tmp_path) == want
    assert rows("-c", "units", *args, cwd=tmp_path) == [("units", "13"), ("amount", "4.05")]
    got = report("--by", "region", "-c", "units", *args, cwd=tmp_path)
    assert [cell["value"] for cell in got["columns"]] == ["13", "4.05"]
    assert [row["columns"][1]["value"] for row in got["files"]] == ["0.55", "3.5"]
    assert got["keys"][2] == {
        "key": "north",
        "columns": [
            {"name": "units", "value": "0", "type": "decimal", "count": 0, "skipped": 1},
            {"name": "amount", "value": "1.5", "type": "decimal", "count": 1, "skipped": 0},
        ],
    }


def test_columns_and_tables():
    assert value("-c", 3, "-c", "UNITS", data=SALES) == "0.55  amount\n6  units"
    assert value("-c", 2, "-c", 1, data="1,20\n3,40\n") == "60  2\n4  1"
    assert value("-c", 2023, "-c", 2024, data="k,2023,2024\na,1,2\n") == "1  2023\n2  2024"
    assert value("-c", "amount", "-c", "units", "--by", "region", data=SALES).splitlines() == [
        "amount  units  region",
        "0.3     4      west",
        "0.25    2      east",
        "0.55    6      total",
    ]


def test_each_column_has_its_own_mark_gaps_and_unit():
    text = "a\tb\tc\n1,5\t1,234.5\t5%\n1.000\t\t2.5%\n\t1,000\tNA\n"
    want = [("a", "1001.5"), ("b", "2234.5"), ("c", "7.5%")]
    assert rows("-c", "a", "-c", "b", "-c", "c", data=text) == want


@pytest.mark.parametrize(
    "args, says",
    [
        ("-c units -c price", 'no column "price"'),
        ("-c units --by town", 'no column "town"'),
        ("-c 2 --by town", 'no column "town"'),
        ("-c units --by 4", "no column 4"),
        ("-c units -c region", 'stdin:2: column "region"'),
        ("--by region", "several columns"),
    ],
)
def test_bad_columns(args, says):
    assert says in refusal(*args.split(), data=SALES)


def test_the_keys_are_not_summed_for_want_of_another_column():
    assert "-c" in refusal("--by", 1, data="1\n2\n")


def test_keys_and_columns_need_text():
    saved = run("--save", "-", data=npy([1.0])).out.encode(errors="surrogateescape")
    for data in (npy([1.0]), saved):
        assert "--by" in refusal("--by", 1, data=data, status=2)
        assert "-c" in refusal("-c", 1, "-c", 2, data=data, status=2)
    assert "--by" in refusal("--by", "f0", data=npy(np.ones(2, "i4,f4")), status=2)


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("row", ["Total,6,22.75", "World,6,22.75", ",,22.75", "All,2,22.75"])
def test_a_total_that_one_column_shows_is_left_out_of_all(row, place):
    items = ["a,1,10.5", "b,2,5.25", "a,3,7"]
    text = "\n".join(["k,n,v", *items[:place], row, *items[place:]])
    for columns in (["-c", "n", "-c", "v"], ["-c", "v", "-c", "n"]):
        assert "--totals" in refusal(*columns, "--by", "k", data=text)
        done = run(*columns, "--by", "k", "--totals", "skip", data=text)
        assert done.out == run(*columns, "--by", "k", data="\n".join(["k,n,v", *items])).out
        assert "skipped 1 row of totals" in done.err


def test_rows_that_were_held_keep_their_keys():
    text = f"k,v\nTotal Wine,{10**30}\nb,1\nAll Saints,5\n,7\nb,2\n"
    want = [("Total Wine", str(10**30)), ("b", "3"), ("All Saints", "5"), ("", "7")]
    assert keys("--by", "k", data=text) == want


@pytest.mark.parametrize(
    "text, column, key",
    [
        ("city      n\nNew York  5\nRome      7\n", "n", "city"),
        ("city      n\nNew York  5\nRome      7\n", 2, 1),
        ("New York  5\nRome      7\n", 2, 1),
        ("home city  n\nNew York   5\nRome       7\n", "n", "home city"),
        ("home city  n\nNew York   5\nRome       7\n", "n", 1),
        ("n  city      note\n5  New York\n7  Rome      old\n", "n", "city"),
        ("n city\n5 New York\n7 Rome\n", "n", "city"),
        ("      5 New York\n      7 Rome\n", 1, 2),
        ('city n\n"New York" 5\nRome 7\n', "n", "city"),
        ("       city  n\n0  New York  5\n1      Rome  7\n", "n", "city"),
    ],
)
def test_keys_of_several_words_between_blanks(text, column, key):
    assert keys("-c", column, "--by", key, data=text) == [("New York", "5"), ("Rome", "7")]


@pytest.mark.parametrize("seed", range(30))
def test_random_aligned_tables(seed):
    rng = random.Random(seed)
    table = [{"site name": "A", "a": "1", "rain": "2"}]
    for _ in range(8):
        a, rain = (rng.choice(["", str(rng.randrange(10 ** rng.randint(1, 7)))]) for _ in "ab")
        table.append(
            {"site name": rng.choice(["B", "New York", "Isle of Man"]), "a": a, "rain": rain}
        )
    lines = [""] * (len(table) + 1)
    for name in rng.sample(list(table[0]), 3):
        cells = [name, *(row[name] for row in table)]
        pad = str.ljust if name == "site name" else rng.choice([str.ljust, str.rjust])
        width = max(map(len, cells))
        lines = [f"{line}{pad(cell, width)}  " for line, cell in zip(lines, cells, strict=True)]
    want = {}
    for row in table:
        sums = want.setdefault(row["site name"], [0, 0])
        sums[:] = sums[0] + int(row["a"] or 0), sums[1] + int(row["rain"] or 0)
    text = "\n".join(lines)
    got = report("-c", "a", "-c", "rain", "--by", "site name", "--totals", "add", data=text)
    assert {r["key"]: [int(c["value"]) for c in r["columns"]] for r in got["keys"]} == want, text


def test_memory_grows_with_the_keys_only():
    def peak_kib(count, key_count):
        block = "".join(f"k{i % key_count},{i % 97}.5\n" for i in range(200_000)).encode()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        with subprocess.Popen([COMMAND, "--by", "1"], **pipes) as process:
            process.stdin.write(block * count)
            with open(f"/proc/{process.pid}/status") as status:
                peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
        assert process.returncode == 0
        return peak

    few = peak_kib(1, 10)
    assert peak_kib(20, 10) < few + 2048
    assert peak_kib(2, 200_000) < few + 200_000 // 4


def test_a_key_that_spells_a_columns_name_is_not_the_header():
    text = "item,price,year\nprice,,2023\ndesk,5,2024\n"
    assert rows("--by", "item", "-c", "price", data=text) == [
        ("price", "0"),
        ("desk", "5"),
        ("total", "5"),
    ]
    assert value("-c", "price", data="id,price,note\n1,NA,x\nprice,NA,y\n2,5,z\n") == "5"
    assert value("-c", "price", data="price,,\nitem,price,2024\ndesk,5,7\n") == "5"
