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
