"""Runs the python, pycon, c, fortran and console blocks of README.md and docs/.

A word after the language marks a block: `gpu` needs a card, and `fragment` is never run.
docs/contributing.md gives the rules.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from fortran_programs import build_fortran

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^( *)```(\w*)(.*)\n((?s:.*?))^\1```$", re.MULTILINE)
FRAMEWORK = re.compile(r"\b(torch|jax|dask|mpi4py|cupy|xarray|pyarrow|h5py)\b")
LEVELS = ("plain", "heavy", "gpu")


class Block(NamedTuple):
    where: str
    language: str
    level: str
    text: str


def read_blocks(page):
    source = page.read_text()
    for match in FENCE.finditer(source):
        indent, language, mark, text = match[1], match[2], match[3].strip(), match[4]
        where = f"{page.relative_to(ROOT)}:{source.count(chr(10), 0, match.start()) + 1}"
        assert mark in ("", "gpu", "fragment"), f"{where}: unknown mark {mark!r}"
        language = "python" if language == "pycon" else language
        if mark != "fragment" and language in RUNNERS:
            level = mark or ("heavy" if language != "c" and FRAMEWORK.search(text) else "plain")
            yield Block(where, language, level, re.sub(f"(?m)^{indent}", "", text))


def run(command, where, folder):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, f"{where}\n{result.stdout}{result.stderr}"


def run_python(blocks, folder):
    """The blocks of a page share their variables. One with prompts must print what it shows."""
    for name in {name for block in blocks for name in FRAMEWORK.findall(block.text)}:
        if any(re.search(rf"(import|from) {name}\b", block.text) for block in blocks):
            pytest.importorskip(name)
    lines = ["import doctest, sys", "names = {'__name__': '__main__'}"]
    for where, _, _, text in blocks:
        if not text.startswith(">>>"):
            lines.append(f"exec(compile({text!r}, {where!r}, 'exec'), names)")
            continue
        lines += [
            f"test = doctest.DocTestParser().get_doctest({text!r}, names, {where!r}, None, 0)",
            "runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)",
            "if runner.run(test, clear_globs=False).failed: sys.exit(1)",
            "names = test.globs",
        ]
    run([sys.executable, "-c", "\n".join(lines)], blocks[0].where, folder)


def as_program(text):
    if re.search(r"\bmain\(", text):
        return text
    includes = "".join(re.findall(r"(?m)^#include.*\n", text))
    body = re.sub(r"(?m)^#include.*\n", "", text)
    usual = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "truesum"))
    return f"{usual}{includes}int main(void) {{\n{body}}}\n"


def run_c(blocks, folder):
    """Each block is a program, or the body of one."""
    build = Path(os.environ.get("TRUESUM_BUILD", ROOT / "build"))
    if not (build / "libtruesum.a").exists():
        pytest.skip(f"there is no libtruesum.a in {build}")
    for where, _, level, text in blocks:
        (folder / "example.c").write_text(as_program(text))
        compiler = ["nvcc"] if level == "gpu" else ["cc", "-std=c11", "-Werror", "-pthread"]
        inputs = ["example.c", f"-I{ROOT}/include", build / "libtruesum.a", "-ldl", "-lm"]
        run([*compiler, *inputs, "-o", "example"], where, folder)
        run(["./example"], where, folder)


def run_fortran(blocks, folder):
    """Each block is the body of a program."""
    for where, _, _, text in blocks:
        (folder / "example.f90").write_text(f"{text}end\n")
        run([build_fortran(folder / "example.f90", folder)], where, folder)


def run_console(blocks, folder):
    """Each `$ command` must print what follows it, in which `...` stands for anything."""
    for where, _, _, text in blocks:
        for entry in re.split(r"(?m)^\$ ", text)[1:]:
            command, shown = re.match(r"((?:.*[\\|]\n)*.*)\n((?s:.*))", entry).groups()
            printed = subprocess.run(
                ["bash", "-c", f"exec 2>&1\n{command}"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
                timeout=300,
            ).stdout
            same = doctest.OutputChecker().check_output(
                shown.rstrip(), printed.rstrip(), doctest.ELLIPSIS
            )
            assert same, f"{where}: {command}\nshows:\n{shown}\nbut prints:\n{printed}"


RUNNERS = {"python": run_python, "c": run_c, "fortran": run_fortran, "console": run_console}


def cases():
    """One for each level that a page uses. It also runs the lower levels, which it may build on."""
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]:
        blocks = list(read_blocks(page))
        for language, level in sorted({(block.language, block.level) for block in blocks}):
            within = LEVELS[: LEVELS.index(level) + 1]
            chosen = [b for b in blocks if b.language == language and b.level in within]
            marks = [] if level == "plain" else [getattr(pytest.mark, level)]
            yield pytest.param(chosen, id=f"{page.name}-{language}-{level}", marks=marks)


@pytest.mark.parametrize("blocks", list(cases()))
def test_examples(blocks, tmp_path):
    RUNNERS[blocks[0].language](blocks, tmp_path)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "assert False\n"),
        ("python", ">>> 1 + 1\n3\n"),
        ("c", "return 1;\n"),
        ("fortran", "error stop\n"),
        ("console", "$ echo 2\n3\n"),
    ],
)
def test_a_wrong_example_fails(language, text, tmp_path):
    with pytest.raises(AssertionError):
        RUNNERS[language]([Block("here", language, "plain", text)], tmp_path)
