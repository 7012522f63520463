// Prefix sums in integers, for the lines that scan.cu has marked. Each member of a team takes one
// unbroken piece of the chunk: it sums that, learns the total before it, and goes through it again.
#include "cuda/device/carried_total.cuh"
#include "cuda/device/kernel.cuh"
#include "cuda/device/passes.cuh"
#include "cuda/device/scan_team.cuh"
#include "cuda/device/strip.cuh"

namespace tsum {

// Sets of non-finite terms travel as one more word, which counts each kind in a field.
constexpr int SPECIAL_KINDS = 3;
constexpr int SPECIAL_FIELD_BITS = 21;

TSUM_DEVICE uint64_t count_specials(unsigned set) {
    uint64_t counts = 0;
    for (int k = 0; k < SPECIAL_KINDS; k++)
        counts |= uint64_t(set >> k & 1) << k * SPECIAL_FIELD_BITS;
    return counts;
}

TSUM_DEVICE unsigned counted_specials(uint64_t counts) {
    unsigned set = 0;
    for (int k = 0; k < SPECIAL_KINDS; k++, counts >>= SPECIAL_FIELD_BITS)
        set |= unsigned(counts % (1 << SPECIAL_FIELD_BITS) != 0) << k;
    return set;
}

TSUM_DEVICE tsum_term double_term(const char *at) {
    return tsum_float_term(tsum_load_bits(at, sizeof(double)), tsum_format_of(TRUESUM_F64));
}

// What one term of a start adds to a word. It is below 2^33 in magnitude.
TSUM_DEVICE int64_t share_of_start(const char *at, truesum_type type, int index) {
    if (type == TRUESUM_ACC) {
        const int64_t *words = reinterpret_cast<const int64_t *>(at);
        return tsum_low_digit(words[index]) + (index ? tsum_carry_out(words[index - 1]) : 0);
    }
    tsum_term term = double_term(at);
    int shift = term.exponent - tsum_digit_exponent(index);
    if (term.special || shift >= TSUM_DIGIT_BITS || shift <= -64) return 0;
    uint64_t magnitude = uint64_t(term.magnitude);
    int64_t share = uint32_t(shift < 0 ? magnitude >> -shift : magnitude << shift);
    return term.negative ? -share : share;
}

TSUM_DEVICE unsigned specials_of_start(const char *at, truesum_type type) {
    if (type == TRUESUM_F64) return double_term(at).special;
    return tsum_read_tally(reinterpret_cast<const int64_t *>(at)).specials;
}

template <class T> struct ExactScan {
    using Terms = Strip<T, Alone>;

    const tsum_scan_params &params;
    Line line;
    CarriedTotal<T> total{params.digits};

    TSUM_DEVICE void find_totals() {
        add_piece<false>();
        for (int index = params.digits.first_digit; index <= end_digit(); index++) {
            uint64_t word = team().scan(own_word(index)).total.value;
            if (line.terms && team().member() == 0) word_of_chunk(blockIdx.y, index) = word;
        }
    }

    TSUM_DEVICE void write_prefixes() {
        if (team().size() > 1) add_piece<false>();
        take_total_before_piece();
        add_piece<true>();
    }

  private:
    TSUM_DEVICE Team team() const { return team_of(params); }

    // The word of this index is that of the non-finite terms.
    TSUM_DEVICE int end_digit() const { return params.digits.first_digit + params.digits.words; }

    TSUM_DEVICE Wrapped own_word(int index) const {
        return {index < end_digit() ? total.digit(index) : count_specials(total.specials)};
    }

    TSUM_DEVICE uint64_t &word_of_chunk(int chunk, int index) const {
        int64_t row = line.index * (params.digits.words + 1) + index - params.digits.first_digit;
        return static_cast<uint64_t *>(params.totals)[row * params.layout.chunks + chunk];
    }

    TSUM_DEVICE tsum_term term_of(uint64_t bits) const {
        truesum_type type = Terms::x_type(params);
        tsum_term term = tsum_float_term(bits, tsum_format_of(T::TYPE));
        if (type == TRUESUM_U64)
            term = tsum_integer_term(bits, TRUESUM_U64);
        else if (type < TRUESUM_F16)
            term = tsum_integer_term(whole_number(bits, type), TRUESUM_I64);
        if (T::IS_NARROW || !params.finish.negate) return term;
        return {term.magnitude, term.exponent, !term.negative, tsum_negate_specials(term.special)};
    }

    template <bool WRITES> TSUM_DEVICE void add_piece() {
        Stretch piece(params, team().member(), team().depth_bits);
        for (int64_t place = piece.begin; line.terms && place < piece.end; place += Terms::TERMS) {
            Terms strip(params, line, place);
            strip.prefetch_ahead(params, line, Terms::TERMS);
#pragma unroll 1
            for (auto &bits : strip.bits) {
                total.template add<WRITES>(term_of(bits));
                if (WRITES) bits = typename T::Bits(total.round(Terms::out_type(params)));
            }
            if (WRITES) strip.store(params, line);
        }
    }

    // This member's share of a word of all that comes before the chunk.
    TSUM_DEVICE Wrapped head_word(int index, const char *starts) const {
        Wrapped word;
        if (!line.terms) return word;
        if (index >= params.digits.first_digit)
            for (int c = team().member(); c < blockIdx.y; c += team().size())
                word.value += word_of_chunk(c, index);
        if constexpr (T::IS_NARROW) return word;
        unsigned specials = 0;
        for (int64_t s = team().member(); s < params.start.count; s += team().size()) {
            const char *at = starts + s * params.start.stride;
            if (index < end_digit())
                word.value += share_of_start(at, params.start.type, index);
            else
                specials |= specials_of_start(at, params.start.type);
        }
        return {word.value + count_specials(specials)};
    }

    // An accumulator's digits under the kept ones can only break a tie, which needs just their
    // sign. The highest of them that is not 0 has it, and stands in for a first digit of 0.
    TSUM_DEVICE void take_total_before_piece() {
        int first = params.digits.first_digit;
        bool has_head = blockIdx.y > 0 || params.start.count > 0;
        if (!has_head && team().size() == 1) return;
        const char *starts = params.start.count && line.terms ? line.start(params, 0) : nullptr;
        int64_t carry = 0;
        int kept = 0;
        for (int index = params.start.type == TRUESUM_ACC ? 0 : first;; index++) {
            Wrapped word = team().scan(own_word(index)).before;
            if (has_head) word.merge(team().scan(head_word(index, starts)).total);
            if (index == end_digit()) {
                total.specials = counted_specials(word.value);
                return;
            }
            int digit = int(tsum_carry_step(int64_t(word.value), &carry));
            if (digit || index > first) kept = digit;
            if (index >= first) total.replace_digit(index, kept);
        }
    }
};

// The block that finishes last puts the scratch back to zeros.
TSUM_DEVICE void clear_marks(tsum_scan_marks *marks) {
    unsigned last = gridDim.x * gridDim.y - 1;
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicInc(&marks->flags.readers, last) == last))
        return;
    for (int i = threadIdx.x; i < TSUM_LINE_MARKS / sizeof(uint4); i += blockDim.x)
        reinterpret_cast<uint4 *>(marks->is_uncertain)[i] = {};
    if (threadIdx.x == 0) marks->flags.has_uncertain = 0;
}

template <class T> TSUM_DEVICE void exact_scan(const tsum_scan_params &params) {
    if (params.finds_totals) allow_next_pass();
    await_earlier_pass();
    if (!params.marks->flags.has_uncertain) return;
    for (int64_t group = blockIdx.x; group < params.layout.groups; group += gridDim.x) {
        Line line(params, team_of(params).line_in(group));
        if (!line.mark(params)) line.terms = 0;
        if (!__syncthreads_or(line.terms != 0)) continue;
        ExactScan<T> scan = {params, line};
        if (params.finds_totals)
            scan.find_totals();
        else
            scan.write_prefixes();
    }
    if (!params.finds_totals) clear_marks(params.marks);
}

} // namespace tsum

#define EXACT_SCAN(name, type, kind)                                                               \
    TSUM_KERNEL(exact_scan, name, type, kind, tsum_scan_params, TSUM_TILE_THREADS,                 \
                TSUM_SCAN_BLOCKS_PER_SM)
TSUM_ROUNDED_SCANS(EXACT_SCAN)
