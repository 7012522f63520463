"""XLA's structs and constants, which we declare by hand, match the header that jaxlib ships."""

from pathlib import Path

import pytest
from processes import need_program, run

from backends import need

pytestmark = pytest.mark.heavy
OURS = Path(__file__).parents[2] / "python/native/xla.h"

# Each struct of ours, XLA's name for it, and the fields. A field has one name, or ours and theirs.
STRUCTS = {
    "version Api_Version": "head.size:struct_size major:major_version minor:minor_version",
    "metadata Metadata": "version:api_version traits",
    "extension Metadata_Extension": "type:extension_base.type metadata",
    "error_request Error_Create_Args": "message code:errc",
    "stream_request Stream_Get_Args": "context:ctx stream",
    "api Api": "version:api_version create_error:XLA_FFI_Error_Create "
    "get_stream:XLA_FFI_Stream_Get",
    "buffer Buffer": "data rank shape:dims",
    "buffers Args": "count:size items:args",
    "buffers Rets": "count:size items:rets",
    "array Array": "type:dtype length:size data",
    "attributes Attrs": "count:size kinds:types items:attrs",
    "frame CallFrame": "head.extension:extension_start api context:ctx operands:args results:rets "
    "attributes:attrs",
}
CONSTANTS = {
    "MAJOR_VERSION": "API_MAJOR",
    "METADATA_EXTENSION": "Extension_Metadata",
    "INVALID_ARGUMENT": "Error_Code_INVALID_ARGUMENT",
    "RESOURCE_EXHAUSTED": "Error_Code_RESOURCE_EXHAUSTED",
    "INTERNAL": "Error_Code_INTERNAL",
    "ARRAY_ATTRIBUTE": "AttrType_ARRAY",
    "INT64": "DataType_S64",
}


def facts():
    for ours, theirs in CONSTANTS.items():
        yield f"(int)XLA_{ours} == (int)XLA_FFI_{theirs}"
    for structs, fields in STRUCTS.items():
        ours, theirs = structs.split()
        for names in (field.split(":") for field in fields.split()):
            a, b = f"xla_{ours}, {names[0]}", f"XLA_FFI_{theirs}, {names[-1]}"
            yield f"offsetof({a}) == offsetof({b}) && SIZE({a}) == SIZE({b})"


def test_our_declarations_match(tmp_path):
    lines = [f'#include "{OURS}"', '#include "xla/ffi/api/c_api.h"']
    lines += ["#define SIZE(type, field) sizeof(((type *)0)->field)"]
    lines += [f'_Static_assert({fact}, "{fact}");' for fact in facts()]
    source = tmp_path / "facts.c"
    source.write_text("\n".join(lines) + "\n")
    run(need_program("cc"), "-fsyntax-only", "-I", need("jax").ffi.include_dir(), source)
