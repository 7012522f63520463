/* A block of floats, and the bits that it spans. */
#pragma once

#include <math.h>

#include "cpu/leaves/vector.h"

enum { STEP_VECTORS = 8, STEP = STEP_VECTORS * LANES };

static_assert(TSUM_BLOCK % STEP == 0, "padding could add to a full lane");

/* 16-bit floats come in double blocks, since each block has a fixed cost. That takes a bit from
 * each level. */
SPECIALISED int block_doublings(truesum_type type) { return tsum_type_size(type) == 2; }

/* Elements in whole steps. A last one that would be partial is read from `rest`. */
typedef struct {
    TSUM_ALIGNED char rest[STEP * sizeof(double)];
    const char *x;
    uintptr_t ahead; /* as many bytes are prefetched from here */
    int whole_steps;
    int steps;
} block;

SPECIALISED void cut_into_steps(block *terms, const char *x, int count, int size) {
    int rest_bytes = count % STEP * size;
    terms->x = x;
    terms->whole_steps = count / STEP;
    terms->steps = terms->whole_steps + (rest_bytes != 0);
    x += count * size - rest_bytes;
    for (int at = 0; rest_bytes && at < STEP * size; at += VECTOR_BYTES) {
        int bytes = rest_bytes - at;
        if (bytes >= VECTOR_BYTES)
            store(terms->rest + at, load(x + at));
        else
            store(terms->rest + at, bytes > 0 ? load_bytes(x + at, bytes) : splat(0));
    }
}

SPECIALISED const char *step_at(const block *terms, int step, int size) {
    return step < terms->whole_steps ? terms->x + (size_t)step * STEP * (size_t)size : terms->rest;
}

SPECIALISED const char *begin_step(const block *terms, int step, int size) {
    prefetch_bytes(terms->ahead + (size_t)step * STEP * (size_t)size, STEP * size);
    return step_at(terms, step, size);
}

/* The greatest magnitude and the least non-zero one, found by comparing bits as integers. Doubling
 * the bits shifts the sign out. `least` is taken after subtracting 1, which turns a zero into the
 * largest integer. Doubles are compared by their upper 32 bits, which hold the exponent. */
typedef struct {
    vu32 greatest;
    vu32 least;
} extremes;

SPECIALISED bool is_empty(tsum_span span) { return span.low >= span.high; }

SPECIALISED extremes no_extremes(void) { return (extremes){{0}, ~(vu32){0}}; }

SPECIALISED extremes extremes_of(vf64 bits, int size) {
    if (size == 2)
        return (extremes){(vu32)((vu16)bits + (vu16)bits), (vu32)((vu16)bits + (vu16)bits - 1)};
    if (size == 4) return (extremes){(vu32)bits + (vu32)bits, (vu32)bits + (vu32)bits - 1};
    return (extremes){(vu32)((vu64)bits + (vu64)bits), (vu32)((vu64)bits + (vu64)bits - 1)};
}

SPECIALISED extremes widest(extremes a, extremes b, int size) {
    if (size > 2) return (extremes){max_u32(a.greatest, b.greatest), min_u32(a.least, b.least)};
    return (extremes){(vu32)max_u16((vu16)a.greatest, (vu16)b.greatest),
                      (vu32)min_u16((vu16)a.least, (vu16)b.least)};
}

/* Combines a step's vectors first, so that steps barely wait for each other. */
SPECIALISED void track_extremes(extremes *seen, const char *x, int size) {
    extremes step = extremes_of(load(x), size);
    UNROLLED for (int at = VECTOR_BYTES; at < STEP * size; at += VECTOR_BYTES) step =
        widest(step, extremes_of(load(x + at), size), size);
    *seen = widest(*seen, step, size);
}

/* Reads the span from the exponent fields of the extremes. A block of nothing but zeros gives an
 * empty span. A NaN or an infinity has the top field, so it gives a `high` that no finite term
 * could. */
SPECIALISED tsum_span span_of(extremes seen, truesum_type type) {
    tsum_format format = tsum_format_of(type);
    if (format.width == 16) {
        seen.greatest = max_u32(seen.greatest, seen.greatest << 16);
        seen.least = min_u32(seen.least, seen.least << 16) | UINT16_MAX;
    } else if (format.width == 64) {
        seen.greatest = (vu32)((vu64)seen.greatest >> 32);
        seen.least = (vu32)((vu64)seen.least | UINT32_MAX);
    }
    uint32_t greatest = 0;
    uint32_t least = UINT32_MAX;
    for (int i = 0; i < 2 * LANES; i++) {
        greatest = seen.greatest[i] > greatest ? seen.greatest[i] : greatest;
        least = seen.least[i] < least ? seen.least[i] : least;
    }
    int shift = 32 - (format.width - format.precision);
    int top_field = (int)(greatest >> shift);
    int bottom_field = (int)tsum_max(least >> shift, 1);
    return (tsum_span){bottom_field - tsum_bias(format) - (format.precision - 1),
                       top_field - tsum_bias(format) + 1};
}

SPECIALISED bool has_specials(tsum_span span, truesum_type type) {
    return span.high > tsum_bias(tsum_format_of(type)) + 1;
}

SPECIALISED unsigned find_specials(const block *terms, truesum_type type) {
    int size = tsum_type_size(type);
    vi64 ordered = ~(vi64){0};
    vi64 positive = {0};
    vi64 negative = {0};
    for (int step = 0; step < terms->steps; step++) {
        const char *x = begin_step(terms, step, size);
        for (int i = 0; i < STEP; i += LANES) {
            vf64 value = load_floats(x + i * size, LANES, type);
            ordered &= value <= INFINITY;
            positive |= value == INFINITY;
            negative |= value == -INFINITY;
        }
    }
    return (any(~ordered) ? TSUM_NAN : 0) | (any(positive) ? TSUM_PLUS_INF : 0) |
           (any(negative) ? TSUM_MINUS_INF : 0);
}
