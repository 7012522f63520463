/* The benchmark's data, and its true sum. */
#include <math.h>
#include <string.h>

#include "cli/commands/bench.h"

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

/* Place p weighs 2^(p - 149). Those above the greatest float take the carries. */
enum { PLACES = 256 + 64, MIN_EXPONENT = FLT_MIN_EXP - FLT_MANT_DIG };

/* Writes sign times the bins' total in binary. Fails if that is negative. */
static bool to_binary(const int64_t bins[PLACES], int sign, bool bits[PLACES]) {
    int64_t carry = 0;
    for (int p = 0; p < PLACES; p++) {
        carry += sign * bins[p];
        bits[p] = carry % 2 != 0;
        carry = (carry - bits[p]) / 2;
    }
    return carry == 0;
}

static float round_binary(const bool bits[PLACES]) {
    int top = PLACES - 1;
    while (top > 0 && !bits[top]) top--;
    int last = (int)tsum_max(top - (FLT_MANT_DIG - 1), 0);
    int32_t kept = 0;
    for (int p = top; p >= last; p--) kept = 2 * kept + bits[p];
    bool past_half = false;
    for (int p = 0; p < last - 1; p++) past_half |= bits[p];
    if (last > 0 && bits[last - 1] && (past_half || kept % 2)) kept++;
    return ldexpf((float)kept, last + MIN_EXPONENT);
}

float tsum_bench_true_sum(const float *x, int64_t n) {
    enum { HIDDEN_BIT = 1 << (FLT_MANT_DIG - 1) };
    int64_t bins[PLACES] = {0};
    for (int64_t i = 0; i < n; i++) {
        int32_t word;
        memcpy(&word, &x[i], sizeof word);
        int exponent = (word & INT32_MAX) / HIDDEN_BIT;
        int64_t significand = (word & (HIDDEN_BIT - 1)) + (exponent ? HIDDEN_BIT : 0);
        bins[exponent ? exponent - 1 : 0] += word < 0 ? -significand : significand;
    }
    bool bits[PLACES];
    if (to_binary(bins, 1, bits)) return round_binary(bits);
    (void)to_binary(bins, -1, bits);
    return -round_binary(bits);
}
