// Prefix sums in integers, for the lines that scan.cu has marked. Each member of a team takes one
// unbroken piece of the chunk: it sums that, learns the total before it, and goes through it again.
#include "cuda/device/carried_total.cuh"
#include "cuda/device/passes.cuh"
#include "cuda/device/relay.cuh"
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
    Turn turn;
    CarriedTotal<T> total{params.digits};

    TSUM_DEVICE void run() {
        if (team().size() > 1 || params.layout.chunks > 1) add_piece<false>();
        if (params.layout.chunks > 1) exchange_totals();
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
        return params.relay.digits[row * params.layout.chunks + chunk];
    }

    // Leaves the chunk's words for the later ones, and waits for those of all the earlier ones.
    TSUM_DEVICE void exchange_totals() const {
        for (int index = params.digits.first_digit; index <= end_digit(); index++) {
            uint64_t word = team().scan(own_word(index)).total.value;
            if (line.terms && team().member() == 0) word_of_chunk(turn.chunk, index) = word;
        }
        uint64_t *slots = params.relay.slots + turn.group * params.layout.chunks;
        uint64_t signal[1] = {};
        __threadfence();
        __syncthreads();
        if (threadIdx.x == 0) post(slots + turn.chunk, signal);
        for (int c = threadIdx.x; c < turn.chunk; c += blockDim.x) collect(slots + c, signal);
        __threadfence();
        __syncthreads();
    }

    TSUM_DEVICE tsum_term term_of(uint64_t bits) const {
        truesum_type type = Terms::x_type(params);
        tsum_term term = tsum_float_term(bits, tsum_format_of(T::TYPE));
        if (type == TRUESUM_U64)
            term = tsum_integer_term(bits, TRUESUM_U64);
        else if (type < TRUESUM_F16)
            term = tsum_integer_term(whole_number(bits, type), TRUESUM_I64);
        if (!T::TAKES_ANY || !params.finish.negate) return term;
        return {term.magnitude, term.exponent, !term.negative, tsum_negate_specials(term.special)};
    }

    template <bool WRITES> TSUM_DEVICE void add_piece() {
        Stretch piece(params, turn.chunk, team().member(), team().depth_bits);
        for (int64_t place = piece.begin; line.terms && place < piece.end; place += Terms::TERMS) {
            Terms strip(params, line, place);
            line.prefetch_strip(params, place + Terms::TERMS);
            strip.change_each([&](typename T::Bits &bits, int) {
                total.template add<WRITES>(term_of(bits));
                if (WRITES) bits = typename T::Bits(total.round(Terms::out_type(params)));
            });
            if (WRITES) strip.store(params, line);
        }
    }

    // This member's share of a word of all that comes before the chunk.
    TSUM_DEVICE Wrapped head_word(int index, const char *starts) const {
        Wrapped word;
        if (!line.terms) return word;
        if (index >= params.digits.first_digit)
            for (int c = team().member(); c < turn.chunk; c += team().size())
                word.value += __ldcg(&word_of_chunk(c, index));
        if constexpr (!T::TAKES_ANY) return word;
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
        bool has_head = params.layout.chunks > 1 || params.start.count > 0;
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
    if (!is_last_block(&marks->flags.readers, gridDim.x)) return;
    for (int i = threadIdx.x; i < TSUM_LINE_MARKS / sizeof(uint4); i += blockDim.x)
        reinterpret_cast<uint4 *>(marks->is_uncertain)[i] = {};
    if (threadIdx.x == 0) marks->flags.has_uncertain = 0;
}

template <class T> TSUM_DEVICE void exact_scan(const tsum_scan_params &params) {
    await_earlier_pass();
    if (!params.marks->flags.has_uncertain) return;
    for (int64_t item = blockIdx.x; item < params.layout.groups * params.layout.chunks;
         item += gridDim.x) {
        Turn turn = take_turn(params, item);
        Line line(params, team_of(params).line_in(turn.group));
        if (!line.is_marked(params)) line.terms = 0;
        if (__syncthreads_or(line.terms != 0)) ExactScan<T>{params, line, turn}.run();
    }
    clear_marks(params.marks);
}

} // namespace tsum

#define EXACT_SCAN(name, type, takes_any) TSUM_SCAN_KERNEL(exact_scan, name, type, takes_any)
TSUM_ROUNDED_SCANS(EXACT_SCAN)
