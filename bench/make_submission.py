"""Writes the vectorsum_v2 submission: the library's flat float32 kernel, and a small launcher."""

import argparse
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PARTS = ROOT / "bench" / "submission"
GEOMETRY = (
    "bool memory_outruns",
    "geometry tsum_default_geometry(",
    "shape tsum_choose_flat_shape(",
    "_t tsum_count_parts(",
)


def paragraphs(path: str) -> list[str]:
    """A C file's top-level parts: those that blank lines set apart."""
    return re.split(r"\n\n(?=\S)", (ROOT / path).read_text())


def excerpt(path: str, *marks: str) -> str:
    """The paragraphs of a file that hold one of the marks."""
    found = [part for part in paragraphs(path) if any(mark in part for mark in marks)]
    for mark in marks:
        if not any(mark in part for part in found):
            sys.exit(f"{path} no longer holds {mark!r}; update {Path(__file__).name}")
    return "\n\n".join([f"// ---- From {path} ----", *found])


def inline(header: str, seen: set[Path], beside: Path = ROOT / "src") -> str:
    """A file of the library, with the text of each of our headers in place of its first mention."""
    folders = beside, ROOT / "include", ROOT / "src"
    path = next(folder / header for folder in folders if (folder / header).is_file())
    if path in seen:
        return ""
    seen.add(path)
    if header == "truesum.h":
        # The kernel needs the types alone, and none of the host interface.
        marks = (
            "enum truesum_type",
            "define TRUESUM_MAX_DIMS",
            "define TRUESUM_ACC_",
            "} truesum_acc",
        )
        return "#include <stddef.h>\n\n" + excerpt("include/truesum.h", *marks) + "\n"
    text = path.read_text().replace("#pragma once\n", "")
    text = re.sub(r'#include "(.*)"\n', lambda line: inline(line[1], seen, path.parent), text)
    return f"\n// ---- {path.relative_to(ROOT)} ----\n{text}"


def cuda_source() -> str:
    kernel = inline("cuda/walks/flat.cu", set())
    parts = [
        kernel.replace("TSUM_FLAT_TERMS(KERNEL)", "KERNEL(f32, TRUESUM_F32, TSUM_VALUE)"),
        excerpt("src/cuda/card.h", "} tsum_card;", "} tsum_geometry;"),
        excerpt("src/cuda/select.h", "} tsum_flat_shape;"),
        excerpt("src/cuda/select_flat.c", *GEOMETRY),
        (PARTS / "launcher.cu").read_text(),
    ]
    return "\n\n".join(parts)


def submission() -> str:
    version = excerpt("include/truesum.h", "define TRUESUM_VERSION").split('"')[1]
    template = (PARTS / "submission.py.in").read_text()
    text = template.replace("@VERSION@", version).replace("@SOURCE@", cuda_source())
    if line := re.search(".*stream.*", text, re.IGNORECASE):
        sys.exit(f"KernelBot would reject the submission for this line:\n{line[0]}")
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(submission())
    print(f"wrote {output}")
