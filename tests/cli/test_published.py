"""Tables as they are published: marks for missing cells, flags, footers and percentages."""

import pytest
from command import refusal, report, rows, run, value


@pytest.mark.parametrize(
    "text, args",
    [
        ('k,v\na,***\nb,1\nc," *** "\nd,2\n', "--na ***"),
        ("***\n1\n2\n", "--na ***"),
        ("1\n-999\n2\n-999.00\n-9.99e2\n", "--na -999"),
        ("k;v\na;1,5\nb;-99,9\nc;1,5\n", "--na -99.9"),
        ("k;v\na;1,5\nb;9.999\nc;1,5\n", "--na 9.999"),
        ("k,v\na,9990\nb,-999\nc,999\nd,-10986\n", "--na -999"),
        ("1\n-9.9990\n2\n-9999e-3\n", "--na -9.999"),
        ("k,v\na,9999\nb,-9995.5\nc,-0.5\n", "--na 9.999"),
        ('k,v\na,1.5\nb,"9,999.0"\nc,9999\nd,1.5\n', "--na 9,999"),
        ("k;v\na;1,5\nb;9,9990\nc;9999\nd;-9997,5\n", "--na 9,999"),
        ("1\n-999." + "0" * 30 + "\n2\n", "--na -999"),
        ("1\n1" + "0" * 20 + ".000000\n2\n", "--na 1e20"),
        ("1\n2\n9.969209968386869046778e36\n", "--na 9969209968386869046778" + "0" * 15),
        ("3\n1." + "0" * 20 + "1\n-1." + "0" * 20 + "1\n1\n", "--na 1"),
        ("1.0\n2\n", "--na 1%"),
        ("k,v\na,nan\nb,3\nc,x\n", "--na nan --na x"),
        ("k,note,v\na,-1,1\nb,-1,2\n", "--na -1"),
        ("geo\t2023 \nAT\t1.5 p\nBE\t: c\nCZ\t1.5 bep\nDE\t: \n", "-c 2023 --strip-flags --na :"),
        ("1.5 p\n1.5\u00a0e\nNA u\n", "--strip-flags"),
        ("1.5 p\n1.5 e\n", "--strip-flags"),
        ("k;v\na;1,5 p\nb;1,5 e\n", "--strip-flags"),
        ("k  v      w\na  1.5 p  7\nb  1.5    8\n", "-c v --strip-flags"),
    ],
)
def test_missing_cells_and_flags(text, args):
    assert value(*args.split(), data=text) == "3"


def test_marks_are_counted_and_leave_keys_alone():
    text = "k,v\n:,1 p\nsize xl,:\n".encode("utf-16")
    got = report("--by", "k", "--na", ":", "--strip-flags", data=text)
    assert [(r["key"], r["count"], r["skipped"]) for r in got["keys"]] == [
        (":", 1, 0),
        ("size xl", 0, 1),
    ]
    assert value("--na", "k.Ä.", data="1\nk.Ä.\n".encode("cp1252")) == "1"


@pytest.mark.parametrize("cell", ["1.5p", "1.5 P", "1.5 abcd", "1.5 p e", "p", "x p"])
def test_only_a_flag_is_stripped(cell):
    assert "stdin:3" in refusal("-c", "v", "--strip-flags", data=f"k,v\na,1\nb,{cell}\nc,2\n")


@pytest.mark.parametrize(
    "rest, says",
    [
        ("b,***\nc,2", "--na"),
        ("b,1.5 p\nc,2", "--strip-flags"),
        ("b,: c\nc,2", "--strip-flags and --na"),
        ("Source: a survey, 2020, table 3", "--skip-last 1"),
        ("Printed 2020\n\nAll rights reserved\n\n", "--skip-last 3"),
    ],
)
def test_a_refusal_names_the_way_forward(rest, says):
    message = refusal("-c", "v", data=f"k,v\na,1\n{rest}\n")
    assert says in message
    assert ("--skip-last" in message) == ("--skip-last" in says)


@pytest.mark.parametrize("end", ["", "\n", "\n\n \n", "\n,\n,\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_footer(line_end, end):
    text = f'k,v\na,1\nb,2\nSource: "us, 2020, 3\n\nTotal,9{end}'.replace("\n", line_end)
    assert value("--skip-last", 3, data=text) == "3"
    assert value("--skip-last", 4, "--skip", 1, data=text.encode("utf-16")) == "1"
    assert value("--skip-last", 6, data=text) == "0"
    assert "fewer lines" in refusal("--skip-last", 7, data=text)


@pytest.mark.parametrize("footer", [1, 2, 40_000, 299_999])
def test_a_footer_across_reads(footer):
    text = "".join(f"{i}\r\n" for i in range(1, 300_001))
    assert value("--skip-last", footer, data=text) == str(sum(range(300_001 - footer)))


def test_the_limit_of_a_footer():
    assert "16 MiB" in refusal("--skip-last", 10**9, data="1234567\n" * (3 << 20))


def test_a_total_just_above_the_footer():
    assert "--totals" in refusal("--skip-last", 1, data="k,v\na,1.3\nb,1.3\nTotal due,2.5\nx,y,z\n")


@pytest.mark.parametrize(
    "text, args",
    [
        ("5%\n7.5%\n", ""),
        ("5 %\n7.5 %\n", ""),
        ("a,12.5%\n", ""),
        ("k,v\na,15%\nb,NA\nc,(2.5%)\n", ""),
        ("k;v\na;5\u00a0%\nb;7,5 %\n", ""),
        ("v\n5,0%\n7,5\uff05\n", "-c v"),
        ("Shares\n\nk,n,v\na,1,5%\nb,2,7.5%\n", "-c 3"),
        ("k,v\na,5% p\nb,7.5%\n", "--strip-flags"),
        ("k,v\na,5%\nb,-999\nc,7.5%\n", "--na -999"),
        ("k,v\na,5%\nb,-999.0 %\nc,7.5%\n", "--na -999%"),
        ("k,v\na,5%\nb,7.5%\nAll,12.5%\n", "--totals skip"),
        ("disk  use%  on\nsda     5%  /\nsdb   7.5%  /home\n", "-c use%"),
        ("10%\n15%\n", "--mean"),
        ("0%\n25%\n", "--std --parse f32"),
    ],
)
def test_percentages(text, args):
    assert value(*args.split(), data=text) == "12.5%"


def test_skips_that_overlap_are_both_named():
    assert "--skip 2 and --skip-last" in refusal("--skip", 2, "--skip-last", 2, data="1\n2\n3\n")


def test_percentages_in_every_output():
    text = "k,v\na,5%\nb,\na,7%\n"
    assert rows("--by", "k", "--mean", data=text) == [("a", "6%"), ("b", "nan"), ("total", "6%")]
    assert report(data=text)["value"] == "12%"
    done = run("--var", data=text)
    assert done.out == "1\n" and "squared" in done.err
    assert "percentages" in refusal("--parse", "f64", "--save", "-", data=text, status=2)


@pytest.mark.parametrize("text", ["5%\n7\n", "5\n7%\n", "k,v\na,5%\nb,0\n", "1%\n$5%\n", "1%\n%\n"])
def test_a_column_is_wholly_percentages_or_has_none(text):
    assert "cannot read" in refusal(data=text)


def test_files_are_all_percentages_or_none(tmp_path):
    (tmp_path / "a").write_text("5%\n")
    assert rows("a", "-", data="1%", cwd=tmp_path)[-1] == ("total", "6%")
    for files in (["a", "-"], ["-", "a"]):
        assert "percentages" in refusal(*files, data="1\n", cwd=tmp_path)


@pytest.mark.parametrize(
    "text, args",
    [
        ("k,n,share\na,1,25%\nb,3,75%\n", ""),
        ("k,mean,95%\na,1,2\nb,3,4\n", "-c 2"),
        ("Title,,\nk,mean,95%\na,1,2\nb,3,4\n", "-c 2"),
        ("k,5%,95%\na,1,2\nb,3,2\n", "-c 95%"),
    ],
)
def test_percentages_elsewhere_change_nothing(text, args):
    assert value(*args.split(), data=text) == "4"
