"""Programs written against a release keep working."""

import shutil

import pytest

pytest.importorskip("griffe")
pytest.importorskip("pycparser")

from interfaces import BASELINES, ROOT, c_facts, python_facts


@pytest.mark.parametrize("baseline", BASELINES, ids=lambda path: path.stem)
def test_baseline(baseline):
    promised, offered = set(baseline.read_text().splitlines()), BASELINES[baseline]()
    assert sorted(promised - offered) == [], "an incompatible change: these no longer hold"
    assert sorted(offered - promised) == [], "new promises: record them with `make baselines`"


@pytest.mark.parametrize(
    ("old", "new", "compatible"),
    [
        ("TRUESUM_MEAN = 2", "TRUESUM_MEAN = 9", False),
        ("TRUESUM_SKIP_NAN = 1", "TRUESUM_SKIP_NAN = 4", False),
        ("TRUESUM_MAX_DIMS 64", "TRUESUM_MAX_DIMS 32", False),
        ("int device_index;", "unsigned device_index;", False),
        ("} truesum_view;", "int added; } truesum_view;", False),
        ("void *stream; ", "void *added; void *stream; ", False),
        (
            "truesum_sum_f32(const float *x, size_t n",
            "truesum_sum_f32(const float *x, int n",
            False,
        ),
        ("truesum_sum_f32(const float *x", "truesum_sum_f32(const float *renamed", True),
        ("} truesum_options;", "void *added; } truesum_options;", True),
        ("TRUESUM_MEAN = 2", "TRUESUM_ADDED = 99, TRUESUM_MEAN = 2", True),
    ],
)
def test_c_changes_are_judged(tmp_path, old, new, compatible):
    include = shutil.copytree(ROOT / "include", tmp_path / "include")
    text = (include / "truesum.h").read_text()
    assert old in text
    (include / "truesum.h").write_text(text.replace(old, new))
    assert (c_facts() <= c_facts(include)) == compatible


@pytest.mark.parametrize(
    ("changed", "compatible"),
    [
        ("f(x, axis=None, *, out=None, added=1)", True),
        ("f(x, axis=None, out=None)", True),
        ("f(x, axis=None, *, out=None, added)", False),
        ("f(x, *, axis=None, out=None)", False),
        ("f(x, axis=0, *, out=None)", False),
        ("f(a, axis=None, *, out=None)", False),
        ("g(x, axis=None, *, out=None)", False),
    ],
)
def test_python_changes_are_judged(tmp_path, changed, compatible):
    def facts(signature):
        (tmp_path / "truesum.py").write_text(f"def {signature}: ...")
        return python_facts(tmp_path)

    assert (facts("f(x, axis=None, *, out=None)") <= facts(changed)) == compatible
