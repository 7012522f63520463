"""Lists what programs may rely on, one fact to a line. Run it to rewrite the baselines.

The facts are chosen so that a compatible change only ever adds lines.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import griffe
from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

GROWS_AT_THE_END = {"truesum_options"}
NOT_CONSTANTS = {"TRUESUM_API", "TRUESUM_VERSION", "TRUESUM_OPTIONS_INIT"}


def compiler_output(*options, source):
    command = ["cc", *options, "-xc", "-"]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def parse_headers(text):
    standard_types = set(re.findall(r"\b(?:size_t|u?int\d+_t)\b", text))
    source = "".join(f"typedef int {name};\n" for name in standard_types)
    source += re.sub(r"(?m)^#include.*", "", text)
    return CParser().parse(compiler_output("-E", "-P", "-DTRUESUM_API=", source=source)).ext


def spell(declaration):
    """A declaration without the names of its parameters."""
    text = CGenerator().visit(declaration.type)
    for parameter in getattr(getattr(declaration.type, "args", None), "params", []):
        if parameter.name:
            text = re.sub(rf" ?\b{parameter.name}(?=[,)])", "", text, count=1)
    return text


def c_questions(text):
    """Yields each fact, or its start and a C expression for the number that ends it."""
    for name in re.findall(r"(?m)^#define (TRUESUM_\w+)[ \t]+\S", text):
        yield (f"macro {name}", None) if name in NOT_CONSTANTS else (f"{name} =", name)
    for node in parse_headers(text):
        inner = node.type.type if isinstance(node, c_ast.Typedef) else node.type
        if isinstance(inner, c_ast.FuncDecl):
            yield spell(node), None
        elif isinstance(inner, c_ast.Enum):
            yield from ((f"{item.name} =", item.name) for item in inner.values.enumerators)
        elif isinstance(inner, c_ast.Struct):
            # A new field in the padding would keep the size, but old programs do not set it.
            if node.name not in GROWS_AT_THE_END:
                yield f"{node.name} has {len(inner.decls)} field(s)", None
            for field in inner.decls:
                offset = f"offsetof({node.name}, {field.name})"
                yield f"{node.name}.{field.name}: {spell(field)} at", offset
        if isinstance(node, c_ast.Typedef) and node.name.startswith("truesum_"):
            yield f"{node.name} is aligned to", f"_Alignof({node.name})"
            if node.name not in GROWS_AT_THE_END:
                yield f"{node.name} has size", f"sizeof({node.name})"


def c_facts(include=ROOT / "include"):
    text = "".join(header.read_text() for header in sorted(include.glob("*.h")))
    lines = [
        f'printf("{start} %lld\\n", (long long){number});' if number else f'puts("{start}");'
        for start, number in c_questions(text)
    ]
    source = "\n".join(["#include <stdio.h>", text, "int main(void) {", *lines, "}"])
    with tempfile.TemporaryDirectory() as folder:
        compiler_output(f"-I{include}", "-o", f"{folder}/facts", source=source)
        return set(subprocess.check_output([f"{folder}/facts"], text=True).splitlines())


def function_facts(path, parameters):
    required = [parameter.name for parameter in parameters if parameter.required]
    variadic = {parameter.name for parameter in parameters if "variadic" in parameter.kind.value}
    yield f"{path} needs ({', '.join(name for name in required if name not in variadic)})"
    for position, parameter in enumerate(parameters):
        kind, name = parameter.kind.value, parameter.name
        if name in variadic:
            yield f"{path} takes {kind} arguments"
            continue
        if "positional" in kind:
            yield f"{path} takes {name} at position {position}"
        if "keyword" in kind:
            yield f"{path} takes {name} by keyword"
        if not parameter.required:
            yield f"{path} defaults {name} to {parameter.default}"


def member_facts(path, owner):
    for name, member in owner.members.items():
        is_special = owner.is_class and name.startswith("__") and member.is_function
        if not (is_special or (not name.startswith("_") and member.is_public)):
            continue
        member = member.final_target if member.is_alias else member
        if member.is_function:
            yield from function_facts(f"{path}.{name}", member.parameters)
            continue
        yield f"{path}.{name} is a public {member.kind.value}"
        if member.is_module or member.is_class:
            yield from member_facts(f"{path}.{name}", member)


def python_facts(folder=ROOT / "python"):
    """Reads the source, so that neither a build nor PyTorch is needed."""
    package = griffe.load("truesum", search_paths=[folder], allow_inspection=False)
    return set(member_facts("truesum", package))


BASELINES = {HERE / "c_abi.txt": c_facts, HERE / "python_api.txt": python_facts}

if __name__ == "__main__":
    for baseline, facts in BASELINES.items():
        baseline.write_text("".join(f"{fact}\n" for fact in sorted(facts())))
