"""Options, output and exit statuses."""

import json
import os
import pty
import re
import select
import struct
import subprocess
from pathlib import Path

import pytest
from command import COMMAND, refusal, run, value

ROOT = Path(__file__).parents[2]


def test_several_files_print_rows_and_a_total(tmp_path):
    (tmp_path / "a").write_text("0.1\n0.2\n")
    (tmp_path / "b\nc").write_text("1.2\n")
    assert value("a", "b\nc", cwd=tmp_path) == '0.3  a\n1.2  "b\\u000ac"\n1.5  total'
    assert value("--mean", "a", "-", data="1.2", cwd=tmp_path) == "0.15  a\n1.2  -\n0.5  total"
    assert "absent: No such file" in refusal("a", "absent", cwd=tmp_path)
    assert "Is a directory" in refusal(tmp_path)


RELEASED_OPTIONS = [
    "mean",
    "norm",
    "skip-nan",
    "dtype",
    "hex",
    "json",
    "save",
    "column",
    "delimiter",
    "skip",
    "header",
    "no-header",
    "decimal-comma",
    "decimal-point",
    "totals",
    "parse",
    "raw",
    "device",
    "threads",
    "help",
    "version",
]


@pytest.mark.parametrize("name", RELEASED_OPTIONS)
def test_released_abbreviations_keep_their_meaning(name):
    whole = run(f"--{name}", data="1\n")
    for length in range(1, len(name)):
        if sum(other.startswith(name[:length]) for other in RELEASED_OPTIONS) == 1:
            brief = run(f"--{name[:length]}", data="1\n")
            assert (brief.status, brief.out) == (whole.status, whole.out)
            assert "is not an option" not in brief.err


def test_json_escapes_file_names(tmp_path):
    name = os.fsdecode(b'"\\\t\xc3\xa9\xff')
    (tmp_path / name).write_text("1.5\nNA\n")
    fields = {"value": "1.5", "type": "decimal", "count": 1, "skipped": 1}
    text = value("--json", name, cwd=tmp_path).encode()
    assert json.loads(text) == {"operation": "sum", **fields, "files": [{"file": name, **fields}]}


@pytest.mark.parametrize("control", ["\x1b[2J", "\x07", "\r", "\x7f", "\x9b", "\udc9b", "\u202e"])
def test_no_output_holds_a_control_character(tmp_path, control):
    name = f"a{control}b"
    (tmp_path / name).write_bytes(os.fsencode(f'k,"v{control}w"\n{"a" * 40},1\nb,NA\n'))
    bad_cell = os.fsencode(f'1\n"x{control}{"x" * 40}"\n')
    rows = run(name, name, cwd=tmp_path)
    as_json = run("--json", name, cwd=tmp_path)
    assert json.loads(rows.out.splitlines()[0].removeprefix("1  ")) == name
    assert json.loads(as_json.out)["files"][0]["file"] == name
    failing = [[name + "?"], ["-c", name], [f"--{name}"], ["--raw", name], ["-"]]
    messages = [run(*args, data=bad_cell, cwd=tmp_path).err for args in failing]
    for text in [rows.out, rows.err, as_json.out, *messages]:
        assert text and text.replace("\n", "").isprintable()


def test_text_joins_binary_only_when_parsed(tmp_path):
    value("--raw", "f32", "--save", "saved", data=struct.pack("<f", 2), cwd=tmp_path)
    for files in (["saved", "-"], ["-", "saved"]):
        assert "--parse" in refusal(*files, data="1\n", cwd=tmp_path, status=2)
        assert value("--parse", "f32", *files, data="1\n", cwd=tmp_path).endswith("\n3  total")


@pytest.mark.parametrize(
    "args, says",
    [
        ("--bogus", "--bogus"),
        ("-x", "-x"),
        ("-c", "needs a value"),
        ("-c 0", "from 1"),
        ("--by a --by b", "twice"),
        ("--by 0", "from 1"),
        ("--by a --no-header", "number"),
        ("--by 1 --parse f64 --save x", "one of"),
        ("-c 1 -c 2 --parse f64 --save x", "one sum"),
        ("--var --parse f64 --save x", "one of"),
        ("--var --std", "one of"),
        ("--std --mean", "one of"),
        ("--var --dtype i64", "float"),
        ("--correction 0", "--var"),
        ("--var --correction 0.5", "whole number"),
        ("--skip-last -1", "'-1'"),
        ("-c a --no-header", "number"),
        ("-d ab", "'ab'"),
        ("--skip -1", "'-1'"),
        ("--threads many", "'many'"),
        ("--raw f8", "'f8'"),
        ("--dtype bool", "'bool'"),
        ("--parse f16", "f32 or f64"),
        ("--device tpu", "'tpu'"),
        ("--totals x", "skip or add"),
        ("--mean --norm", "one of"),
        ("--header --no-header", "one of"),
        ("--norm", "--parse"),
        ("--save x", "--parse"),
    ],
)
def test_bad_usage(tmp_path, args, says):
    assert says in refusal(*args.split(), data="1\n", status=2, cwd=tmp_path)


def test_cuda_without_a_gpu_is_an_error_and_no_fallback():
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "--device cuda: " in refusal("--device", "cuda", "--raw", "f32", data=bytes(4), env=env)


def test_a_failed_write_is_an_error():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([COMMAND], input=b"1\n", stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"cannot write" in done.stderr


def test_version():
    assert re.fullmatch(r"truesum \d+\.\d+\.\d+", value("--version"))


@pytest.mark.parametrize("page", ["docs/command.md", "docs/truesum.1"])
def test_every_option_is_documented(page):
    options = set(re.findall(r"--[a-z-]+", value("--help")))
    text = (ROOT / page).read_text().replace("\\-", "-")
    assert "--decimal-comma" in options
    assert {option for option in options if option not in text} == set()


def test_a_long_run_shows_progress_on_a_terminal():
    screen, terminal = pty.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen([COMMAND], bufsize=0, **pipes) as process:
        lines = 0
        while lines < 600 and not select.select([screen], [], [], 0.05)[0]:
            process.stdin.write(b"1\n")
            lines += 1
        assert process.communicate()[0] == b"%d\n" % lines
    os.close(terminal)
    shown = os.read(screen, 4096)
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(screen, 4096)
    os.close(screen)
    assert b"stdin: 0.0 MB" in shown
