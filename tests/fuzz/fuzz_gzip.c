/* The bytes as they are, and then compressed, since mutations would seldom get past zlib. */
#include <stdlib.h>
#include <zlib.h>

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) return 0;
    (void)fuzz_arrays(tsum_read_any, data, size, true);

    z_stream stream = {.next_in = (Bytef *)data + 1, .avail_in = (uInt)size - 1};
    if (deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 1, Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    stream.avail_out = (uInt)deflateBound(&stream, size);
    uint8_t *packed = malloc(stream.avail_out + 1);
    if (!packed) abort();
    packed[0] = data[0];
    stream.next_out = packed + 1;
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END) abort();
    (void)fuzz_arrays(tsum_read_any, packed, stream.total_out + 1, true);
    (void)deflateEnd(&stream);
    free(packed);
    return 0;
}
