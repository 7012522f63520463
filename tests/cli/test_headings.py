"""Rows that belong to a table's frame, and not to its data."""

import pytest
from command import refusal, run, value

FRAMED = {
    "units": "site,rain\n,mm\nA,5\nB,7\n",
    "units of every column": "day,rain,wind\ndate,inches,knots\nA,5,1\nB,7,2\n",
    "units after a dash": "site,rain\n-,inches\nA,5\nB,7\n",
    "a rate": "site,rain\nname,mm/day\nA,5\nB,7\n",
    "units in brackets": "site;rain\nname;[l/m²]\nA;5\nB;7\n",
    "two rows of units": "site,rain,wind\n,mm,m/s\n,Tot,Avg\nA,5,1\nB,7,2\n",
    "units and a rule": "site\train\n\t(mm)\n====\t====\nA\t5\nB\t7\n",
    "joined files": "site,rain\n,mm\nA,5\n\ufeffsite,rain\n,mm\nB,7\n",
    "psql": " site | rain\n------+------\n A    |    5\n B    |    7\n(2 rows)\n\n",
    "markdown": "| site | rain |\n|---|--:|\n| A | 5 |\n| B | 7 |\n",
    "markdown, centred": "Rain\n\n|site|rain|\n|:-:|:-:|\n|A|5|\n|B|7|\n",
    "markdown, open": "site | rain\n--- | ---\nA | 5\nB | 7\n",
    "org": "| site | rain |\n|------+------|\n| A    |    5 |\n| B    |    7 |\n",
    "sqlite": "site  rain\n----  ----\nA     5\nB     7\n",
    "sql server": "site rain\n---- ----\nA       5\nB       7\n\n(2 rows affected)\n",
    "rst": "====  ====\nsite  rain\n====  ====\nA     5\nB     7\n====  ====\n",
    "aligned units": "site  rain  temp\n      mm    degC\nA     5     80\nB     7     81\n",
}


@pytest.mark.parametrize("column", ["rain", 2])
@pytest.mark.parametrize("name", FRAMED)
def test_a_frame_is_passed_over_with_a_note(name, column):
    done = run("-c", column, data=FRAMED[name])
    assert done.out == "12\n" and " over " in done.err and "missing" not in done.err


@pytest.mark.parametrize("args", [[], ["-c", "rain"]])
@pytest.mark.parametrize(
    "text",
    [
        " rain\n------\n    5\n    7\n(2 rows)\n",
        "rain\nmm\n5\n7\n",
        "+------+\n| rain |\n+------+\n|    5 |\n|    7 |\n+------+\n2 rows in set (0.00 sec)\n",
    ],
)
def test_a_frame_around_one_column(text, args):
    assert value(*args, data=text) == "12"


@pytest.mark.parametrize(
    "text",
    [
        "k,v\na,abc\nb,1\n",
        "k,v\n,12..5\nb,1\n",
        "k,v,w\na,#REF!,#REF!\nb,1,2\n",
        "k,v,w\n,mm,2\nb,1,2\n",
        "k,v\na,1\n,mm\nb,1\n",
        "k,v\na,1\nb,v\n",
        "k,v\na,1\nb,---\n",
        "v\n1\n2 rows\n",
        f"k,v{'h' * 130}A\na,1\nk,v{'h' * 130}B\n",
    ],
)
def test_bad_data_is_not_taken_for_a_frame(text):
    assert "cannot read" in refusal("-c", 1 if text[0] == "v" else 2, data=text)


def test_a_repeated_header_of_years_is_not_data():
    assert value("-c", 2024, data="k,2023,2024\na,1,2\n" * 2) == "4"


def test_dashes_for_missing_cells_are_no_rule():
    assert "skipped 2 " in run("-c", "v", data="k,v\na,1\n-,-\n--,--\n").err


def test_a_rule_may_be_drawn_with_box_characters():
    assert value("-c", "v", data="k   v\n──  ──\na    5\nb    7\n") == "12"


def test_a_count_of_records_is_no_data():
    text = "id  v\n--  ---\n 1    5\n 2    7\n\n 2 record(s) selected.\n"
    assert value("-c", "id", data=text) == "3"


@pytest.mark.parametrize("label", ["3 rowboats", "3 rows", "2 records"])
def test_a_label_is_no_count_of_rows(label):
    text = f"item          v\n----------  ---\noars          5\n{label:10}    7\n"
    assert value("-c", "v", data=text) == "12"
