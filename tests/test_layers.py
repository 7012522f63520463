"""Who may include whom."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SUFFIXES = (".c", ".h", ".cu", ".cuh", ".in")
PRIVATE = "api/private.h"

# The folders of src/ whose headers each folder may include, besides its own.
MAY_INCLUDE = {
    "exact": set(),
    "core": {"exact"},
    "cpu": {"exact", "core"},
    "cuda": {"exact", "core"},
    "api": {"exact", "core", "cpu", "cuda"},
}


def sources(folder):
    found = [path for path in (ROOT / folder).rglob("*") if path.suffix in SUFFIXES]
    assert found
    return found


def includes(path):
    """The headers of src/ that a file names."""
    names = re.findall(r'^\s*#\s*include\s*["<](.+)[">]', path.read_text(), re.MULTILINE)
    assert not any(".." in name for name in names), f"{path} reaches round the folders"
    return {name for name in names if (ROOT / "src" / name).is_file()}


def reached_from(*headers):
    seen, waiting = set(), list(headers)
    while waiting:
        seen.add(header := waiting.pop())
        waiting += includes(ROOT / "src" / header) - seen
    return seen


def test_every_folder_has_a_rule():
    assert {path.name for path in (ROOT / "src").iterdir()} == {*MAY_INCLUDE, "cli"}


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_folder_includes_only_those_below_it(folder):
    for path in sources(f"src/{folder}"):
        assert {name.split("/")[0] for name in includes(path)} <= {folder, *MAY_INCLUDE[folder]}, (
            path
        )


def test_the_installed_headers_need_nothing_from_src():
    for path in sources("include"):
        assert includes(path) == set(), path


@pytest.mark.parametrize("folder", ["exact", "core", "cpu", "cuda"])
def test_nothing_calls_up_into_the_entry_points(folder):
    text = "".join(path.read_text() for path in sources("src/api"))
    entry_points = re.findall(r"^\w[\w *]*?\b(truesum_\w+)\(", text, re.MULTILINE)
    assert "truesum_reduce" in entry_points
    for path in sources(f"src/{folder}"):
        assert not re.findall(rf"\b({'|'.join(entry_points)})\(", path.read_text()), path


@pytest.mark.parametrize(("folder", "own"), [("src/cli", "cli/"), ("python/native", PRIVATE)])
def test_the_command_and_python_have_one_private_header(folder, own):
    for path in sources(folder):
        assert {name for name in includes(path) if not name.startswith(own)} <= {PRIVATE}, path


def test_the_private_header_hides_the_back_ends():
    insides = ("cuda/runtime/", "cuda/device/", "cuda/walks/", "cpu/leaves")
    assert [name for name in reached_from(PRIVATE) if name.startswith(insides)] == []
