// Finding and storing outputs.
#pragma once

#include "cuda/device/warp.cuh"

namespace tsum {

// In bytes, for each operand.
struct Offsets {
    int64_t of[TSUM_OPERANDS];
};

static __device__ __noinline__ Offsets locate_by_division(const tsum_axis *axes, int rank,
                                                          int64_t index) {
    Offsets offsets = {};
    tsum_locate(axes, rank, index, offsets.of);
    return offsets;
}

TSUM_DEVICE Offsets locate(const tsum_axis *axes, int rank, int64_t index) {
    if (rank > 1) return locate_by_division(axes, rank, index);
    Offsets offsets = {};
    tsum_locate(axes, 1, index, offsets.of);
    return offsets;
}

// An output, and its first term.
struct Place {
    const char *x, *y;
    char *out;
};

TSUM_DEVICE Place place_of(const tsum_fast_job &job, int64_t output) {
    Offsets at = locate(job.kept, job.kept_rank, output);
    return {job.source.x + at.of[TSUM_X], job.source.y + at.of[TSUM_Y], job.out + at.of[TSUM_OUT]};
}

static __device__ __noinline__ Place place_of_later(const tsum_fast_job &job, unsigned output) {
    return place_of(job, output);
}

// Output 0 is found without a look at the axes, which spares a flat sum that latency.
TSUM_DEVICE Place place_of_block(const tsum_fast_job &job, unsigned output) {
    if (__builtin_expect(output != 0, 0)) return place_of_later(job, output);
    return {job.source.x, job.source.y, job.out};
}

// The low `size` bytes, at any alignment.
TSUM_DEVICE void store_bits(char *out, uint64_t bits, int size) {
    if (__builtin_expect(size == 1 || (uintptr_t(out) & (size - 1)), 0)) {
#pragma unroll 1
        for (int i = 0; i < size; i++, bits >>= 8) out[i] = char(bits);
    } else if (size == 4) {
        *reinterpret_cast<uint32_t *>(out) = uint32_t(bits);
    } else if (size == 8) {
        *reinterpret_cast<uint64_t *>(out) = bits;
    } else {
        *reinterpret_cast<uint16_t *>(out) = uint16_t(bits);
    }
}

// Shorter than a look in the table of all types.
TSUM_DEVICE int float_size(truesum_type type) {
    return type == TRUESUM_F32 ? 4 : type == TRUESUM_F64 ? 8 : 2;
}

TSUM_DEVICE void store_float(char *out, uint64_t bits, truesum_type type) {
    store_bits(out, bits, float_size(type));
}

TSUM_DEVICE void store_integer(char *out, uint64_t bits, truesum_type type) {
    store_bits(out, bits, tsum_type_size(type));
}

// What bad offsets or keys make of every output.
static __device__ __noinline__ void spoil_output(char *out, const tsum_finish &finish) {
    if (tsum_finish_rounds(finish)) {
        store_float(out, tsum_nan_bits(tsum_format_of(finish.type)), finish.type);
    } else if (finish.kind == TSUM_WRAP) {
        store_integer(out, uint64_t(1) << (8 * tsum_type_size(finish.type) - 1), finish.type);
    } else {
#pragma unroll 1
        for (int i = 0; i < TRUESUM_ACC_WORDS; i++)
            reinterpret_cast<int64_t *>(out)[i] = i == TSUM_NAN_WORD;
    }
}

TSUM_DEVICE bool is_marked_uncertain(const char *out, truesum_type type) {
    return tsum_load_bits(out, float_size(type)) == TSUM_UNCERTAIN >> (64 - 8 * float_size(type));
}

} // namespace tsum
