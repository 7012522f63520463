// What a thread loads at once, and the dense runs of terms that it loads from.
#pragma once

#include "cuda/device/term.cuh"

namespace tsum {

// An aligned load of BYTES, into as many words as that takes.
template <int BYTES, bool EVICT_FIRST = false>
TSUM_DEVICE void load_words(uint32_t *words, const char *from) {
    if constexpr (BYTES == 16) {
        uint4 vector = load_as<uint4, EVICT_FIRST>(from);
        words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
    } else if constexpr (BYTES == 8) {
        uint2 pair = load_as<uint2, EVICT_FIRST>(from);
        words[0] = pair.x, words[1] = pair.y;
    } else {
        words[0] = Term<tsum_unsigned_type(BYTES), TSUM_VALUE>::template load<EVICT_FIRST>(from);
    }
}

TSUM_DEVICE int count_members(uint32_t set) { return __popc(set); }
TSUM_DEVICE int count_members(uint64_t set) { return __popcll(set); }

// Each byte that is not 0 becomes 1.
TSUM_DEVICE uint32_t truth_of_bytes(uint32_t word) {
    constexpr uint32_t ONES = 0x01010101;
    constexpr uint32_t LOW_SEVEN = 0x7F * ONES;
    return (((word & LOW_SEVEN) + LOW_SEVEN) | word) >> 7 & ONES;
}

// The bytes of a mask that are not 0, as a set of bits. The product gathers four at its top.
template <int WORDS> TSUM_DEVICE uint32_t true_bytes(const uint32_t (&words)[WORDS]) {
    uint32_t set = 0;
#pragma unroll
    for (int w = 0; w < WORDS; w++) set |= truth_of_bytes(words[w]) * 0x10204080 >> 28 << 4 * w;
    return set;
}

// Four bits become four elements of all ones or all zeros, of which this gives one word. The
// product puts each bit at the top of a byte, and a selector above 7 copies a byte's top bit.
template <int SIZE> TSUM_DEVICE uint32_t spread_bits(uint32_t bits, int word) {
    uint32_t spread;
    asm("prmt.b32 %0, %1, 0, %2;"
        : "=r"(spread)
        : "r"(bits * 0x10204080), "r"(SIZE == 1 ? 0xBA98
                                      : word    ? 0xBBAA
                                                : 0x9988));
    return spread;
}

// Whatever is not loaded stays 0, which adds nothing to any sum.
template <class T, int BYTES = TSUM_BATCH_BYTES / (T::HAS_Y ? 2 : 1)>
struct Batch { // of x, and of y
    static constexpr int WORDS = BYTES / 4;
    static constexpr int TERMS = BYTES / T::SIZE;
    static constexpr int VECTORS = BYTES / TSUM_VECTOR_BYTES;
    static constexpr int VECTOR_TERMS = TERMS / VECTORS;

    uint32_t x[WORDS] = {};
    uint32_t y[WORDS] = {};

    static TSUM_DEVICE typename T::Bits element(const uint32_t (&words)[WORDS], int index) {
        if constexpr (T::SIZE == 8)
            return uint64_t(words[2 * index + 1]) << 32 | words[2 * index];
        else
            return words[index * T::SIZE / 4] >> (index * T::SIZE % 4 * 8) & ELEMENT_MASK;
    }

    TSUM_DEVICE Factors<T> operator[](int index) const {
        return {element(x, index), element(T::HAS_Y ? y : x, index)};
    }

    using Set = typename BitsOf<(TERMS > 32)>::Type; // a bit for each term

    // The terms with a NaN factor, among every SPACING-th.
    template <int SPACING = 1> TSUM_DEVICE Set nans() const {
        Set found = 0;
#pragma unroll
        for (int i = 0; i < TERMS; i += SPACING) found |= Set((*this)[i].has_nan()) << i;
        return found;
    }

    template <int SPACING = 1> TSUM_DEVICE void zero(Set terms) {
        if constexpr (SPACING == 1 && T::SIZE < 4) {
#pragma unroll
            for (int w = 0; w < WORDS; w++) {
                uint32_t dropped =
                    spread_bits<T::SIZE>(uint32_t(terms >> w / T::SIZE * 4) & 15, w % T::SIZE);
                x[w] &= ~dropped;
                y[w] &= ~dropped;
            }
        } else {
#pragma unroll
            for (int w = 0; w < WORDS; w++)
                if (terms >> w * 4 / T::SIZE & 1) x[w] = y[w] = 0;
        }
    }

    // Lets a loop that is not unrolled visit each vector, with no indexing of registers.
    TSUM_DEVICE void discard_first_vector() {
#pragma unroll
        for (int w = TSUM_VECTOR_BYTES / 4; w < WORDS; w++) {
            x[w - TSUM_VECTOR_BYTES / 4] = x[w];
            y[w - TSUM_VECTOR_BYTES / 4] = y[w];
        }
    }

  private:
    static constexpr uint32_t ELEMENT_MASK = T::SIZE < 4 ? (1U << (8 * T::SIZE % 32)) - 1 : ~0U;
};

// A dense run: aligned vectors, between a head and a tail of single terms. x and y are aligned
// alike.
template <class T> struct Run {
    static constexpr int VECTOR_TERMS = Batch<T>::VECTOR_TERMS;

    const char *x, *y; // at the first vector
    int64_t vectors;
    int head;
    int head_and_tail;

    TSUM_DEVICE Run(const char *first_x, const char *first_y, int64_t terms) {
        head = int(tsum_min(-uintptr_t(first_x) % TSUM_VECTOR_BYTES / T::SIZE, terms));
        vectors = int64_t(uint64_t(terms - head) / VECTOR_TERMS);
        head_and_tail = int(terms - vectors * VECTOR_TERMS);
        x = first_x + head * T::SIZE;
        y = first_y + head * T::SIZE;
    }

    // Counts through the head, and then the tail.
    TSUM_DEVICE Factors<T> end_term(int index) const {
        return Factors<T>::load(x, y, index - head + (index < head ? 0 : vectors * VECTOR_TERMS));
    }
};

// For comparing with small numbers in 32 bits. `count` is above -2^31.
TSUM_DEVICE int saturate(int64_t count) { return int(tsum_min(count, INT32_MAX)); }

// A thread's place among the vectors of a run.
template <class T> struct Cursor {
    const char *x, *y;
    int64_t left; // vectors from here to the end

    TSUM_DEVICE Cursor(const Run<T> &run, int first)
        : x(run.x + first * TSUM_VECTOR_BYTES), y(run.y + first * TSUM_VECTOR_BYTES),
          left(run.vectors - first) {}

    TSUM_DEVICE void advance(int vectors) {
        x += vectors * TSUM_VECTOR_BYTES;
        y += vectors * TSUM_VECTOR_BYTES;
        left -= vectors;
    }

    // The vector here, the one `step` further on, and so on.
    template <bool EVICT_FIRST> TSUM_DEVICE Batch<T> load(int step) const {
        Batch<T> batch;
        int present = saturate(left);
        const char *from_x = opaque(x);
        const char *from_y = T::HAS_Y ? opaque(y) : nullptr;
#pragma unroll
        for (int v = 0; v < Batch<T>::VECTORS; v++) {
            int offset = v * step * TSUM_VECTOR_BYTES;
            if (v * step >= present) continue;
            load_words<TSUM_VECTOR_BYTES, EVICT_FIRST>(batch.x + 4 * v, from_x + offset);
            if constexpr (T::HAS_Y)
                load_words<TSUM_VECTOR_BYTES, EVICT_FIRST>(batch.y + 4 * v, from_y + offset);
        }
        return batch;
    }
};

// What to leave out of a dense run of floats. With a mask, the run is whole vectors.
struct Filter {
    bool skip_nan = false;
    const char *mask = nullptr;
    bool mask_inverted = false;

    // For the batch that `from` loaded with this step. Returns how many terms it zeroed.
    template <class T>
    TSUM_DEVICE int apply(Batch<T> &batch, const Run<T> &run, const Cursor<T> &from,
                          int step) const {
        constexpr int TERMS = Batch<T>::VECTOR_TERMS;
        if (T::IS_INTEGER || __builtin_expect(!skip_nan && !mask, 1)) return 0;
        typename Batch<T>::Set dropped = 0;
        if (mask) {
            uint32_t bytes[Batch<T>::VECTORS][(TERMS + 3) / 4] = {};
            const char *at = mask + (run.vectors - from.left) * TERMS;
#pragma unroll
            for (int v = 0; v < Batch<T>::VECTORS; v++)
                if (v * step < from.left) load_words<TERMS>(bytes[v], at + v * step * TERMS);
#pragma unroll
            for (int v = 0; v < Batch<T>::VECTORS; v++)
                if (v * step < from.left)
                    dropped |= decltype(dropped)(true_bytes(bytes[v]) ^
                                                 (mask_inverted ? 0 : (1U << TERMS) - 1))
                               << v * TERMS;
        }
        if (skip_nan) dropped |= batch.nans();
        batch.zero(dropped);
        return count_members(dropped);
    }
};

} // namespace tsum
