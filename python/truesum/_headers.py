"""Where the package keeps truesum_device.cuh."""

import os

from . import _native


def get_include() -> str:
    """The folder to put on a CUDA compiler's include path, for `#include <truesum_device.cuh>`."""
    # An editable install keeps what CMake installs apart from the Python files.
    return os.path.join(os.path.dirname(_native.__file__), "include")
