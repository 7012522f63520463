// The scatter walk's passes over its planes, in which a thread has one bucket.
#include "cuda/device/start.cuh"
#include "truesum_detail/rows.cuh"

namespace tsum {

// One thread's bucket, in the planes that are in use.
struct Column {
    uint32_t bucket = blockIdx.x * blockDim.x + threadIdx.x;
    const tsum_scatter_params &params;
    int first, end;

    TSUM_DEVICE explicit Column(const tsum_scatter_params &params)
        : params(params), first(params.plane_count - params.job.flags->planes_from_top),
          end(params.job.flags->end_plane + (params.was_carried ? TSUM_CARRY_PLANES : 0)) {}

    TSUM_DEVICE bool exists() const { return bucket < params.buckets.value; }
    TSUM_DEVICE int64_t &cell(int p) const {
        return params.planes[p * params.buckets.value + bucket];
    }
    TSUM_DEVICE int64_t read(int p) const { return p >= first && p < end ? cell(p) : 0; }
};

// For planes of narrow floats, whose weights a double holds with room to spare.
TSUM_DEVICE Interval<0> bound_total(const Column &column) {
    constexpr int AT_ONCE = 4;
    constexpr int UNIT = tsum_digit_exponent(tsum_first_plane_digit(TRUESUM_F32));
    Interval<0> sum;
#pragma unroll 1
    for (int first = column.first; first < column.end; first += AT_ONCE) {
        int64_t words[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) words[i] = column.read(first + i);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            int field = UNIT + (first + i) * TSUM_PLANE_BITS + DBL_MAX_EXP - 1;
            double weight = __longlong_as_double(int64_t(field) << (DBL_MANT_DIG - 1));
            sum.low = fma_down(__ll2double_rd(words[i]), weight, sum.low);
            sum.high = fma_up(__ll2double_ru(words[i]), weight, sum.high);
        }
    }
    return sum;
}

static __device__ __noinline__ void finish_exactly(const tsum_scatter_params &params, Start start,
                                                   tsum_tally tally, char *out) {
    Column column(params);
    int first_digit = tsum_first_plane_digit(params.job.source.type);
    int64_t spill = 0;
    auto read = [&](int plane) { return column.read(plane); };
    auto word = [&](int digit) {
        return word_of_rows<TSUM_PLANE_BITS>(read, 2 * (digit - first_digit), spill);
    };
    int first = first_digit + column.first / 2;
    int end = max(first, first_digit + (column.end + 1) / 2 + 1);
    finish_from_start(start, first, end, word, tally, params.job.finish, out);
}

} // namespace tsum

using namespace tsum;

// Adding 0 changes only -0 and NaNs. With no such start, an output's count does not matter.
extern "C" __global__ void tsum_planes_check(const __grid_constant__ tsum_scatter_params params) {
    const tsum_keyed_job &job = params.job;
    uint32_t bucket = blockIdx.x * blockDim.x + threadIdx.x;
    if (bucket >= job.buckets.count) return;
    tsum_format format = tsum_format_of(job.finish.type);
    uint64_t bits = Start::load(job, offset_in(job.buckets, TSUM_START, bucket)).bits;
    if (bits == tsum_sign_bit(format) || tsum_float_term(bits, format).special == TSUM_NAN)
        raise_flag(job.flags->needs_counts);
}

// Leaves each word but the highest with 16 bits, and so with room for another round of terms.
extern "C" __global__ void tsum_planes_carry(const __grid_constant__ tsum_scatter_params params) {
    await_earlier_pass();
    Column column(params);
    if (!column.exists() || column.first >= column.end) return;
    int64_t carry = 0;
    for (int p = column.first; p < column.end - 1; p++) {
        int64_t word = column.cell(p);
        int64_t low = uint16_t(word) + carry;
        column.cell(p) = uint16_t(low);
        carry = (word >> TSUM_PLANE_BITS) + (low >> TSUM_PLANE_BITS);
    }
    column.cell(column.end - 1) += carry;
}

// Clears the planes that only unusual terms reach.
extern "C" __global__ void tsum_planes_clear(const __grid_constant__ tsum_scatter_params params) {
    allow_next_pass();
    await_earlier_pass();
    if (!params.job.flags->has_unusual_terms) return;
    int end_cleared = params.end_usual + tsum_planes_to_high_piece(params.job.source.type);
    for (Column column(params); column.exists(); column.bucket += gridDim.x * blockDim.x)
        for (int p = column.first; p < column.end; p++)
            if (p < params.first_usual || p >= end_cleared) column.cell(p) = 0;
}

extern "C" __global__ void __launch_bounds__(TSUM_TILE_THREADS, 4)
    tsum_planes_finish(const __grid_constant__ tsum_scatter_params params) {
    const tsum_keyed_job &job = params.job;
    await_earlier_pass();
    Column column(params);
    if (!column.exists()) return;
    char *out = job.out + offset_in(job.buckets, TSUM_OUT, column.bucket);
    if (job.flags->has_bad_keys) return spoil_output(out, job.finish);

    uint64_t packed = params.tallies[column.bucket];
    bool is_narrow = tsum_planes_to_high_piece(job.source.type) == 0;
    Interval<0> sum = is_narrow ? bound_total(column) : Interval<0>();
    Start start = Start::load(job, offset_in(job.buckets, TSUM_START, column.bucket));
    tsum_tally tally = {int64_t(packed % (uint64_t(1) << TSUM_SPECIALS_SHIFT)), 0,
                        unsigned(packed >> TSUM_SPECIALS_SHIFT)};
    if (tally.specials || !(params.has_counts || job.flags->needs_counts)) tally.count = 1;
    if (!is_narrow || tally.specials ||
        !certify_from_start<Term<TRUESUM_F32, TSUM_VALUE>>(start, sum, tally.count, job.finish,
                                                           out))
        finish_exactly(params, start, tally, out);
}
