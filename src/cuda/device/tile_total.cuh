// The exact totals of a tile of outputs, which a team of warps builds in one set of bins.
// Lane l works for output l % outputs, so a tile of one output has all 32 columns.
#pragma once

#include "cuda/device/bins.cuh"
#include "cuda/device/finish.cuh"

namespace tsum {

// One warp, or a whole block.
struct Team {
    int size; // in warps
    int rank; // this warp's

    TSUM_DEVICE void sync() const {
        if (size == 1)
            __syncwarp();
        else
            __syncthreads();
    }

    TSUM_DEVICE void clear(int *rows, int words) const {
        clear_bins(rows, words, rank * TSUM_WARP + lane(), size * TSUM_WARP);
    }
};

// The bins are all zeros before and after.
template <class T> class TileTotal {
  public:
    Bins<T> bins;
    int64_t count = 0;
    unsigned specials;

    TSUM_DEVICE TileTotal(int *team_rows, int tile_bits)
        : bins(team_rows), rows(team_rows), outputs(1 << tile_bits) {}

    // Afterwards the team's first warp holds all the tallies, and goes on alone.
    TSUM_DEVICE void gather(Team team) {
        specials = bins.specials();
        first = warp_min(bins.first_word());
        end = warp_max(bins.end_word());
        if (team.size > 1) gather_warps(team);
        __syncwarp();
        count = sum_of_lanes(count, outputs);
        specials = union_of_lanes(specials, outputs);
    }

    // Adds the tile to the words that `parts` teams share. True in the last, which takes the sum.
    TSUM_DEVICE bool combine(uint64_t *shared, int parts) {
        deposit(shared);
        __threadfence();
        __syncwarp();
        bool last =
            lane() == 0 && atomicInc(reinterpret_cast<unsigned *>(shared), parts - 1) == parts - 1U;
        __threadfence();
        if (!__any_sync(ALL_LANES, last)) return false;
        withdraw(shared);
        return true;
    }

    // The two halves of `combine`, for a total whose last team is told by another's ticket.
    TSUM_DEVICE void deposit(uint64_t *shared) {
        uint64_t *mine = shared + 1 + lane();
        bool leads = lane() < outputs;
        int64_t carry = 0;
#pragma unroll 1
        for (int i = first; i <= end && i < T::WORDS; i++) {
            int64_t digit = tsum_carry_step(take_word(i), &carry);
            if (leads && digit) atomic_add(mine + i * outputs, digit);
        }
        if (leads) atomic_add(count_at(mine), count);
        if (leads && specials) atomicOr(specials_at(mine), specials);
    }

    TSUM_DEVICE void withdraw(uint64_t *shared) {
        uint64_t *mine = shared + 1 + lane();
        static_assert(TSUM_DIGIT_BITS - 1 + TSUM_ARRIVAL_BITS < 47, "a sum must fit set_word");
        first = T::WORDS;
        end = 0;
        if (lane() < outputs) {
#pragma unroll 8
            for (int i = 0; i < T::WORDS; i++) {
                int64_t word = (int64_t)__ldcg(mine + i * outputs);
                bins.set_word(i, word);
                if (word) first = min(first, i), end = i + 1;
            }
            count = (int64_t)__ldcg(count_at(mine));
            specials = __ldcg(specials_at(mine));
#pragma unroll 1
            for (int i = 0; i < T::WORDS + TSUM_TALLY_WORDS; i++) mine[i * outputs] = 0;
        }
        first = warp_min(first);
        end = warp_max(end);
    }

    // `out` is null for an output that is not to be stored.
    TSUM_DEVICE void finish(const tsum_finish &finish, bool squares, char *out) {
        if (lane() >= outputs) out = nullptr;
        tsum_tally tally = {count, squares ? count : 0, specials};
        if (tsum_finish_is_acc(finish)) {
            finish_into_accs(tally, finish, out);
        } else if (finish.kind == TSUM_WRAP) {
            uint64_t total = 0;
#pragma unroll 1
            for (int i = first; i < end; i++)
                total += tsum_wrapped_share(take_word(i), T::FIRST_DIGIT + i);
            if (out) store_integer(out, finish.negate ? -total : total, finish.type);
        } else {
            // Outputs come here mostly because their largest terms cancel.
            while (end > first && __all_sync(ALL_LANES, bins.word(end - 1) == 0))
                bins.set_word(--end, 0);
            tsum_scan scan = tsum_scan_start(T::FIRST_DIGIT + first);
#pragma unroll 1
            for (int i = first; i < end; i++) tsum_scan_push(&scan, take_word(i));
            if (out) store_float(out, tsum_round(tsum_scan_end(&scan), tally, finish), finish.type);
        }
    }

    // In place of `finish`: calls use(first, end, word, tally) in each output's first lane, where
    // word(i) gives digit i of those from first to end.
    template <class Use> TSUM_DEVICE void hand_over(Use use) {
        collect_digits();
        auto word = [&](int digit) { return bins.word(digit - T::FIRST_DIGIT); };
        if (lane() < outputs)
            use(T::FIRST_DIGIT + first, T::FIRST_DIGIT + max(first, end), word,
                tsum_tally{count, 0, specials});
        clear_digits();
    }

    // In place of `finish`, for a caller that will clear the bins itself.
    TSUM_DEVICE int lowest_exponent() const { return tsum_digit_exponent(T::FIRST_DIGIT + first); }

    template <class Use> TSUM_DEVICE void for_each_word(Use use) const {
#pragma unroll 1
        for (int i = first; i < end; i++) use(sum_of_lanes(bins.word(i), outputs));
    }

  private:
    int *rows;
    int outputs;
    int first; // the words outside first to end are 0
    int end;

    TSUM_DEVICE uint64_t *count_at(uint64_t *mine) const { return mine + T::WORDS * outputs; }
    TSUM_DEVICE unsigned *specials_at(uint64_t *mine) const {
        return reinterpret_cast<unsigned *>(count_at(mine) + outputs);
    }

    TSUM_DEVICE void gather_warps(Team team) {
        constexpr int MAX_WARPS = TSUM_TILE_THREADS / TSUM_WARP;
        __shared__ int64_t counts[MAX_WARPS][TSUM_WARP];
        __shared__ unsigned char sets[MAX_WARPS][TSUM_WARP];
        __shared__ int reach[MAX_WARPS][2];
        counts[team.rank][lane()] = count;
        sets[team.rank][lane()] = specials;
        if (lane() == 0) reach[team.rank][0] = first, reach[team.rank][1] = end;
        __syncthreads();
        if (team.rank != 0) return;
#pragma unroll 1
        for (int w = 1; w < team.size; w++) {
            count += counts[w][lane()];
            specials |= sets[w][lane()];
            first = min(first, reach[w][0]);
            end = max(end, reach[w][1]);
        }
    }

    TSUM_DEVICE int64_t take_word(int index) {
        int64_t word = bins.word(index);
        bins.set_word(index, 0);
        return sum_of_lanes(word, outputs);
    }

    // Puts each output's whole digits into the column of each of its lanes.
    TSUM_DEVICE void collect_digits() {
        end = min(end + 1, T::WORDS);
        int64_t carry = 0;
#pragma unroll 1
        for (int i = first; i < end; i++) bins.set_word(i, tsum_carry_step(take_word(i), &carry));
        __syncwarp();
    }

    TSUM_DEVICE void clear_digits() {
        __syncwarp();
#pragma unroll 1
        for (int i = first; i < end; i++) bins.set_word(i, 0);
    }

    // The warp stores one accumulator at a time.
    TSUM_DEVICE void finish_into_accs(tsum_tally tally, const tsum_finish &finish, char *out) {
        collect_digits();
#pragma unroll 1
        for (unsigned left = __ballot_sync(ALL_LANES, out != nullptr); left; left &= left - 1) {
            int owner = __ffs(int(left)) - 1;
            Bins<T> column(rows + owner - lane());
            auto read = [&](int digit) { return column.word(digit - T::FIRST_DIGIT); };
            tsum_tally owned = {__shfl_sync(ALL_LANES, tally.count, owner),
                                __shfl_sync(ALL_LANES, tally.squares, owner),
                                __shfl_sync(ALL_LANES, tally.specials, owner)};
            finish_into_acc(LaneWords::gather(T::FIRST_DIGIT + first, T::FIRST_DIGIT + end, read),
                            owned, finish,
                            reinterpret_cast<char *>(__shfl_sync(ALL_LANES, uint64_t(out), owner)));
        }
        clear_digits();
    }
};

} // namespace tsum
