"""The Fortran module beside the oracle and Python. tests/fortran/ has its tests of known values."""

import numpy as np
import pytest
from processes import run, start

import oracle
import truesum
from fortran_programs import build_fortran

DECLARED = {"float32": "real(real32)", "float64": "real(real64)"}


def program(folder, body):
    source = folder / "program.f90"
    source.write_text(f"use iso_fortran_env\nuse truesum\nimplicit none\n{body}\nend\n")
    return build_fortran(source, folder)


@pytest.mark.parametrize("dtype", DECLARED)
def test_hard_data(tmp_path, dtype):
    body = f"""
        {DECLARED[dtype]} :: x(37, 20, 11), y(37, 20, 11), means(37, 11)
        type(truesum_acc) :: acc
        open (10, file='{tmp_path}/values', access='stream')
        read (10) x, y
        call truesum_mean_into(means, x, 2, y > 0)
        call truesum_acc_add(acc, x)
        write (10) truesum_sum(x), truesum_mean(x(36:2:-3, :, ::2)), truesum_dot(x, y), means
        write (10) truesum_acc_to_bytes(acc)
    """
    executable = program(tmp_path, body)
    for kind in oracle.KINDS:
        x, y = (oracle.make(kind, 11 * 20 * 37, dtype, s).reshape(11, 20, 37) for s in (0, 1))
        (tmp_path / "values").write_bytes(x.tobytes() + y.tobytes())
        run(executable)
        written = (tmp_path / "values").read_bytes()[2 * x.nbytes :]
        want = [
            oracle.expected("sum", x),
            oracle.expected("mean", x[::2, :, 35:0:-3]),
            oracle.expected("dot", x, y),
            *oracle.expected("mean", x, axis=1, where=y > 0).ravel(),
        ]
        oracle.assert_same_bits(np.frombuffer(written[:-580], dtype), np.array(want))
        assert written[-580:] == truesum.Accumulator().add(x).to_bytes()


def test_a_section_is_not_copied(tmp_path):
    """Pages that were never written take no memory, but a copy of them would."""
    body = """
        real, allocatable :: x(:, :)
        logical, allocatable :: mask(:, :)
        type(truesum_acc) :: acc
        character(80) :: line
        integer :: failed
        allocate (x(2**14, 2**13), mask(2**14, 2**13))
        x(1, 1) = 3
        mask(1, 1) = .true.
        call truesum_acc_add(acc, x(::2, :), mask=mask(::2, :))
        print *, truesum_sum(x(::2, :), mask(::2, :)), truesum_dot(x(::2, :), x(::2, :))
        open (10, file='/proc/self/status', action='read')
        do
          read (10, '(a)', iostat=failed) line
          if (failed /= 0) exit
          print *, line
        end do
    """
    printed = run(program(tmp_path, body)).split()
    assert [float(word) for word in printed[:2]] == [3, 9]
    if "VmHWM:" in printed:  # the peak, in KiB
        assert int(printed[printed.index("VmHWM:") + 1]) < 64 << 10


def test_without_stat_a_failure_stops_the_program(tmp_path):
    process = start(program(tmp_path, "print *, truesum_dot([1.0, 2.0], [3.0])"))
    printed, complaint = process.communicate()
    assert process.returncode != 0 and not printed.strip()
    assert "truesum: y has shape [1], but must have shape [2]\n" in complaint
