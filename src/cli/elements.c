#include "cli/elements.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/upload.h"
#include "core/error.h"

/* A mapped window is large enough to share among threads; a buffer stays in the cache. */
enum { WINDOW_BYTES = 32 << 20, BUFFER_BYTES = 1 << 20 };

typedef struct {
    tsum_input *input;
    tsum_elements elements;
    const tsum_settings *settings;
    int64_t bytes_read;
} element_run;

/* The squares of a complex number's parts go into one total, and the parts themselves in two. */
static truesum_status add_chunk(const element_run *run, truesum_view x, size_t bytes,
                                const truesum_acc *parts, void *stream) {
    static const int first_axis = 0;
    bool squares = run->settings->op == TRUESUM_NORM;
    bool paired = tsum_is_complex(run->elements.type) && !squares;
    x.type = run->elements.type;
    if (tsum_is_complex(x.type)) x.type = x.type == TRUESUM_C64 ? TRUESUM_F32 : TRUESUM_F64;
    int64_t shape[] = {(int64_t)bytes / tsum_type_size(x.type) / (paired ? 2 : 1), 2};
    x.ndim = paired ? 2 : 1;
    x.shape = shape;
    truesum_view out = {parts, TRUESUM_ACC, paired, &shape[1], NULL, x.device, x.device_index, 0};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.stream = stream;
    options.threads = run->settings->threads;
    options.flags = TRUESUM_ACCUMULATE | (run->settings->skip_nan ? TRUESUM_SKIP_NAN : 0);
    return truesum_reduce(squares ? TRUESUM_SUM_SQUARES : TRUESUM_SUM, &x, NULL, &first_axis, 1,
                          &out, &options);
}

static bool sum_on_cpu(element_run *run, tsum_subtotal *total) {
    tsum_input *input = run->input;
    void *buffer = tsum_allocate(BUFFER_BYTES, 1);
    truesum_view x = {.flags = run->elements.big_endian ? TRUESUM_BYTE_SWAPPED : 0};
    bool ok = true;
    for (size_t got = 1; ok && got;) {
        int64_t left = tsum_max(input->size - input->position, 0);
        got = (size_t)tsum_min(WINDOW_BYTES, left - left % tsum_type_size(run->elements.type));
        x.data = tsum_input_map(input, got);
        if (!x.data) {
            x.data = buffer;
            ok = tsum_input_read(input, buffer, BUFFER_BYTES, &got);
        }
        run->bytes_read += (int64_t)got;
        ok = ok && tsum_succeeded(add_chunk(run, x, got, total->parts, NULL), input->name);
    }
    free(buffer);
    return ok;
}

static void swap_bytes(void *data, size_t bytes, truesum_type type) {
    int size = tsum_type_size(type) / (tsum_is_complex(type) ? 2 : 1);
    uint16_t *shorts = data;
    uint32_t *words = data;
    uint64_t *longs = data;
    for (size_t i = 0; size == 2 && i < bytes / 2; i++) shorts[i] = __builtin_bswap16(shorts[i]);
    for (size_t i = 0; size == 4 && i < bytes / 4; i++) words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 0; size == 8 && i < bytes / 8; i++) longs[i] = __builtin_bswap64(longs[i]);
}

static bool feed_gpu(element_run *run, tsum_upload *upload, tsum_subtotal *total) {
    const char *name = run->input->name;
    truesum_view x = {.device = TRUESUM_CUDA, .device_index = run->settings->cuda_device};
    for (;;) {
        void *buffer = NULL;
        size_t got = 0;
        if (!tsum_succeeded(tsum_upload_next_buffer(upload, &buffer), name) ||
            !tsum_input_read(run->input, buffer, TSUM_UPLOAD_BYTES, &got))
            return false;
        if (got == 0) return tsum_succeeded(tsum_upload_fetch(upload, total->parts), name);
        run->bytes_read += (int64_t)got;
        if (run->elements.big_endian) swap_bytes(buffer, got, run->elements.type);
        if (!tsum_succeeded(tsum_upload_send(upload, got, &x.data), name) ||
            !tsum_succeeded(add_chunk(run, x, got, upload->parts, upload->stream), name))
            return false;
    }
}

static bool sum_on_gpu(element_run *run, tsum_subtotal *total) {
    tsum_upload upload;
    bool ok =
        tsum_succeeded(tsum_upload_open(&upload, run->settings->cuda_device), "--device cuda") &&
        feed_gpu(run, &upload, total);
    tsum_upload_close(&upload);
    return ok;
}

static bool check_length(const char *name, tsum_elements elements, int64_t bytes) {
    if (elements.bytes < 0 && bytes % tsum_type_size(elements.type) != 0)
        return TSUM_REFUSE(
            "%s: the file is truncated, or not of %s: %" PRId64 " bytes is not a multiple of %d",
            name, tsum_type_name(elements.type), bytes, tsum_type_size(elements.type));
    if (elements.bytes < 0 || bytes == elements.bytes) return true;
    return TSUM_REFUSE("%s: the file %s: its header promises %" PRId64
                       " bytes of data, and there are %" PRId64,
                       name, bytes < elements.bytes ? "is truncated" : "goes on after its array",
                       elements.bytes, bytes);
}

bool tsum_sum_elements(tsum_input *input, tsum_elements elements, const tsum_settings *settings,
                       tsum_subtotal *total) {
    if (tsum_is_complex(elements.type) && settings->skip_nan)
        return TSUM_MISUSE("%s: --skip-nan does not take complex numbers", input->name);
    if (input->size >= 0 && !check_length(input->name, elements, input->size - input->position))
        return false;
    element_run run = {input, elements, settings, 0};
    if (!(settings->cuda ? sum_on_gpu(&run, total) : sum_on_cpu(&run, total)) ||
        !check_length(input->name, elements, run.bytes_read))
        return false;
    int64_t count = run.bytes_read / tsum_type_size(elements.type);
    total->type = elements.type;
    total->count = settings->skip_nan ? total->parts[0].words[TRUESUM_ACC_COUNT] : count;
    total->skipped = count - total->count;
    return true;
}

bool tsum_read_raw(tsum_input *input, const tsum_settings *settings, tsum_subtotal *total) {
    tsum_elements elements = {settings->raw, settings->raw_big_endian, -1};
    return tsum_sum_elements(input, elements, settings, total);
}
