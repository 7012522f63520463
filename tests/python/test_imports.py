"""The package's modules import one another in one direction only."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "python" / "truesum"


def imported_by(module, package):
    """The files that it imports anywhere: at the top, in a function, or only for type checking."""
    for node in ast.walk(ast.parse(module.read_text())):
        if isinstance(node, ast.Attribute) and node.attr == "import_module":
            # A name that is computed could be that of any module beside this one.
            yield from set(module.parent.glob("*.py")) - {module}
        elif isinstance(node, ast.Import):
            assert not any(alias.name.partition(".")[0] == package.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            assert node.module.partition(".")[0] != package.name, "import it by a relative name"
        elif isinstance(node, ast.ImportFrom):
            source = module.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                yield file_of(source / alias.name) or file_of(source)


def file_of(name):
    candidates = (name.with_suffix(".py"), name.with_suffix(".pyi"), name / "__init__.py")
    return next((path for path in candidates if path.exists()), None)


def import_order(package):
    graph = {module: set(imported_by(module, package)) for module in package.rglob("*.py")}
    return list(graphlib.TopologicalSorter(graph).static_order())


def test_there_is_no_cycle():
    order = import_order(PACKAGE)
    assert order.index(PACKAGE / "_native.pyi") < order.index(PACKAGE / "__init__.py")


@pytest.mark.parametrize(
    "back",
    [
        "def late():\n    from .first import x",
        "if TYPE_CHECKING:\n    from . import first",
        "importlib.import_module(name)",
    ],
)
def test_a_hidden_cycle_is_found(back, tmp_path):
    (tmp_path / "first.py").write_text("from . import second")
    (tmp_path / "second.py").write_text(back)
    with pytest.raises(graphlib.CycleError):
        import_order(tmp_path)
