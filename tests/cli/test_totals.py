"""Rows of totals are never added in silence, and ordinary rows are never taken for them."""

import json
import random
from decimal import Decimal

import pytest
from command import refusal, run, value

ITEMS = ["rent,10.5", "food,5.25", "fuel,7"]
LABELS = ["Total Expenses", "Account Total", "Insgesamt", "All", "Jan-Mar total:", "", "NULL"]
LABELS += ["**TOTAL**", "Итого", "合計", "Σύνολο", "Jumlah", "World"]


def table(rows, header="k,v"):
    return "\n".join([header, *rows]) + "\n"


def check(text, want, totals, *args):
    """The sum without its totals is `want`."""
    assert "--totals" in refusal("-c", "v", *args, data=text)
    done = run("-c", "v", "--totals", "skip", *args, data=text)
    assert Decimal(done.out) == Decimal(want), done
    assert f"skipped {totals} row" in done.err


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("label", LABELS)
def test_a_row_that_equals_all_the_others(label, place):
    text = table([*ITEMS[:place], f"{label},22.750", *ITEMS[place:]])
    check(text, "22.75", 1)
    assert value("-c", "v", "--totals", "add", data=text) == "45.5"


SECTIONS = {
    "nested": ("A,10/B,5/East Total,15/C,20/West Total,20/All regions,35", 35, 3),
    "three deep": (
        "a,1/b,2/Total x,3/c,4/Total y,7/d,5/Total z,5/e,6/f,1/Total w,7/Total v,12/Total u,19",
        19,
        6,
    ),
    "blank labels": ("a,10/,10/b,5/c,5/,10/,20", 20, 3),
    "above their rows": ("All,35/East total,15/A,10/B,5/West total,20/C,20", 35, 3),
    "top and bottom": (",6/a,1/b,2/c,3/,6", 6, 2),
    "under headings": ("Income,/pay,100/Costs,/a,10/b,5/Total costs,15/c,1", 116, 1),
    "after blank rows": ("pay,100//a,10/b,5/All costs,15/c,1", 116, 1),
    "signed": ("a,10/b,-25/Account total,-15/c,4/d,-4/Account total,0/e,1", -14, 2),
    "unknown words": ("a,1.25/b,2.5/Delsum,3.75/c,1.11/d,2/Delsum,3.11/I alt,6.86", "6.86", 3),
    "rounded, and last": ("a,1.3/b,1.3/Total (rounded),2.5/Source: us,", "2.6", 1),
    "a hidden cell": ("a,NA/b,5/East total,15/c,20/West total,20/,35", 25, 3),
    "beside blank data": ("a,1/,7/b,2/,10", 10, 1),
    "beside a shop": ("Bakery,7/Total Wine,10/Account total,17", 17, 1),
    "long numbers": (f"a,{10**40}/b,1e-30/,{10**40}.{'0' * 29}1", f"{10**40}.{'0' * 29}1", 1),
    "accounts": ('a,"$1,200.50"/b,($200)/Net total,"$1,000.50"/c,1', "1001.5", 1),
}


@pytest.mark.parametrize("name", SECTIONS)
def test_sections(name):
    rows, want, totals = SECTIONS[name]
    check(table(rows.split("/")), want, totals)


@pytest.mark.parametrize(
    "header, rows, totals",
    [
        ("r,k,v", "E,a,10/E,b,5/E,,15/W,c,20/W,,20/,,35", 3),
        ("r,k,v", "E,Total,15/E,m,10/E,f,5/W,Total,20/W,m,12/W,f,8", 2),
        ("y,m,v", "2023,1,10/2023,2,5/2023,,15/2024,1,20/2024,,20/,,35", 3),
        ("d,v,k", "2024-01-01,30,a/2024-01-02,5,b/2024-01-31,35,Account total", 1),
        ("d,k,v", "2024-01-01,a,30/2024-01-02,b,5/2024-01-31,,35", 1),
        ("k,w,v", "a,4,/b,,35/c,8,/,12,35", 1),
        ("k,v", "a,35/All,35", 1),
        ("k,v,w", "a,30,1/b,5,2/,35,3", 1),
        ("|k|v|", "|---|---|/|a|30|/|b|5|/||35|", 1),
        ("k           v", "Total Wine  30/b           5/            35", 1),
        ("k           v", "a           30/b           5/East total  35", 1),
    ],
)
def test_several_label_columns(header, rows, totals):
    check(table(rows.split("/"), header), 35, totals)


@pytest.mark.parametrize(
    "rows",
    [
        "Bakery,7/Total Wine,10/All Saints,5",
        "Bakery,7/Total Wine,10/a,4/b,6",
        "Bakery,5/All Saints,5/Dim Sum,9",
        "a,1/b,2/c,3/d,6/e,12",
        "a,100/b,200/c,300/d,600",
        "a,10.5/b,5.25/c,15.75",
        "a,0/b,0/c,12.75/d,12.75",
        "a,1.25/b,1.25/c,1.25/d,3.75/e,1",
        '"Population, total",5/"Population, total",5/"Population, total",10',
        "Total Wine,5",
        ",1/,2/,3",
        "1,1.25/2,2.5/3,1/4,4.75",
        "a,1/,7/b,2/,3/,5",
        "a,0/,0/b,1",
        "a,1/b,2/TotalEnergies,3",
        f"a,{10**30}/b,1/,{10**30}",
        "a,0.1/b,0.2/,0.30000000000000001",
    ],
)
def test_ordinary_rows(rows):
    text = table(rows.split("/"))
    want = value("-c", "v", "--totals", "add", data=text)
    assert value("-c", "v", data=text) == want == value("-c", "v", "--totals", "skip", data=text)


def test_a_row_that_is_added_despite_its_label_is_named():
    assert "stdin:3: added" in run("-c", "v", data=table(["a,1.3", "East total,1", "b,2"])).err


@pytest.mark.parametrize("place", [0, 3])
def test_a_total_is_left_out_of_every_operation(place):
    rows = ["a,0.1", "b,0.2", "c,0.4"]
    with_total = table([*rows[:place], "All,0.7", *rows[place:]])
    for args in (["--mean"], ["--parse", "f32"], ["--parse", "f64", "--norm"]):
        want, got = (
            json.loads(value("--json", "--totals", "skip", *args, data=text))
            for text in (table(rows), with_total)
        )
        assert (got["value"], got["count"], got["skipped"]) == (want["value"], 3, 1)


@pytest.mark.parametrize("place", [0, 70_000, 150_000])
@pytest.mark.parametrize("label", ["Total costs", "", "Jumlah"])
def test_a_total_in_a_long_file(label, place):
    rows = [f"{'ab'[i % 2]},{i}.01" for i in range(150_000)]
    want = sum(range(150_000)) + 1500
    check(table([*rows[:place], f"{label},{want}", *rows[place:]]), want, 1)


def test_many_sections_in_a_long_file():
    rng = random.Random(1)
    rows, want = [], 0
    for section in range(20_000):
        amounts = [rng.randint(-999, 9999) for _ in range(rng.randint(1, 6))]
        rows += [f"x,{amount}" for amount in amounts] + [f"{section} total,{sum(amounts)}"]
        want += sum(amounts)
    check(table([*rows, f",{want}"]), want, 20_001)


@pytest.mark.parametrize("extra", range(-12, 40, 4))
def test_a_last_total_at_the_edge_of_a_read(extra):
    text = table([f"{'x' * (3 + extra % 4)},1"] + ["a,1"] * (65_530 + extra // 4) + ["Total due,5"])
    assert "--totals" in refusal("-c", "v", data=text + "Source: us,\n")


@pytest.mark.parametrize("low, high", [(-9, 9), (1, 9), (-50_000, 50_000), (1, 50_000)])
def test_a_long_ledger_has_no_totals(low, high):
    rng = random.Random(high - low)
    names = ["Bakery", "Garage", "Cinema", "Rent", "", "All Saints"]
    amounts = [rng.choice([None, *[rng.randint(low, high)] * 20]) for _ in range(100_000)]
    rows = [f"{rng.choice(names)},{'' if amount is None else amount}" for amount in amounts]
    assert value("-c", "v", data=table(rows)) == str(sum(filter(None, amounts)))
