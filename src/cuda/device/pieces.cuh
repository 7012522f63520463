// A thread's sum of its share of a group's pieces, at any strides, and through any filter.
#pragma once

#include "cuda/device/batch.cuh"
#include "cuda/device/partial.cuh"

namespace tsum {

// What one thread reads: pieces first, first + step and so on, up to `end`.
struct Share {
    const char *base[TSUM_OUT]; // of each input
    uint32_t first, step, end;
    int outputs; // of a group's, those that exist
};

// Bit 0, and every `period`-th one up to `end`.
__host__ __device__ constexpr uint64_t every_bit(int period, int end) {
    return end <= period ? 1 : every_bit(period, end - period) << period | 1;
}

template <class T, bool IS_COLUMNS, bool IS_VECTOR> class Pieces {
  protected:
    static constexpr int ELEMENTS = tsum_piece_elements(IS_COLUMNS, IS_VECTOR, T::SIZE);
    static constexpr int PIECES = tsum_batch_pieces(IS_COLUMNS, IS_VECTOR, T::SIZE);
    static constexpr int OUTPUTS = IS_COLUMNS ? ELEMENTS : 1;
    static constexpr bool MAY_BE_RAGGED = IS_VECTOR && !IS_COLUMNS;
    // A single load takes a whole word, so then only every SPACING-th term of a batch is used.
    static constexpr int SPACING = IS_VECTOR || T::SIZE >= 4 ? 1 : 4 / T::SIZE;
    static constexpr int PIECE_TERMS = ELEMENTS * SPACING;
    static constexpr int PIECE_WORDS = PIECE_TERMS * T::SIZE / 4;
    static constexpr int MASK_WORDS = IS_VECTOR ? (ELEMENTS + 3) / 4 : ELEMENTS;
    static constexpr uint32_t WHOLE_PIECE = uint32_t(every_bit(SPACING, PIECE_TERMS));
    // A batch is added in steps, which end early where the terms do. Short sums would otherwise
    // spend most of their time on zeros.
    static constexpr int STEP_PIECES = ELEMENTS < 8 ? 8 / ELEMENTS : 1;

    using Real = std::conditional_t<T::IS_F64, double, float>;
    using Terms = Batch<T, TSUM_BATCH_BYTES>;
    using Set = typename Terms::Set;

  public:
    TSUM_DEVICE Pieces(const tsum_tiled_params &params, const Share &share)
        : source(params.source), tiling(params.tiling), formula(params.formula), share(share) {}

    TSUM_DEVICE void sum(Partial<T> (&partials)[OUTPUTS]) const {
        if constexpr (T::IS_NARROW) {
            if (__builtin_expect(tiling.uses_floats, 0)) {
                FloatInterval sums[OUTPUTS];
                add_all(partials, [&](int o, Factors<T> term) { sums[o].add(term); });
#pragma unroll
                for (int o = 0; o < OUTPUTS; o++) partials[o].sum = widen(sums[o]);
                return;
            }
        }
        if constexpr (T::IS_INTEGER) {
            add_all(partials, [&](int o, Factors<T> term) { partials[o].sum.add(term, sign_bit); });
        } else {
            add_all(partials, [&](int o, Factors<T> term) { partials[o].sum.add(term); });
        }
    }

  protected:
    const tsum_source &source;
    const tsum_tiling &tiling;
    const tsum_formula &formula;
    const Share &share;
    // Of an integer that is really signed, in its highest word; else 0.
    uint32_t sign_bit = tsum_is_signed_integer(source.type) ? 1U << (8 * T::SIZE - 1) % 32 : 0;

    static constexpr uint64_t SIGN_BITS = every_bit(8 * T::SIZE, 64) << (8 * T::SIZE - 1);

    TSUM_DEVICE bool takes_absolute() const {
        return !T::IS_INTEGER && T::KIND == TSUM_VALUE && PAIRING<T> == TSUM_UNPAIRED &&
               __builtin_expect(formula.sign == TSUM_ABSOLUTE, 0);
    }

    // Calls use(i, piece, address) for each piece that exists, of the COUNT from `first` on.
    template <int COUNT, class Use>
    TSUM_DEVICE void locate_pieces(int operand, uint32_t first, Use use) const {
        constexpr int AT_ONCE = COUNT < 4 ? COUNT : 4;
        int64_t stride = tiling.summed[0].stride[operand];
        const char *next = share.base[operand] + first * stride;
#pragma unroll
        for (int i = 0; i < COUNT; i += AT_ONCE, first += AT_ONCE * share.step) {
            if (i > 0 && first >= share.end) break;
            const char *at[AT_ONCE];
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++, next = opaque(next + share.step * stride))
                at[k] = next;
#pragma unroll 1
            for (int a = 1; a < tiling.summed_rank; a++) {
                const tsum_counted_axis &axis = tiling.summed[a];
#pragma unroll
                for (int k = 0; k < AT_ONCE; k++)
                    at[k] +=
                        tsum_quotient(first + k * share.step, axis.size) * axis.stride[operand];
            }
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++)
                if (first + k * share.step < share.end) use(i + k, first + k * share.step, at[k]);
        }
    }

    // In a vector, an operand is dense, or else it is broadcast and only one element is loaded.
    template <int SIZE>
    TSUM_DEVICE void load_piece(uint32_t *words, int operand, const char *at) const {
        int64_t step = tiling.element_step[operand];
        if constexpr (!IS_VECTOR) {
#pragma unroll
            for (int e = 0; e < ELEMENTS; e++, at += step)
                if (e == 0 || e < share.outputs) load_words<SIZE>(words + e * ((SIZE + 3) / 4), at);
        } else if (operand == TSUM_X || step != 0) {
            load_words<ELEMENTS * SIZE>(words,
                                        MAY_BE_RAGGED ? align_down(at, ELEMENTS * SIZE) : at);
        } else {
            load_words<SIZE>(words, at);
        }
    }

    static TSUM_DEVICE const char *align_down(const char *at, int bytes) {
        return at - (uint32_t(uintptr_t(at)) & (bytes - 1));
    }

    template <int SIZE, int WORDS> static TSUM_DEVICE void repeat_first_element(uint32_t *words) {
        if constexpr (SIZE < 4) words[0] *= SIZE == 1 ? 0x01010101 : 0x00010001;
#pragma unroll
        for (int w = 1; w < WORDS; w++) words[w] = words[SIZE == 8 ? w % 2 : 0];
    }

    TSUM_DEVICE uint32_t position_in_run(uint32_t piece) const {
        const tsum_divisor &run_pieces = tiling.summed[1].size;
        return piece - tsum_quotient(piece, run_pieces) * run_pieces.value;
    }

    TSUM_DEVICE bool may_overhang(uint32_t piece) const {
        uint32_t position = position_in_run(piece);
        return position == 0 || position >= tiling.piece_axis_length / ELEMENTS;
    }

    // The elements by which an aligned vector begins before its piece of x.
    static TSUM_DEVICE int overhang(const char *at) {
        return int(at - align_down(at, TSUM_VECTOR_BYTES)) / T::SIZE;
    }

    // The elements of an aligned vector that belong to the run, as a set of bits.
    TSUM_DEVICE uint32_t within_run(uint32_t piece, const char *at) const {
        uint32_t position = position_in_run(piece);
        int early = overhang(at);
        int left = int(tiling.piece_axis_length - position * ELEMENTS);
        uint32_t set = (1U << max(min(min(left, ELEMENTS) + early, ELEMENTS), 0)) - 1;
        return position == 0 ? set >> early << early : set;
    }

    // Only the first and the last vector of the whole array can, and they are read term by term.
    TSUM_DEVICE bool leaves_array(const char *at) const {
        return uint64_t(align_down(at, TSUM_VECTOR_BYTES) - source.x) >
               uint64_t(tiling.last_vector);
    }

    template <class Add>
    TSUM_DEVICE void add_one_by_one(uint32_t piece, Partial<T> &partial, Add add) const {
        const char *at[TSUM_OUT];
#pragma unroll
        for (int k = 0; k < TSUM_OUT; k++)
            locate_pieces<1>(k, piece, [&](int, uint32_t, const char *found) { at[k] = found; });
        int early = overhang(at[TSUM_X]);
#pragma unroll 1
        for (uint32_t left = within_run(piece, at[TSUM_X]); left; left &= left - 1) {
            auto of = [&](int k) {
                return at[k] + (__ffs(int(left)) - 1 - early) * tiling.element_step[k];
            };
            Factors<T> term = Factors<T>::load(of(TSUM_X), of(TSUM_Y), 0);
            if (T::SIZE == 1 && source.type == TRUESUM_BOOL) term.x = term.x != 0;
            if (takes_absolute()) term.x &= ~typename T::Bits(SIGN_BITS >> (64 - 8 * T::SIZE));
            bool is_masked = source.mask && (*of(TSUM_MASK) != 0) == source.mask_inverted;
            if (is_masked || (source.skip_nan && term.has_nan()))
                partial.skipped++;
            else
                add(term, of(TSUM_Y));
        }
    }

    static TSUM_DEVICE bool has_terms(Set outside, int i) {
        return !MAY_BE_RAGGED ||
               (uint32_t(outside >> i * PIECE_TERMS) & WHOLE_PIECE) != WHOLE_PIECE;
    }

    TSUM_DEVICE Set masked_out(uint32_t first, Set outside) const {
        uint32_t bytes[PIECES][MASK_WORDS] = {};
        locate_pieces<PIECES>(TSUM_MASK, first, [&](int i, uint32_t, const char *at) {
            if (has_terms(outside, i)) load_piece<1>(bytes[i], TSUM_MASK, at);
        });
        Set found = 0;
#pragma unroll
        for (int i = 0; i < PIECES; i++) {
            if (IS_VECTOR && tiling.element_step[TSUM_MASK] == 0)
                repeat_first_element<1, MASK_WORDS>(bytes[i]);
            uint32_t set = IS_VECTOR ? true_bytes(bytes[i]) : 0;
#pragma unroll
            for (int w = 0; w < (IS_VECTOR ? 0 : MASK_WORDS); w++)
                set |= uint32_t(bytes[i][w] != 0) << w * SPACING;
            set = (source.mask_inverted ? set : ~set) & WHOLE_PIECE;
            if (first + i * share.step < share.end) found |= Set(set) << i * PIECE_TERMS;
        }
        return found;
    }

    template <class Add>
    TSUM_DEVICE void add_terms(const Terms &batch, uint32_t first, Add add) const {
#pragma unroll
        for (int i = 0; i < PIECES; i++) {
            if (i > 0 && i % STEP_PIECES == 0 && first + i * share.step >= share.end) break;
#pragma unroll
            for (int e = 0; e < ELEMENTS; e++)
                add(e % OUTPUTS, batch[i * PIECE_TERMS + e * SPACING]);
        }
    }

    static TSUM_DEVICE Real term_of(const Terms &batch, int piece, int element) {
        return T::template value<Real>(batch[piece * PIECE_TERMS + element * SPACING].x);
    }

    // Of the elements of COUNT pieces from this one on, as a set of bits.
    template <int COUNT> static TSUM_DEVICE unsigned not_zeroed(Set zeroed, int piece) {
        zeroed >>= piece * PIECE_TERMS;
        if (SPACING == 1) return ~unsigned(zeroed) & ((1 << COUNT * ELEMENTS) - 1);
        unsigned set = 0;
#pragma unroll
        for (int t = 0; t < COUNT * ELEMENTS; t++) set |= unsigned(~zeroed >> t * SPACING & 1) << t;
        return set;
    }

    // Calls add_step(its first piece within the batch, the set of its elements that count).
    template <class AddStep>
    TSUM_DEVICE void for_each_step(uint32_t first, Set zeroed, AddStep add_step) const {
        unsigned piece = (1U << (IS_VECTOR ? ELEMENTS : min(share.outputs, ELEMENTS))) - 1;
#pragma unroll
        for (int i = 0; i < PIECES; i += STEP_PIECES) {
            if (i > 0 && first + i * share.step >= share.end) break;
            unsigned loaded = 0;
#pragma unroll
            for (int k = 0; k < STEP_PIECES; k++)
                if (first + (i + k) * share.step < share.end) loaded |= piece << k * ELEMENTS;
            add_step(i, not_zeroed<STEP_PIECES>(zeroed, i) & loaded);
        }
    }

    // Four at a time. Flipping the sign bits adds 128 to each signed byte, and makes it unsigned.
    TSUM_DEVICE void add_bytes(const Terms &batch, Partial<T> (&partials)[OUTPUTS]) const {
        constexpr uint32_t ONES = 0x01010101;
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            uint32_t sum = 0;
#pragma unroll
            for (uint32_t word : batch.x)
                sum = __dp4a(word ^ sign_bit * ONES, IS_COLUMNS ? 1U << 8 * o : ONES, sum);
            partials[o].sum.low += int(sum - sign_bit * (Terms::TERMS / OUTPUTS));
        }
    }

    template <class Add> TSUM_DEVICE void add_all(Partial<T> (&partials)[OUTPUTS], Add add) const {
        auto add_alone = [&](Factors<T> term, const char *) { add(0, term); };
        for_each_batch(partials, add_alone, [&](const Terms &batch, uint32_t first, Set) {
            if constexpr (T::SIZE == 1 && IS_VECTOR)
                add_bytes(batch, partials);
            else
                add_terms(batch, first, add);
        });
    }

    // Calls add_batch(batch, its first piece, the terms that were zeroed), and add(term, y's
    // address) for the few terms that no batch holds.
    template <class Add, class AddBatch>
    TSUM_DEVICE void for_each_batch(Partial<T> (&partials)[OUTPUTS], Add add,
                                    AddBatch add_batch) const {
#pragma unroll 1
        for (uint32_t first = share.first; first < share.end; first += PIECES * share.step) {
            Terms batch;
            Set outside = 0;       // loaded, but no terms of this output
            uint32_t at_edges = 0; // pieces that were not loaded, as they leave the array
            locate_pieces<PIECES>(TSUM_X, first, [&](int i, uint32_t piece, const char *at) {
                if (MAY_BE_RAGGED && tiling.is_ragged && may_overhang(piece)) {
                    bool is_at_edge = leaves_array(at);
                    at_edges |= uint32_t(is_at_edge) << i;
                    outside |= Set(is_at_edge ? WHOLE_PIECE : WHOLE_PIECE ^ within_run(piece, at))
                               << i * PIECE_TERMS;
                }
                if (has_terms(outside, i))
                    load_piece<T::SIZE>(batch.x + i * PIECE_WORDS, TSUM_X, at);
            });
            if constexpr (T::HAS_Y)
                locate_pieces<PIECES>(TSUM_Y, first, [&](int i, uint32_t, const char *at) {
                    if (has_terms(outside, i))
                        load_piece<T::SIZE>(batch.y + i * PIECE_WORDS, TSUM_Y, at);
                });
            Set zeroed = filter(batch, first, outside, partials);
            add_batch(batch, first, zeroed);
#pragma unroll 1
            for (; MAY_BE_RAGGED && at_edges; at_edges &= at_edges - 1)
                add_one_by_one(first + (__ffs(int(at_edges)) - 1) * share.step, partials[0], add);
        }
    }

    // Leaves each element of the batch as the term that it stands for, or as 0.
    TSUM_DEVICE Set filter(Terms &batch, uint32_t first, Set outside,
                           Partial<T> (&partials)[OUTPUTS]) const {
        Set skipped = __builtin_expect(source.mask != nullptr, 0) ? masked_out(first, outside) : 0;
        if (T::HAS_Y && IS_VECTOR && tiling.element_step[TSUM_Y] == 0) {
#pragma unroll
            for (int i = 0; i < PIECES; i++)
                repeat_first_element<T::SIZE, PIECE_WORDS>(batch.y + i * PIECE_WORDS);
        }
        if (T::SIZE == 1 && source.type == TRUESUM_BOOL) {
#pragma unroll
            for (uint32_t &word : batch.x) word = truth_of_bytes(word);
        }
        if (takes_absolute()) {
#pragma unroll
            for (int w = 0; w < Terms::WORDS; w++) batch.x[w] &= ~uint32_t(SIGN_BITS >> w % 2 * 32);
        }
        if (!T::IS_INTEGER && __builtin_expect(source.skip_nan, 0))
            skipped |= batch.template nans<SPACING>();
        if ((skipped | outside) == 0) return 0;
        batch.template zero<SPACING>(skipped | outside);
        constexpr Set FIRST_OUTPUT = Set(every_bit(OUTPUTS * SPACING, Terms::TERMS));
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            partials[o].skipped += count_members(skipped & ~outside & FIRST_OUTPUT << o * SPACING);
        return skipped | outside;
    }
};

} // namespace tsum
