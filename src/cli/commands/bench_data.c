/* The benchmark's data, and its true sum. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/sums/exact.h"

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

/* Box and Muller's transform. */
static float next_normal(uint64_t *state) {
    uint64_t bits = next_random(state);
    float radius = sqrtf(-2 * logf((float)((bits >> 32) + 1) * 0x1p-32F));
    return radius * cosf((float)(uint32_t)bits * (float)(2 * M_PI * 0x1p-32));
}

static float next_value(tsum_data_kind kind, uint64_t *state) {
    enum { MIN_POWER = -120, POWERS = 210 };
    float normal = next_normal(state);
    switch (kind) {
    case TSUM_DATA_TASK: return normal * 4.7F + 35.3F; /* a draw of the task's scale and offset */
    case TSUM_DATA_NORMAL: return normal;
    case TSUM_DATA_LOGNORMAL: return expf(5 * normal) * (next_random(state) & 1 ? -1.0F : 1.0F);
    default: return ldexpf(normal, MIN_POWER + (int)(next_random(state) % POWERS));
    }
}

void tsum_bench_make_data(tsum_data_kind kind, float *x, int64_t n) {
    static const float survivors[] = {1, 0x1p-24F, 0x1p-100F, 0};
    uint64_t state = 0;
    int64_t drawn = kind == TSUM_DATA_CANCEL ? tsum_max(n - 3, 0) / 2 : n;
    for (int64_t i = 0; i < drawn; i++) x[i] = next_value(kind, &state);
    if (kind != TSUM_DATA_CANCEL) return;
    for (int64_t i = 0; i < drawn; i++) x[drawn + i] = -x[i];
    memcpy(x + 2 * drawn, survivors, (size_t)(n - 2 * drawn) * sizeof *x);
    for (int64_t i = n - 1; i > 0; i--) {
        float *other = x + next_random(&state) % (uint64_t)(i + 1);
        float held = *other;
        *other = x[i];
        x[i] = held;
    }
}

/* Bin p counts units of 2^(p - 149). */
enum { BINS = 256, PLACES = FLT_MANT_DIG - FLT_MIN_EXP };

float tsum_bench_true_sum(const float *x, int64_t n) {
    enum { HIDDEN_BIT = 1 << (FLT_MANT_DIG - 1) };
    int64_t bins[BINS] = {0};
    for (int64_t i = 0; i < n; i++) {
        int32_t word;
        memcpy(&word, &x[i], sizeof word);
        int exponent = (word & INT32_MAX) / HIDDEN_BIT;
        int64_t significand = (word & (HIDDEN_BIT - 1)) + (exponent ? HIDDEN_BIT : 0);
        bins[exponent ? exponent - 1 : 0] += word < 0 ? -significand : significand;
    }
    tsum_bins sum = {.count = 0};
    for (int p = 0; p < BINS; p++)
        tsum_bins_add_term(&sum, (tsum_term){(uint64_t)llabs(bins[p]), p - PLACES, bins[p] < 0, 0});
    tsum_digits total = tsum_bins_digits(&sum, false);
    float rounded = (float)tsum_digits_to_float(total, TRUESUM_F32);
    free(total.digits);
    tsum_bins_free(&sum);
    return rounded;
}
