"""Tables whose columns are lined up with blanks."""

import random

import pytest
from command import refusal, run, value

RAIN_IS_12 = {
    "empty cell": "site  rain  temp\nA     5     80\nB           83\nC     7     81\n",
    "mostly empty": "site  rain  temp\nB           83\nC           84\nA     12    80\n",
    "empty label": "site  rain  temp\nA     5     80\n      7     81\n",
    "empty last cell": "site  rain  temp\nA     5\nB     7     81\n",
    "one space apart": "site rain temp\nA       5   80\nB           83\nC       7   81\n",
    "name of two words": "site name  rain  temp\nA          5     80\nB          7     81\n",
    "label of two words": "site      rain  temp\nRoute 66  5     80\nB         7     81\n",
    "accents": "site  rain  temp\nÅré   5     80\nÉé          83\nC     7     81\n",
    "only two-word labels": "site      rain  temp\nRoute 66     5    80\nArea 51      7    81\n",
    "only two-word names": "site      rain  temp\nNew York     5    80\nSan Jose     7    81\n",
    "wide letters": "site        rain temp\n東京都港区  12   80\n大阪府北区       83\n",
    "wide letters, counted": "site   rain temp\n東京都港区  12   80\n大阪府北区       83\n",
    "a remark makes up the count": "site  rain  note\nA     12    wet\nB           9 drops\n",
    "tabs and spaces": "site    rain    temp\nA\t5\t80\nB               83\nC       7\t81\n",
    "free text": "site  rain  note\nA     5     wet all day\nB           9 drops\nC     7\n",
}


@pytest.mark.parametrize("column", ["rain", 2])
@pytest.mark.parametrize("name", RAIN_IS_12)
def test_cells_are_found_by_their_place(name, column):
    assert value("-d", "space", "-c", column, data=RAIN_IS_12[name]) == "12"
    assert value("-c", column, data=RAIN_IS_12[name].expandtabs()) == "12"


@pytest.mark.parametrize(
    "text, column",
    [
        ("site      rain  temp\nRoute 66        83\nB         12    81\n", "rain"),
        ("site  total rain  temp\nA              5    80\nB              7    81\n", "Total Rain"),
        ("site total rain temp\nA 5 80\nB 7 81\n", "total rain"),
        ("   rain  k  temp\n0     5  x    80\n1     7  y    81\n", "rain"),
        ("A  5  80\nB     83\nC  7  81\n", 2),
        ("Free:     5 kB\nPages:    4\nCached:   3 kB\n", 2),
        (
            "\x1b[1;31msite name\x1b[0m  rain  temp\nA          12    80\nB                83\n",
            "rain",
        ),
        ("name    rain\na 5\nb 7\n", "rain"),
        ("k  rain  t\nlongest  5  1\nx  7  2\n", "rain"),
        ("k rain note\napple 5\npear 7 ripe\n", "rain"),
        ("VSZ RSS CMD\n  1   5 sh\n1234567 7 sleep 10\n", "rss"),
    ],
)
def test_other_tables_between_blanks(text, column):
    assert value("-c", column, data=text) == "12"


@pytest.mark.parametrize(
    "text",
    [
        "site name rain temp\nA 5 80\nB 7 81\n",
        "site rain temp\nAnchorage 5 80\nBarrow  83\n",
        "site  rain mm  temp\nA           5    80\nB       12345    81\n",
        "site      rain\nA         5\nRoute 66\n",
        "site   rain\nA         5\nBern 1 2345\n",
    ],
)
def test_a_row_that_may_have_shifted_is_refused(text):
    assert "stdin:" in refusal("-c", "rain", data=text)


@pytest.mark.parametrize("seed", range(60))
def test_random_aligned_tables(seed):
    rng = random.Random(seed)
    names = ["site name", "a", "rain", "wind speed"]
    rows = [["A", "1", "2", "3"]]
    for _ in range(8):
        numbers = [rng.choice(["", str(rng.randrange(10 ** rng.randint(1, 7)))]) for _ in "abc"]
        rows.append([rng.choice(["B", "New York", "Pier 39 b"]), *numbers])
    justify = [str.ljust] + [rng.choice([str.ljust, str.rjust]) for _ in "abc"]
    widths = [max(map(len, column)) for column in zip(names, *rows, strict=True)]
    text = "".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(justify, row, widths, strict=True))
        + "\n"
        for row in [names, *rows]
    )
    for column in (1, 2, 3):
        done = run("-c", names[column], data=text)
        assert done.out == f"{sum(int(row[column] or 0) for row in rows)}\n", (text, done.err)


def test_wide_letters_do_not_shift_a_row_by_a_column():
    text = "site        a    rain temp\n東京都港区  1    5    40\n大阪府北区  2         83\n"
    assert value("-c", "rain", data=text) == "5"
