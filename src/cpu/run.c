/* The portable walk: any job, one term at a time. */
#include <string.h>

#include "core/acc.h"
#include "core/error.h"
#include "cpu/cpu.h"

static tsum_term read_element(const char *at, truesum_type type, bool swapped) {
    uint64_t bits = 0;
    int size = tsum_type_size(type);
    memcpy(&bits, at, (size_t)size);
    return tsum_element_term(swapped ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits, type);
}

static void add_one(const tsum_source *source, const int64_t *at, truesum_acc *acc,
                    tsum_tally *tally) {
    if (source->type == TRUESUM_ACC) {
        tsum_acc_merge(acc, (const truesum_acc *)(source->x + at[TSUM_X]), false);
        *tally = tsum_read_tally(acc->words);
        return;
    }
    if (source->mask && (source->mask[at[TSUM_MASK]] != 0) == source->mask_inverted) return;
    tsum_term x = read_element(source->x + at[TSUM_X], source->type, source->x_swapped);
    tsum_term y = x;
    if (source->y) y = read_element(source->y + at[TSUM_Y], source->type, source->y_swapped);
    if (source->skip_nan && ((x.special | y.special) & TSUM_NAN)) return;
    tsum_term term = source->kind == TSUM_VALUE ? x : tsum_product_term(x, y);
    tally->specials |= term.special;
    tally->squares += source->kind == TSUM_SQUARE;
    if (!term.special) tsum_add_term(acc->words, term);
    if (++tally->count % TSUM_ADDS_PER_CARRY == 0) tsum_carry(acc->words, TSUM_DIGITS);
}

void tsum_cpu_run(const tsum_job *job) {
    const tsum_plan *plan = &job->plan;
    const tsum_segments *segments = &job->segments;
    for (int64_t s = 0; s < (segments->offsets ? segments->count : 1); s++) {
        int64_t begin = segments->offsets ? tsum_segment_offset(segments, s) : 0;
        int64_t end = segments->offsets ? tsum_segment_offset(segments, s + 1) : plan->terms;
        for (int64_t o = 0; o < plan->outputs; o++) {
            int64_t base[TSUM_OPERANDS] = {[TSUM_OUT] = s * segments->out_stride};
            tsum_locate(plan->kept, plan->kept_rank, o, base);
            truesum_acc acc = {{0}};
            tsum_tally tally = {0};
            for (int64_t t = begin; t < end; t++) {
                int64_t at[TSUM_OPERANDS];
                memcpy(at, base, sizeof at);
                tsum_locate(plan->summed, plan->summed_rank, t, at);
                add_one(&job->source, at, &acc, &tally);
            }
            tsum_finish_words(acc.words, 0, TSUM_DIGITS, tally, job->finish,
                              job->out + base[TSUM_OUT]);
        }
    }
}

const char *tsum_cpu_path(void) { return "portable"; }

truesum_status truesum_set_num_threads(int threads) {
    return threads < 0 ? tsum_fail(TRUESUM_ERROR_VALUE, "the thread count is negative")
                       : TRUESUM_OK;
}

int truesum_get_num_threads(void) { return 1; }
