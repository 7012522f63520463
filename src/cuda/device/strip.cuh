// A line of a scan, and the strips in which its terms come and its prefixes go.
#pragma once

#include "cuda/device/batch.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/output.cuh"
#include "cuda/device/passes.cuh"
#include "cuda/device/reals.cuh"
#include "cuda/device/scan.h"
#include "cuda/device/strip_stores.cuh"

namespace tsum {

// A place along a line counts from the start of its first strip.
struct Line {
    int64_t index;
    int64_t terms; // 0 for a line that the team is not to touch
    const char *x;
    char *out;
    int skew; // the place of the first term

    TSUM_DEVICE Line(const tsum_scan_params &params, int64_t line) : index(line) {
        bool exists = line < params.plan.outputs;
        Offsets at = locate(params.plan.axes, params.plan.kept_rank, exists ? line : 0);
        terms = exists ? params.plan.terms : 0;
        x = params.source.x + at.of[TSUM_X];
        out = params.out + at.of[TSUM_OUT];
        skew = uintptr_t(out) >> (__ffs(real_size(params.finish.type)) - 1) & params.skew_mask;
    }

    TSUM_DEVICE const char *start(const tsum_scan_params &params, int64_t which) const {
        return params.start.data + which * params.start.stride +
               locate(params.plan.axes, params.plan.kept_rank, index).of[TSUM_Y];
    }

    TSUM_DEVICE void prefetch_strip(const tsum_scan_params &params, int64_t place) const {
        int64_t stride = params.plan.axes[params.plan.kept_rank].stride[TSUM_X];
        if (params.is_regular && uint64_t(place - skew) < terms)
            prefetch(x + (place - skew) * stride);
    }

    TSUM_DEVICE bool is_marked(const tsum_scan_params &params) const { return mark(params); }

    TSUM_DEVICE void leave_to_exact_tier(const tsum_scan_params &params) const {
        mark(params) = 1;
        raise_flag(params.marks->flags.has_uncertain);
    }

  private:
    TSUM_DEVICE volatile unsigned char &mark(const tsum_scan_params &params) const {
        return params.marks->is_uncertain[uint64_t(index) % TSUM_LINE_MARKS];
    }
};

// The places of one of 2^part_bits equal parts of a chunk.
struct Stretch {
    int64_t begin, end;

    TSUM_DEVICE Stretch(const tsum_scan_params &params, int chunk, int part, int part_bits) {
        int64_t terms = params.layout.chunk_terms >> part_bits;
        begin = ((int64_t(chunk) << part_bits) + part) * terms;
        end = tsum_min(begin + terms, params.plan.terms + params.skew_mask);
    }
};

// Its bits, or 0 if the mask or its other part leaves it out.
TSUM_DEVICE uint64_t load_irregular_term(const tsum_scan_params &params, int64_t line,
                                         int64_t term) {
    const tsum_general_plan &plan = params.plan;
    const tsum_source &source = params.source;
    Offsets kept = locate(plan.axes, plan.kept_rank, line);
    Offsets summed = locate(plan.axes + plan.kept_rank, plan.summed_rank, term);
    const char *x = source.x + kept.of[TSUM_X] + summed.of[TSUM_X];
    const char *mask = source.mask + kept.of[TSUM_MASK] + summed.of[TSUM_MASK];
    int size = real_size(source.type);
    uint64_t bits = load_bytewise(x, size);
    if (source.mask && (*mask != 0) == source.mask_inverted) return 0;
    if (!source.skip_nan || !params.other_part) return bits;
    uint64_t other = load_bytewise(x + params.other_part, size);
    return isnan(size == 4 ? __uint_as_float(uint32_t(other)) : __longlong_as_double(other)) ? 0
                                                                                             : bits;
}

// If a kernel takes any, the job gives the types of x and of out, and a float is held as a double.
template <truesum_type TYPE, bool ANY> struct ScanTerm : Term<TYPE, TSUM_VALUE> {
    static constexpr bool TAKES_ANY = ANY;
};

#define TSUM_SCAN_KERNEL(walk, name, type, takes_any)                                              \
    TSUM_KERNEL_OF(ScanTerm, walk, name, type, takes_any, tsum_scan_params, TSUM_TILE_THREADS,     \
                   TSUM_SCAN_BLOCKS_PER_SM)

template <class T, class Stores> struct Strip {
    using Bits = typename T::Bits;
    static constexpr int TERMS = tsum_strip_terms(T::SIZE);

    static constexpr unsigned WHOLE = (1U << TERMS) - 1;

    Bits bits[TERMS] = {}; // the terms, of which those that do not count are 0; later the prefixes
    int64_t first;
    unsigned present;

    static TSUM_DEVICE truesum_type x_type(const tsum_scan_params &params) {
        return T::TAKES_ANY ? params.source.type : T::TYPE;
    }

    static TSUM_DEVICE truesum_type out_type(const tsum_scan_params &params) {
        return T::TAKES_ANY ? params.finish.type : T::TYPE;
    }

    // Finding the usual strip first spares it most of the instructions that it would take.
    TSUM_DEVICE Strip(const tsum_scan_params &params, const Line &line, int64_t place,
                      bool is_last_use = false)
        : first(place - line.skew), present(WHOLE) {
        const char *from = line.x + first * T::SIZE;
        if (__builtin_expect(params.is_plain & (first >= 0) & (first + TERMS <= line.terms) &
                                 is_aligned(from),
                             1)) {
            if (is_last_use)
                load_vectors<T::SIZE, true>(from);
            else
                load_vectors<T::SIZE, false>(from);
            return;
        }
        int count = int(tsum_max(tsum_min(line.terms - first, TERMS), 0));
        present = ((1U << count) - 1) & ~0U << (first < 0 ? int(-first) : 0);
        if (!T::TAKES_ANY || __builtin_expect(params.is_regular, 1))
            load(params, line);
        else
            change_each([&](Bits &term, int i) {
                if (present >> i & 1)
                    term = Bits(load_irregular_term(params, line.index, first + i));
            });
        if constexpr (T::IS_F64) widen(x_type(params));
        if (!params.source.skip_nan) return;
#pragma unroll
        for (int i = 0; i < TERMS; i++)
            if (T::is_nan(bits[i])) bits[i] = 0;
    }

    // Calls change(element, its index) for each, in a loop that is not unrolled. The elements
    // rotate through the first place, since indexing them would put them in local memory.
    template <class Change> TSUM_DEVICE void change_each(Change change) {
#pragma unroll 1
        for (int index = 0; index < TERMS; index++) {
            Bits element = bits[0];
            change(element, index);
#pragma unroll
            for (int i = 1; i < TERMS; i++) bits[i - 1] = bits[i];
            bits[TERMS - 1] = element;
        }
    }

    TSUM_DEVICE void store(const tsum_scan_params &params, const Line &line) {
        int size = real_size(out_type(params));
        int64_t stride = along(params).stride[TSUM_OUT];
        char *to = line.out + first * stride;
        if (by_vectors(to, stride, size, [&](auto known, char *at) { store_vectors<known()>(at); }))
            return;
        if (T::TAKES_ANY && !params.is_regular)
            return change_each([&](Bits prefix, int i) {
                if (present >> i & 1) store_bits(to + i * stride, prefix, size);
            });
        by_size<1>(size, [&](auto known) {
#pragma unroll
            for (int i = 0; i < TERMS; i++, to += stride)
                if (present >> i & 1) *reinterpret_cast<Unsigned<known()> *>(to) = bits[i];
        });
    }

  private:
    template <int SIZE> struct Known {
        TSUM_DEVICE constexpr int operator()() const { return SIZE; }
    };

    static TSUM_DEVICE bool is_aligned(const char *at) {
        return uintptr_t(at) % TSUM_VECTOR_BYTES == 0;
    }

    static TSUM_DEVICE const tsum_axis &along(const tsum_scan_params &params) {
        return params.plan.axes[params.plan.kept_rank];
    }

    TSUM_DEVICE void widen(truesum_type type) {
        if (type == TRUESUM_F64 || type < TRUESUM_F16) return;
#pragma unroll
        for (int i = 0; i < TERMS; i++)
            bits[i] = __double_as_longlong(narrow_value(uint32_t(bits[i]), type));
    }

    // Calls `work` with the size, which is at least LEAST, as a constant.
    template <int LEAST, int SIZE = T::SIZE, class Work>
    static TSUM_DEVICE void by_size(int size, Work work) {
        if constexpr (T::TAKES_ANY && SIZE > LEAST)
            if (size < SIZE) return by_size<LEAST, SIZE / 2>(size, work);
        work(Known<SIZE>());
    }

    // Returns whether that leaves nothing to move.
    template <class Byte, class Move>
    TSUM_DEVICE bool by_vectors(Byte *at, int64_t stride, int size, Move move) const {
        if (stride != size || size == 1) return false;
        bool is_whole = present == WHOLE && is_aligned(at);
        by_size<2>(size, [&](auto known) { move(known, is_whole ? at : nullptr); });
        return is_whole || !present;
    }

    TSUM_DEVICE void load(const tsum_scan_params &params, const Line &line) {
        int size = real_size(x_type(params));
        int64_t stride = along(params).stride[TSUM_X];
        const char *from = line.x + first * stride;
        auto move = [&](auto known, const char *at) {
            if (at) load_vectors<known(), false>(at);
        };
        if (!by_vectors(from, stride, size, move))
            load_present(bits, size, true, present, [&](int i) { return from + i * stride; });
    }

    template <int SIZE, bool EVICT_FIRST> TSUM_DEVICE void load_vectors(const char *from) {
        using Dense = Batch<Term<tsum_unsigned_type(SIZE), TSUM_VALUE>, TERMS * SIZE>;
        uint32_t words[Dense::WORDS];
#pragma unroll
        for (int v = 0; v < Dense::VECTORS; v++)
            load_words<TSUM_VECTOR_BYTES, EVICT_FIRST>(words + 4 * v, from + v * TSUM_VECTOR_BYTES);
#pragma unroll
        for (int i = 0; i < TERMS; i++) bits[i] = Dense::element(words, i);
    }

    template <int SIZE> TSUM_DEVICE uint32_t word(int index) const {
        if constexpr (SIZE == 8) return uint32_t(uint64_t(bits[index / 2]) >> index % 2 * 32);
        if constexpr (SIZE == 4) return uint32_t(bits[index]);
        if constexpr (SIZE == 2) return __byte_perm(bits[2 * index], bits[2 * index + 1], 0x5410);
    }

    template <int SIZE> TSUM_DEVICE void store_vectors(char *to) const {
        constexpr int VECTORS = TERMS * SIZE / TSUM_VECTOR_BYTES;
        uint4 vectors[VECTORS];
#pragma unroll
        for (int v = 0; v < VECTORS; v++)
            vectors[v] = {word<SIZE>(4 * v), word<SIZE>(4 * v + 1), word<SIZE>(4 * v + 2),
                          word<SIZE>(4 * v + 3)};
        Stores::store(vectors, to);
    }
};

} // namespace tsum
