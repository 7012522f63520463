// The fast tier for long, dense lines of floats. A block keeps many terms in shared memory, so
// it reads them only once, and its threads seldom merge their totals.
#include "cuda/device/look_back.cuh"
#include "cuda/device/passes.cuh"
#include "cuda/device/prefix.cuh"
#include "cuda/device/stage.cuh"

namespace tsum {

template <class T> struct Piece {
    using Vector = typename Stage<T>::Vector;

    const Stage<T> &stage;
    bool is_exact = false; // each of its own prefixes is one double

    TSUM_DEVICE Interval<1> total() {
        if constexpr (T::IS_NARROW) {
            Interval<0> quick = add_up_terms<0>();
            is_exact = quick.is_exact();
            if (__builtin_expect(is_exact, 1)) return {{quick.high}};
        }
        return add_up_terms<1>();
    }

    // Replaces the terms, and returns whether all the prefixes are certain.
    TSUM_DEVICE bool write_prefixes(Interval<1> sum) const {
        bool is_certain = true;
#pragma unroll 1
        for (int v = is_exact ? write_without_lead(sum) : 0; v < stage.vectors && is_certain; v++) {
            Vector vector = stage.load(v);
#pragma unroll
            for (auto &element : vector.of) {
                sum.add_value(T::value(element));
                uint64_t prefix = round_own_prefix<T>(sum);
                is_certain &= prefix != TSUM_UNCERTAIN;
                element = prefix;
            }
            stage.store(v, vector);
        }
        return is_certain;
    }

  private:
    template <int LEADS> TSUM_DEVICE Interval<LEADS> add_up_terms() const {
        Interval<LEADS> sum;
#pragma unroll 2
        for (int v = 0; v < stage.vectors; v++) {
            Vector vector = stage.load(v);
#pragma unroll
            for (auto element : vector.of) sum.add_value(T::value(element));
        }
        return sum;
    }

    // As far as that settles them. Returns the vectors done, and adds their terms to the sum.
    TSUM_DEVICE int write_without_lead(Interval<1> &sum) const {
        Ends before = join(sum.lead[0], sum.low, sum.high, T::TYPE);
        double done = 0;
        int v = 0;
#pragma unroll 1
        for (; v < stage.vectors; v++) {
            Vector vector = stage.load(v);
            double own = done;
            bool is_enough = true;
#pragma unroll
            for (auto &element : vector.of) {
                own += T::value(element);
                element = round_without_lead<T>(
                    {add_down(before.low, own), add_up(before.high, own)}, is_enough);
            }
            if (__builtin_expect(!is_enough, 0)) break;
            stage.store(v, vector);
            done = own;
        }
        sum.add_value(done);
        return v;
    }
};

template <class T> TSUM_DEVICE void scan_staged(const tsum_scan_params &params) {
    constexpr Team BLOCK = {0, TSUM_TILE_BITS};
    allow_next_pass();
    bool is_cut = params.layout.chunks > 1;
    bool has_marks = is_cut && __ldcg(&params.marks->flags.has_uncertain);
    Turn turn = take_turn(params, blockIdx.x);
    Line line(params, turn.group);
    LookBack<Interval<1>> chunks = {params, line, BLOCK, turn.chunk};
    if (is_cut && __syncthreads_or(has_marks && line.is_marked(params))) return chunks.pass();

    // A chunk of a line that is cut is one stage.
    Stretch chunk(params, turn.chunk, 0, 0);
    Interval<1> running;
    for (int64_t place = chunk.begin; place < chunk.end;
         place += TSUM_TILE_THREADS * params.layout.stage_vectors * Stage<T>::TERMS) {
        Stage<T> stage(params, line, place);
        stage.fill();
        Piece<T> piece = {stage};
        Scanned<Interval<1>> sums = BLOCK.scan(piece.total());
        if (is_cut) running = chunks.sum_before(sums.total);
        sums.before.merge(running);
        running.merge(sums.total);
        if (__syncthreads_or(!piece.write_prefixes(sums.before))) {
            if (threadIdx.x == 0) line.leave_to_exact_tier(params);
            return;
        }
        stage.drain();
    }
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(scan_staged, name, type, kind, tsum_scan_params, TSUM_TILE_THREADS,                \
                TSUM_STAGED_BLOCKS_PER_SM)
TSUM_FLOAT_VALUES(KERNEL)
