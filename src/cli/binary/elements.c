/* Sums a run of binary elements, a chunk at a time, on the CPU or a GPU. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cli/message.h"
#include "cli/readers.h"

/* Each thread reads into a buffer that stays in its cache. Mapping the file instead costs more
 * than the copy wherever the page cache holds it in small pages. */
enum { CHUNK_BYTES = 512 << 10, CHUNKS_PER_THREAD = 8, MAX_THREADS = 32 };

typedef struct {
    tsum_input *input;
    tsum_binary_run elements;
    const tsum_settings *settings;
    int64_t chunks; /* that threads share */
    atomic_llong next;
    atomic_bool failed;
} element_run;

/* Complex numbers are read as pairs of floats. A sum keeps a total for each part, and a norm adds
 * the squares of both to one. */
static truesum_status add_chunk(void *user, const void *data, size_t bytes, truesum_acc *parts) {
    const element_run *run = user;
    static const int first_axis = 0;
    bool squares = run->settings->op == TRUESUM_NORM;
    bool paired = tsum_is_complex(run->elements.type) && !squares;
    truesum_view x = {.data = data,
                      .type = tsum_part_type(run->elements.type),
                      .device_index = run->settings->cuda_device};
    x.device = run->settings->cuda ? TRUESUM_CUDA : TRUESUM_CPU;
    if (run->elements.big_endian && x.device == TRUESUM_CPU) x.flags = TRUESUM_BYTE_SWAPPED;
    int64_t shape[] = {(int64_t)bytes / tsum_type_size(x.type) / (paired ? 2 : 1), 2};
    x.ndim = paired ? 2 : 1;
    x.shape = shape;
    truesum_view out = {parts, TRUESUM_ACC, paired, &shape[1], NULL, x.device, x.device_index, 0};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = 1;
    options.flags = TRUESUM_ACCUMULATE | (run->settings->skip_nan ? TRUESUM_SKIP_NAN : 0);
    return truesum_reduce(squares ? TRUESUM_SUM_SQUARES : TRUESUM_SUM, &x, NULL, &first_axis, 1,
                          &out, &options);
}

typedef struct {
    element_run *run;
    pthread_t thread;
    bool shows_progress;
    truesum_acc parts[2];
    char buffer[CHUNK_BYTES];
} worker;

static void *take_chunks(void *argument) {
    worker *self = argument;
    element_run *run = self->run;
    for (int64_t chunk; !run->failed && (chunk = run->next++) < run->chunks;) {
        if (self->shows_progress) tsum_show_progress(chunk * CHUNK_BYTES, run->input->size);
        if (!tsum_input_peek(run->input, chunk * CHUNK_BYTES, self->buffer, CHUNK_BYTES) ||
            add_chunk(run, self->buffer, CHUNK_BYTES, self->parts) != TRUESUM_OK)
            run->failed = true;
    }
    return NULL;
}

/* Sums a large file's whole chunks. After any trouble it sums none, and leaves the plain loop to
 * meet the trouble again and report it. */
static bool share_among_threads(element_run *run, tsum_subtotal *total) {
    run->chunks = (run->input->size - run->input->position) / CHUNK_BYTES;
    int64_t wanted = run->settings->threads ? run->settings->threads : truesum_get_num_threads();
    wanted = tsum_min(tsum_min(wanted, MAX_THREADS), run->chunks / CHUNKS_PER_THREAD);
    if (wanted < 2) return true;
    worker *workers = tsum_allocate((size_t)wanted, sizeof *workers);
    for (int i = 0; i < wanted; i++) workers[i].run = run;
    int count = 1;
    while (count < wanted &&
           pthread_create(&workers[count].thread, NULL, take_chunks, &workers[count]) == 0)
        count++;
    workers->shows_progress = true;
    (void)take_chunks(workers);
    for (int i = 1; i < count; i++) (void)pthread_join(workers[i].thread, NULL);

    bool ok = true;
    for (int i = 0; !run->failed && i < count; i++)
        for (int part = 0; ok && part < 2; part++)
            ok = tsum_succeeded(truesum_acc_merge(&total->parts[part], &workers[i].parts[part]));
    free(workers);
    return run->failed || (ok && tsum_input_skip(run->input, run->chunks * CHUNK_BYTES));
}

static bool sum_on_cpu(element_run *run, tsum_subtotal *total) {
    bool ok = share_among_threads(run, total);
    void *buffer = tsum_allocate(CHUNK_BYTES, 1);
    for (size_t got = CHUNK_BYTES; ok && got == CHUNK_BYTES;)
        ok = tsum_input_read(run->input, buffer, CHUNK_BYTES, &got) &&
             tsum_succeeded(add_chunk(run, buffer, got, total->parts));
    free(buffer);
    return ok;
}

static void swap_bytes(void *data, size_t bytes, truesum_type type) {
    int size = tsum_type_size(tsum_part_type(type));
    uint16_t *shorts = data;
    uint32_t *words = data;
    uint64_t *longs = data;
    for (size_t i = 0; size == 2 && i < bytes / 2; i++) shorts[i] = __builtin_bswap16(shorts[i]);
    for (size_t i = 0; size == 4 && i < bytes / 4; i++) words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 0; size == 8 && i < bytes / 8; i++) longs[i] = __builtin_bswap64(longs[i]);
}

static size_t fill_for_gpu(void *user, void *buffer) {
    element_run *run = user;
    size_t got = 0;
    run->failed = !tsum_input_read(run->input, buffer, TSUM_UPLOAD_BYTES, &got);
    if (run->elements.big_endian) swap_bytes(buffer, got, run->elements.type);
    return run->failed ? 0 : got;
}

static bool sum_on_gpu(element_run *run, tsum_subtotal *total) {
    tsum_feed feed = {run, fill_for_gpu, add_chunk};
    return tsum_succeeded(tsum_upload(run->settings->cuda_device, feed, total->parts)) &&
           !run->failed;
}

static bool check_length(tsum_binary_run elements, int64_t bytes) {
    if (elements.bytes < 0 && bytes % tsum_type_size(elements.type) != 0)
        return TSUM_REFUSE("the file is truncated, or not of %s: %" PRId64
                           " bytes is not a multiple of %d",
                           tsum_type_name(elements.type), bytes, tsum_type_size(elements.type));
    if (elements.bytes < 0 || bytes == elements.bytes) return true;
    return TSUM_REFUSE(
        "the file %s: its header promises %" PRId64 " bytes of data, and there are %" PRId64,
        bytes < elements.bytes ? "is truncated" : "goes on after its array", elements.bytes, bytes);
}

bool tsum_sum_elements(tsum_input *input, tsum_binary_run elements, const tsum_settings *settings,
                       tsum_subtotal *total) {
    if (tsum_is_complex(elements.type) && settings->skip_nan)
        return TSUM_MISUSE("--skip-nan does not take complex numbers");
    int64_t start = input->position;
    if (input->size >= 0 && !check_length(elements, input->size - start)) return false;
    element_run run = {.input = input, .elements = elements, .settings = settings};
    if (!(settings->cuda ? sum_on_gpu(&run, total) : sum_on_cpu(&run, total)) ||
        !check_length(elements, input->position - start))
        return false;
    int64_t count = (input->position - start) / tsum_type_size(elements.type);
    total->type = elements.type;
    total->count = settings->skip_nan ? total->parts[0].words[TRUESUM_ACC_COUNT] : count;
    total->skipped = count - total->count;
    return true;
}
