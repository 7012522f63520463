#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[384];

const char *truesum_last_error(void) { return message; }

truesum_status tsum_fail(truesum_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

const char *tsum_type_name(truesum_type type) {
    static const char *const names[] = {
        [TRUESUM_BOOL] = "bool",       [TRUESUM_I8] = "int8",       [TRUESUM_U8] = "uint8",
        [TRUESUM_I16] = "int16",       [TRUESUM_U16] = "uint16",    [TRUESUM_I32] = "int32",
        [TRUESUM_U32] = "uint32",      [TRUESUM_I64] = "int64",     [TRUESUM_U64] = "uint64",
        [TRUESUM_F16] = "float16",     [TRUESUM_BF16] = "bfloat16", [TRUESUM_F32] = "float32",
        [TRUESUM_F64] = "float64",     [TRUESUM_C64] = "complex64", [TRUESUM_C128] = "complex128",
        [TRUESUM_ACC] = "accumulator",
    };
    return type >= TRUESUM_BOOL && type <= TRUESUM_ACC ? names[type] : "unknown";
}
