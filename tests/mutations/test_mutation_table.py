"""Running the mutations takes minutes; this checks at once that they still fit the sources."""

from gpu_mutations import GPU_MUTATIONS
from mutate import ROOT, mutate, source_of

from mutations import ASSERTION, MUTATIONS


def test_each_change_applies_once_and_names_a_test():
    for mutation in MUTATIONS + GPU_MUTATIONS:
        text = source_of(mutation).read_text()
        assert mutate(text, mutation) != text
        test = ROOT / "tests/c" / f"{mutation.caught_by}.c"
        assert mutation.caught_by == ASSERTION or test.exists()
