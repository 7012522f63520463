// What a thread loads at once, and the dense runs of terms that it loads from.
#pragma once

#include "cuda/device/term.cuh"

namespace tsum {

// Whatever is not loaded stays 0, which adds nothing to any sum.
template <class T> struct Batch {
    static constexpr int BYTES = TSUM_BATCH_BYTES / (T::HAS_Y ? 2 : 1); // of x, and of y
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

    // A load of LOAD bytes fills one slot, which is at least a word.
    template <int LOAD> static constexpr int SLOT_BYTES = LOAD < 4 ? 4 : LOAD;

    template <int LOAD, bool EVICT_FIRST = false>
    TSUM_DEVICE void load(int slot, const char *from_x, const char *from_y) {
        load_words<LOAD, EVICT_FIRST>(x + slot * SLOT_BYTES<LOAD> / 4, from_x);
        if constexpr (T::HAS_Y)
            load_words<LOAD, EVICT_FIRST>(y + slot * SLOT_BYTES<LOAD> / 4, from_y);
    }

    // Zeroes the terms with a NaN factor, and returns them as a set of bits.
    TSUM_DEVICE uint32_t drop_nans() {
        static_assert(TERMS <= 32, "the set is too small");
        uint32_t dropped = 0;
#pragma unroll
        for (int i = 0; i < TERMS; i++) {
            bool drop = (*this)[i].has_nan();
            uint32_t kept = drop ? ~(ELEMENT_MASK << (i * T::SIZE % 4 * 8)) : ~0U;
#pragma unroll
            for (int w = i * T::SIZE / 4; 4 * w < (i + 1) * T::SIZE; w++) {
                x[w] &= kept;
                y[w] &= kept;
            }
            dropped |= uint32_t(drop) << i;
        }
        return dropped;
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

    template <int LOAD, bool EVICT_FIRST>
    static TSUM_DEVICE void load_words(uint32_t *words, const char *from) {
        if constexpr (LOAD == 16) {
            auto *at = reinterpret_cast<const uint4 *>(from);
            uint4 vector = EVICT_FIRST ? __ldcs(at) : __ldg(at);
            words[0] = vector.x, words[1] = vector.y, words[2] = vector.z, words[3] = vector.w;
        } else if constexpr (LOAD == 8) {
            uint2 pair = __ldg(reinterpret_cast<const uint2 *>(from));
            words[0] = pair.x, words[1] = pair.y;
        } else {
            words[0] = T::load(from);
        }
    }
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
            if (v * step < present)
                batch.template load<TSUM_VECTOR_BYTES, EVICT_FIRST>(v, from_x + offset,
                                                                    from_y + offset);
        }
        return batch;
    }
};

} // namespace tsum
