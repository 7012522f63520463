"""Text as people save it: each form gives the clean file's sum, or a refusal that says why."""

import codecs
import json
import os

import pytest
from command import refusal, run, value

TABLE = 'id,name,amount\n1,Zoë,1234.50\n2,"b, c",-0.79\n3,d,12426\n'
TOTAL = "13659.71"

SAME_TABLE = {
    "clean": TABLE,
    "crlf": TABLE.replace("\n", "\r\n"),
    "cr": TABLE.replace("\n", "\r"),
    "no final line end": TABLE.rstrip(),
    "dos end of file": TABLE + "\x1a",
    "utf-8 mark": TABLE.encode("utf-8-sig"),
    "utf-8 mark and quotes": '"amount"\n"13659.71"\n'.encode("utf-8-sig"),
    "utf-16": TABLE.encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + TABLE.encode("utf-16-be"),
    "utf-16 unmarked": TABLE.encode("utf-16-le"),
    "utf-16 big-endian unmarked": TABLE.encode("utf-16-be"),
    "utf-32": TABLE.encode("utf-32"),
    "latin-1": TABLE.encode("latin-1"),
    "blank rows": "\n \n" + TABLE.replace("\n2", "\n\n,,\n  \n2") + ",,\n\n",
    "titles": "Sales, 2024\nAmount\n\nExported,2024-05-01\n" + TABLE,
    "header case and padding": TABLE.replace("amount", " AMOUNT "),
    "commented header": "# amount,id\n13659.71,1\n",
    "repeated header": TABLE.replace("\n3", "\nid,name,amount\n3"),
    "line end in a cell": TABLE.replace("b, c", 'b\r\n5,""6"",7'),
    "inch mark": TABLE.replace("Zoë", '5" disk'),
    "text after quotes": TABLE.replace("Zoë", '"Zo" ë'),
    "space after commas": TABLE.replace(",", ", "),
    "trailing commas": TABLE.replace("\n", ",\n"),
    "all quoted": '"id","amount"\n"1","1234.50"\n"2","-0.79"\n"3","12426"\n',
    "tabs": "id\tname\tamount\n1\t\t1234.50\n2\tb, c\t-0.79\n3\td\t12426\n",
    "bars": "id | amount\n1 | 1234.50\n2 | -0.79\n3 | 12426\n",
    "blanks": "  id   amount\n   1  1234.50\n   2\t-0.79\n   3    12426  \n",
    "declared delimiter": "sep=:\nid:amount\n1:13659.71\n",
    "decimal commas": "id;amount\n1;1234,50\n2;-0,79\n3;12426\n",
    "titles with commas": "Sales, 2024\nid;amount\n1;1234,50\n2;-0,79\n3;12426\n",
    "quoted decimal commas": 'id,amount\n1,"1234,50"\n2,"-0,79"\n3,12426\n',
    "thousands commas": 'id,amount\n3,"12,426"\n1,"1,234.50"\n2,-0.79\n',
    "thousands points": "id;amount\n3;12.426\n1;1.234,50\n2;-0,79\n",
    "thousands spaces": "id;amount\n1;1 234,50\n2;-0,79\n3;12\u202f426\n",
    "windows euros": "id;amount\n1;1\xa0234,50 €\n2;\u20130,79 €\n3;12426 €\n".encode("cp1252"),
    "semicolons in cells": "tags,amount\n1;2;3,13659\n4;5;6,0.71\n",
    "footer": TABLE + "Source: our own books\n",
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_table_as_people_save_it(name):
    assert value("-c", "amount", data=SAME_TABLE[name]) == TOTAL


@pytest.mark.parametrize(
    "cell, want",
    [
        ("+5", "5"),
        (".5", "0.5"),
        ("5.", "5"),
        ("007", "7"),
        ("-0", "0"),
        ("\u22125", "-5"),
        ("1E+3", "1000"),
        ("1,5e\u22123", "0.0015"),
        ("1.5D+02", "150"),
        ("$1,234.50", "1234.5"),
        ("$1,234", "1234"),
        ("-$5", "-5"),
        ("$-5", "-5"),
        ("(£5.25)", "-5.25"),
        ("5.25-", "-5.25"),
        ("1.234,50 €", "1234.5"),
        ("CHF 1'234.50", "1234.5"),
        ("R$ 0,99", "0.99"),
        ("12,34,567", "1234567"),
        ("1.234.567", "1234567"),
        ("0,123", "0.123"),
        ("1_000", "1000"),
        ("\uff11\uff12\uff0e\uff15", "12.5"),
        ("NaN", "nan"),
        ("-Infinity", "-inf"),
    ],
)
def test_forms_of_a_number(cell, want):
    assert value("-c", 2, data=f"a\t{cell}\n") == want


@pytest.mark.parametrize(
    "cell",
    [
        "12..5",
        "1.2.3",
        "1e",
        "e5",
        "--5",
        "(-5)",
        "5%",
        "5 kg",
        "0x10",
        "1/2",
        "12:30",
        "2024-01-05",
        "1,23,4",
        "1,2345.6",
        "1.234,567.8",
        "5.-",
        "- 5",
        "$$5",
        "1 2",
        "#DIV/0!",
        "<5",
        "12abc",
        "1e5.5",
        "I",
    ],
)
def test_a_bad_cell_is_named(cell):
    message = refusal("-c", "v", data=f"k\tv\na\t1\n\nb\t{cell}\nc\t2\n")
    assert f'stdin:4: column "v": cannot read "{cell}"' in message


@pytest.mark.parametrize("mark", ["--decimal-point", "--decimal-comma"])
def test_the_quick_way_for_amounts_agrees_with_the_general_one(mark):
    """A no-break space before a cell is only padding, but sends it the general way."""
    forms = ["1,234", "-$1,234.50", "1.234,5 €", "€1 234", "1'234.5CHF", "0,123", "1234,567", "$"]
    forms += ["1,23", "1,2345", "1,234,", "1,234.567,8", "$5€", "5 ", "-", "9" + ",999" * 7]
    for form in forms:
        quick, general = (
            run(mark, "-d", "|", "-c", 2, data=f"a|{pad}{form}|5\n") for pad in ("", "\xa0")
        )
        assert quick == general


@pytest.mark.parametrize(
    "text, args, want",
    [
        ("", [], "0"),
        ("amount\n1\n2\n", [], "3"),
        ("Report\n\namount\n1\n2\n", [], "3"),
        ("# made by savetxt\n1.0e+00\n# footer\n2.0e+00\n", [], "3"),
        ("1,234\n567\n", [], "1801"),
        ("1,234\n5.5\n", [], "1239.5"),
        ("1,5\n2\n", [], "3.5"),
        ("a;0\nb;1,234\n", [], "1.234"),
        ("a;567\n" + "b;1,234\n" * 20, [], "25247"),
        ("a;567\n" + "b;1.234\n" * 20, [], "25247"),
        ("1.234\n2.345\n", [], "3.579"),
        ("1,234.50\n2,000.25\n", [], "3234.75"),
        ("1.234,50\n2.000,25\n", [], "3234.75"),
        ("1 234,5\n2 000,5\n", [], "3235"),
        ("1 234\n56\n", [], "1290"),
        ("5 €\n1 234 €\n", ["-c", 1], "1239"),
        ('"1,234"\n"2,000"\n', [], "3234"),
        ("price\n1,5\n2,25\n", [], "3.75"),
        ("price\n1,5\n2,25\n", ["-c", "price"], "3.75"),
        ("1,234\n2,345\n", ["--decimal-point"], "3579"),
        ("1,234\n2,345\n", ["--decimal-comma"], "3.579"),
        ("1,234\n2,345\n", ["-c", 1], "3"),
        ("1,234\n2,345\n", ["-c", 2], "579"),
        ("1.234\n2.345\n", ["--decimal-comma"], "3579"),
        ("a;1,234\nb;2,345\n", [], "3.579"),
        ("a;1.234;0,5\nb;2.345;1,5\n", ["-c", 2], "3579"),
        ('a,"1,234"\nb,"1,5"\n', ["--decimal-comma"], "2.734"),
        ("date,amount\n2024-01-05,1.5\n2024-01-06,2\n", [], "3.5"),
        ("a,b\n1,2\n3,4\n", ["-c", 2], "6"),
        ("a,b\n", ["-c", "b"], "0"),
        ("Title\na,b\n1,2\n3,4\n", ["-c", 2], "6"),
        ("9,9\n9,9\n1,2\n3,4\n", ["--skip", 2, "-c", 2], "6"),
        ("10,20\n1,2\n3,4\n", ["--header", "-c", 2], "6"),
        ("id,2024\n1,2\n3,4\n", ["--header", "-c", 2], "6"),
        ("id,2024\n1,2\n3,4\n", ["--no-header", "-c", 2], "2030"),
        ("k,2023,2024\na,1,2\nb,3,4\n", ["-c", 2024], "6"),
        ("a,A\n1,2\n", ["-c", "A"], "2"),
        ("1\t\n\t2\n", ["-c", 1], "1"),
        ("  12 a.c\n 300 b c.c\n", ["-c", 1], "312"),
        ("RSS COMMAND\n1 sh\n2 sleep 10\n", ["-c", "rss"], "3"),
        ('"a" "b"\n"1" 10 20\n"2" 30 40\n', ["-c", 2], "40"),
        ("    a   b\n0  10  20\n1  30  40\n", ["-c", 3], "60"),
        ("# run 7\n# x y\n1e+00 2e+00\n3e+00 4e+00\n", ["-c", "y"], "6"),
        ("# x\n1.5\n2\n", ["-c", "x"], "3.5"),
        ("0,1\n1,2.5\n", ["-c", 2], "3.5"),
        ("sum, EUR\n1,5\n2,5\n", ["-c", "sum, EUR", "--decimal-comma"], "4"),
        ("a:1\nb:2\n", ["-d", ":"], "3"),
        ("a 1\nb  2\n", ["-d", "space"], "3"),
        ("a,1\nb,2\nTotal,3\n", ["--totals", "skip"], "3"),
        ("a,1\nb,2\nTotal,3\n", ["--totals", "add"], "6"),
        ("k,Größe\na,1\n".encode("latin-1"), ["-c", "GRÖßE"], "1"),
        ("k,Сумма 💰\na,1\n".encode("utf-16"), ["-c", "сумма 💰"], "1"),
        ('k,"a ""b""\nc"\nx,1\n', ["-c", 'a "b" c'], "1"),
    ],
)
def test_layouts(text, args, want):
    assert value(*args, data=text) == want


@pytest.mark.parametrize(
    "text, args, says",
    [
        ("1,234\n2,345\n", [], "--decimal-comma"),
        ("1,234\n2,345\n", [], "--decimal-point"),
        ("0\n1,234\n", [], "--decimal-point"),
        ("a;5\nb;1,234\n", [], "--decimal-point"),
        ("1,234\n5678\n", [], "--decimal-point"),
        ("1,2\n3,4\n", [], "-c"),
        ("x y\n1 234\n2 345\n", [], "-c"),
        ("1 234.5\n2 345.5\n", ["-c", 1], "-d space"),
        ("1\n2\n", ["--skip", 9], "--skip"),
        ("1,234.50\n2,345.25\n", ["-c", 1], "-d ,"),
        ("100 200 300\n", [], "-c"),
        ("1 2 3\n", [], "-c"),
        ("5 million\n", [], "cannot read"),
        ("1,5 kg\n2,5 kg\n", [], "-c"),
        ("a,b\n1,2\n", [], '("a", "b"); choose one with -c'),
        ("a;1.234\nb;2.345\n", [], "--decimal-comma"),
        ("a\t1,234\nb\t2,345\n", [], "--decimal-comma"),
        ('a,"12,426"\nb,"12,42"\n', [], "--decimal-comma"),
        ('"0,5","12,426"\n', ["-c", 2], "--decimal-comma"),
        ("1.5\n2,5\n", [], "stdin:2"),
        ("id,2024\n1,2\n", ["-c", 2], "--no-header"),
        ("k,2023,2024\na,1,2\n", ["-c", 2], "--no-header"),
        (",0,1\n0,5,6\n1,7,8\n", ["-c", 3], "--no-header"),
        ("0,1\n1.5,2.5\n", ["-c", 2], "--no-header"),
        ("a,b\n1,2\n", ["-c", "a,b"], "-c takes one column"),
        ('"a" "b"\n"1" 10 20\n"2" 30 40\n', ["-c", "a"], "-c NUMBER"),
        ("a k b\n0 10 x 20\n1 30 y 40\n", ["-c", "a"], "-c NUMBER"),
        ("name qty price\npear 30 40\nred apple 10 20\n", ["-c", "price"], "stdin:3"),
        ("a,1\nb,2\nTotal:,3\n", [], "--totals"),
        ("  1 a\n  2 b\n  3 total\n", ["-c", 1], "--totals"),
        ("a,a\n1,2\n", ["-c", "a"], "-c NUMBER"),
        ("a,b\n1,2\n", ["-c", "c"], '"a", "b"'),
        ("a,b\nx,1\ntotal,1\n", ["-c", "total"], "no column"),
        ("a,b\n3,1\n4,2\n", ["-c", 3], "no column 3"),
        ("k,v\na,1,234\n", ["-c", "v"], "stdin:2"),
        ("k,v\na,1\nb;2\n", ["-c", "v"], "stdin:3"),
        ("k,v\na,oops\nb,1\n", ["-c", 2], "oops"),
        ("12..5\n1\n", [], "stdin:1"),
        ("#DIV/0!\n1\n", [], "stdin:1"),
        ("hello\n", [], "hello"),
        ("v\n1\n", ["--no-header"], "stdin:1"),
        ('k,v\n"a,1\nb,2\n', ["-c", "v"], "stdin:2: a quote"),
        ('k,v\n"a,1\nb,2\n"c,3\n', ["-c", "v"], "stdin:2: a quote"),
        ('k,v\r"a\r\nb",1\rc,x\r', ["-c", "v"], "stdin:4"),
        ("1\n\x1b[2J" + "x" * 99 + "\n", [], '"\\x1b[2J'),
        ("1\n2\n".encode("utf-16")[:-1], [], "truncated"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused(text, args, says):
    assert says in refusal(*args, data=text)


def test_a_judgement_is_reported():
    assert "--decimal-comma" in run(data="12\n1.234\n").err
    assert "--decimal-point" in run(data="a;1,234\n").err
    assert "header" in run(data="about 5\n1\n").err
    assert "currencies" in run(data="$1\n€2\n").err
    assert run(data="amount\n1.5\n2\n").err == ""


def test_missing_cells_are_counted():
    marks = ["", "NA", "n/a", "NULL", "-", ".", "#N/A", '""', "$ -"]
    text = "".join(f"x,{mark}\n" for mark in marks) + "\n,\ny,4\nz\nw,NaN\n"
    done = run("--json", "--mean", "--skip-nan", "-c", 2, data=text)
    result = json.loads(done.out)
    assert (result["value"], result["count"], result["skipped"]) == ("4", 1, len(marks) + 2)
    assert f"skipped {len(marks) + 1} " in done.err


def test_the_decimal_mark_holds_past_the_sample():
    ones = "1\n" * 300_000
    assert value(data=ones + "0,5\n1.000\n") == "301000.5"
    assert "stdin:300002" in refusal(data="1.234\n" + ones + "0,5\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_rows_that_straddle_reads(encoding):
    rows = 60_000
    text = "k,v\r\n" + "".join(f'"é\r\n{"x" * (i % 7)}",{i}.5\r\n' for i in range(rows))
    assert value("-c", "v", data=text.encode(encoding)) == str(rows * rows // 2)
    assert f":{2 * rows + 2}:" in refusal("-c", "v", data=(text + "a,b").encode(encoding))


@pytest.mark.parametrize(
    "encoding, name",
    [("shift_jis", "金額表"), ("cp1251", "Сумма"), ("gb18030", "金额"), ("utf-32be", "é💰"),
     ("iso-2022-jp", "金額"), ("cp500", "Größe"), ("utf-16", "é"), ("utf-8", "é")],
)  # fmt: skip
def test_a_named_encoding(encoding, name):
    text = f"k|{name}\n" + "".join(f"{name * (i % 5)}x|{i}\n" for i in range(50_000))
    got = value("--encoding", encoding, "-c", name, data=text.encode(encoding))
    assert got == str(sum(range(50_000)))


def test_bytes_that_do_not_fit_the_encoding():
    assert "byte 4 is not utf-8" in refusal("--encoding", "utf-8", data=b"1\n2\xff3\n")
    assert "truncated" in refusal("--encoding", "shift_jis", data=b"1\n2\x8b")
    for name in ("klingon", "", "utf-8//IGNORE"):
        assert f"'{name}'" in refusal("--encoding", name, data="1\n", status=2)
    lone_surrogate = "k,v\na\ud800,1\nb,2\udc003\n".encode("utf-16", "surrogatepass")
    assert 'stdin:3: column "v": cannot read "2\ufffd3"' in refusal(data=lone_surrogate)
    assert 'cannot read "5 ‰ é"' in refusal(data="1\n5 ‰ é\n".encode("cp1252"))


def test_long_rows_and_long_preambles():
    assert value("-c", 2, data=f'"{"x" * 3_000_000}",1\nb,2\n') == "3"
    assert value("-c", 200_000, data=("7," * 200_000 + "\n") * 3) == "21"
    assert value("--skip", 200_000, data="junk\n" * 200_000 + "1\n") == "1"
    assert value("-c", "v", data="\n" * 600_000 + "k,v\na,1\n") == "1"


@pytest.mark.parametrize("unit", ["t é", "é ", '""\n', " \xa0", "- $"])
def test_a_huge_cell_takes_linear_time(unit):
    """In quadratic time, these would take hours and meet the runner's timeout."""
    cell = "total " + unit * (12_000_000 // len(unit.encode())) + "é"
    assert value("-c", "v", data=f'k,v\n"{cell}",1\nb,2\n') == "3"
    assert value("-d", ",", "-c", 1, data=f'v,k\n1,a\n2,"{cell}"\n') == "3"


def test_a_huge_header_does_not_slow_each_row():
    padding = " " * 100_000
    assert value("-d", ",", "-c", "v", data=f"v,k{padding}\n" + "1\n" * 2_000_000) == "2000000"
    assert value("-c", 1, data=f"v{',k' * 50_000}\n" + "1,a\n" * 1_000_000) == "1000000"
    labels = "x  " * 300_000
    text = f"{' ' * len(labels)}v  w\n{labels}1  2\n"
    assert value("-d", "space", "-c", "v", data=text) == "1"


def test_limits():
    assert value(data="1e9999\n1e-9999\n") == "1" + "0" * 9999 + "." + "0" * 9998 + "1"
    assert value(data="9" * 4096) == "9" * 4096
    assert "limit of 9999" in refusal(data="1e10000\n")
    assert "limit of 9999" in refusal(data="1e-99999999999999999999\n")
    assert "limit of 4096" in refusal(data="9" * 4097)
    assert "limit of 16 MiB" in refusal(data=b"1" * (17 << 20))
    assert "1048576 columns" in refusal("-d", ",", "-c", 1, data="1," * (1 << 20))


def test_the_locale_changes_nothing():
    env = {**os.environ, "LC_ALL": "de_DE.UTF-8"}
    assert value("--parse", "f64", data="1.5\n1e-30\n", env=env) == "1.5"
