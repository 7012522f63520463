#include "cli/binary/elements.h"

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
    tsum_binary_run run;
    const tsum_settings *settings;
    int64_t end;         /* in the input, at the latest */
    int64_t chunk_bytes; /* whole records */
    int64_t chunks;      /* that threads share */
    atomic_llong next;
    atomic_bool failed;
} job;

/* Adds a field of the records in a chunk to the two parts of its total. Complex numbers are read as
 * pairs of floats. A sum keeps a total for each part, and a norm adds the squares of both to one.
 */
static truesum_status reduce_field(const job *self, const tsum_field *field, const void *data,
                                   size_t bytes, truesum_acc *parts) {
    static const int axes[] = {0, 1};
    const tsum_settings *settings = self->settings;
    bool squares = settings->op == TSUM_OP_NORM;
    bool paired = tsum_is_complex(field->type) && !squares;
    truesum_type type = tsum_part_type(field->type);
    int64_t step = paired ? tsum_type_size(field->type) : tsum_type_size(type);
    int64_t shape[] = {(int64_t)bytes / self->run.record_bytes,
                       field->count * tsum_type_size(field->type) / step, 2};
    int64_t strides[] = {self->run.record_bytes, step, tsum_type_size(type)};
    truesum_view x = {(const char *)data + field->offset,
                      type,
                      2 + paired,
                      shape,
                      strides,
                      settings->cuda ? TRUESUM_CUDA : TRUESUM_CPU,
                      settings->cuda_device,
                      field->big_endian && !settings->cuda ? TRUESUM_BYTE_SWAPPED : 0};
    truesum_view out = {parts, TRUESUM_ACC, paired, &shape[2], NULL, x.device, x.device_index, 0};
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.threads = 1;
    options.flags = TRUESUM_ACCUMULATE | (settings->skip_nan ? TRUESUM_SKIP_NAN : 0);
    TSUM_TRY(truesum_reduce(squares ? TRUESUM_SUM_SQUARES : TRUESUM_SUM, &x, NULL, axes, 2, &out,
                            &options));
    if (!tsum_is_spread(settings)) return TRUESUM_OK;
    out.data = &parts[1];
    return truesum_reduce(TRUESUM_SUM_SQUARES, &x, NULL, axes, 2, &out, &options);
}

static void add_parts(tsum_subtotal *total, const truesum_acc parts[2]) {
    for (int part = 0; part < 2; part++) tsum_subtotal_add_acc(total, part, &parts[part]);
    total->count += parts->words[TRUESUM_ACC_COUNT];
}

static truesum_status add_chunk(const job *self, const void *data, size_t bytes,
                                tsum_subtotal *totals) {
    for (int i = 0; i < self->run.field_count; i++) {
        truesum_acc parts[2] = {{{0}}};
        TSUM_TRY(reduce_field(self, &self->run.fields[i], data, bytes, parts));
        add_parts(&totals[i], parts);
    }
    return TRUESUM_OK;
}

typedef struct {
    job *shared;
    pthread_t thread;
    bool shows_progress;
    tsum_subtotal *totals;
} worker;

static void *take_chunks(void *argument) {
    worker *self = argument;
    job *shared = self->shared;
    const tsum_input *input = shared->input;
    size_t size = (size_t)shared->chunk_bytes;
    void *buffer = tsum_reallocate(NULL, size);
    for (int64_t chunk; !shared->failed && (chunk = shared->next++) < shared->chunks;) {
        int64_t ahead = chunk * shared->chunk_bytes;
        if (self->shows_progress) tsum_show_progress(input->position + ahead, input->size);
        if (!tsum_input_peek(input, ahead, buffer, size) ||
            add_chunk(shared, buffer, size, self->totals) != TRUESUM_OK)
            shared->failed = true;
    }
    free(buffer);
    return NULL;
}

/* Sums a large file's whole chunks. After any trouble it sums none, and leaves the plain loop to
 * meet the trouble again and report it. */
static bool share_among_threads(job *self, tsum_subtotal *totals) {
    tsum_input *input = self->input;
    if (!tsum_input_is_seekable(input)) return true;
    self->chunks = (tsum_min(self->end, input->size) - input->position) / self->chunk_bytes;
    int64_t wanted = self->settings->threads ? self->settings->threads : truesum_get_num_threads();
    wanted = tsum_min(tsum_min(wanted, MAX_THREADS), self->chunks / CHUNKS_PER_THREAD);
    if (wanted < 2) return true;
    int fields = self->run.field_count;
    worker workers[MAX_THREADS];
    tsum_subtotal *shares = tsum_allocate((size_t)(wanted * fields), sizeof *shares);
    for (int i = 0; i < wanted; i++)
        workers[i] = (worker){.shared = self, .shows_progress = !i, .totals = shares + i * fields};
    int count = 1;
    while (count < wanted &&
           pthread_create(&workers[count].thread, NULL, take_chunks, &workers[count]) == 0)
        count++;
    (void)take_chunks(workers);
    for (int i = 1; i < count; i++) (void)pthread_join(workers[i].thread, NULL);

    bool ok = true;
    for (int i = 0; i < count * fields; i++) {
        ok = ok && (self->failed || tsum_subtotal_merge(&totals[i % fields], &shares[i]));
        tsum_subtotal_free(&shares[i]);
    }
    free(shares);
    return self->failed ||
           (ok && tsum_input_seek(input, input->position + self->chunks * self->chunk_bytes));
}

static bool read_chunk(const job *self, void *buffer, int64_t most, size_t *got) {
    size_t size = (size_t)tsum_min(most, self->end - self->input->position);
    return tsum_input_read(self->input, buffer, size, got);
}

static bool sum_on_cpu(job *self, tsum_subtotal *totals) {
    bool ok = share_among_threads(self, totals);
    void *buffer = tsum_reallocate(NULL, (size_t)self->chunk_bytes);
    for (size_t got = (size_t)self->chunk_bytes; ok && got == (size_t)self->chunk_bytes;)
        ok = read_chunk(self, buffer, self->chunk_bytes, &got) &&
             tsum_succeeded(add_chunk(self, buffer, got, totals));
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
    job *self = user;
    size_t got = 0;
    self->failed = !read_chunk(self, buffer, TSUM_UPLOAD_BYTES, &got);
    if (self->run.fields->big_endian) swap_bytes(buffer, got, self->run.fields->type);
    return self->failed ? 0 : got;
}

static truesum_status add_on_gpu(void *user, const void *data, size_t bytes, truesum_acc *parts) {
    const job *self = user;
    return reduce_field(self, self->run.fields, data, bytes, parts);
}

static bool sum_on_gpu(job *self, tsum_subtotal *total) {
    if (self->run.field_count > 1 ||
        self->run.record_bytes != tsum_type_size(self->run.fields->type))
        return TSUM_MISUSE("records are summed on the CPU; leave out --device");
    truesum_acc parts[2];
    tsum_feed feed = {self, fill_for_gpu, add_on_gpu};
    if (!tsum_succeeded(tsum_upload(self->settings->cuda_device, feed, parts))) return false;
    add_parts(total, parts);
    return !self->failed;
}

static bool check_bytes(int64_t promised, int64_t found) {
    return found == promised ||
           TSUM_REFUSE(
               "the file %s: its header promises %" PRId64 " bytes of data, and there are %" PRId64,
               found < promised ? "is truncated" : "goes on after its array", promised, found);
}

bool tsum_check_length(const tsum_input *input, int64_t bytes) {
    if (bytes > INT64_MAX - input->position)
        return TSUM_REFUSE("the header is damaged: its data passes 2^63 bytes");
    return input->size < 0 || check_bytes(bytes, input->size - input->position);
}

bool tsum_check_end(tsum_input *input, int64_t end) {
    size_t more = 0;
    if (!tsum_input_seek(input, end) || !tsum_input_read(input, &(char){0}, 1, &more)) return false;
    return (input->position == end && !more) ||
           TSUM_REFUSE("the file %s that its header promises",
                       more ? "goes on after its array, past the end"
                            : "is truncated before the end");
}

bool tsum_sum_records(tsum_input *input, tsum_binary_run run, const tsum_settings *settings,
                      tsum_subtotal *totals) {
    for (int i = 0; i < run.field_count; i++)
        if (tsum_is_complex(run.fields[i].type) && (settings->skip_nan || tsum_is_spread(settings)))
            return TSUM_MISUSE("--skip-nan, --var and --std do not take complex numbers");
    int64_t start = input->position;
    int64_t records = 0;
    if (run.bytes && run.field_count) {
        job self = {.input = input,
                    .run = run,
                    .settings = settings,
                    .end = run.bytes < 0 ? INT64_MAX : start + run.bytes,
                    .chunk_bytes = tsum_max(CHUNK_BYTES / run.record_bytes, 1) * run.record_bytes};
        if (!(settings->cuda ? sum_on_gpu(&self, totals) : sum_on_cpu(&self, totals)) ||
            (run.bytes > 0 && !check_bytes(run.bytes, input->position - start)))
            return false;
        records = (input->position - start) / run.record_bytes;
    }
    for (int i = 0; i < run.field_count; i++) {
        int64_t count = records * run.fields[i].count;
        totals[i].type = run.fields[i].type;
        totals[i].has_squares = settings->op == TSUM_OP_NORM;
        if (!settings->skip_nan) totals[i].count = count;
        totals[i].skipped = count - totals[i].count;
    }
    return true;
}

bool tsum_sum_array(tsum_input *input, tsum_field element, int64_t bytes,
                    const tsum_settings *settings, tsum_subtotal *total) {
    element.count = 1;
    tsum_binary_run run = {&element, 1, tsum_type_size(element.type), bytes};
    return tsum_sum_records(input, run, settings, total);
}

bool tsum_check_no_columns(const tsum_settings *settings) {
    return !settings->column_count ||
           TSUM_MISUSE("-c is for text and for named arrays; this file is summed whole");
}

static bool check_whole_elements(int64_t bytes, truesum_type type) {
    return bytes % tsum_type_size(type) == 0 ||
           TSUM_REFUSE("the file is truncated, or not of %s: %" PRId64
                       " bytes is not a multiple of %d",
                       tsum_type_name(type), bytes, tsum_type_size(type));
}

bool tsum_read_raw(tsum_input *input, tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    tsum_field element = {.type = settings->raw, .big_endian = settings->raw_big_endian};
    return tsum_check_no_columns(settings) &&
           (input->size < 0 || check_whole_elements(input->size, element.type)) &&
           tsum_sum_array(input, element, -1, settings, tsum_ledger_take_file(ledger)) &&
           check_whole_elements(input->position, element.type);
}
