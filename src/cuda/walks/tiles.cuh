// The tiled walks, `runs` and `columns`: a group's members each bound a share of its terms, and
// then merge. Uncertain outputs, long segments and bad offsets are left to the general walk.
#pragma once

#include "cuda/device/deviations.cuh"
#include "cuda/device/expansion.cuh"
#include "cuda/device/quick_pair.cuh"
#include "cuda/device/segment.cuh"
#include "cuda/device/weighted.cuh"

namespace tsum {

// Where a thread stands in its block.
struct Seat {
    int slot; // its group, among the block's `slots`
    int slots;
    int row;
    int member; // among the block's `members`
    int members;
    bool exists; // a block is padded to whole warps

    TSUM_DEVICE explicit Seat(const tsum_tiling &tiling) {
        uint32_t across = threadIdx.x >> tiling.lane_bits;
        uint32_t down = tsum_quotient(across, tiling.width);
        uint32_t layer = tsum_quotient(down, tiling.rows);
        slot = across - (down - layer) * tiling.width.value;
        slots = tiling.width.value * tiling.depth;
        row = down - layer * tiling.rows.value;
        member = threadIdx.x - ((across - row) << tiling.lane_bits);
        members = tiling.rows.value << tiling.lane_bits;
        exists = slot < slots;
    }
};

template <class T, bool IS_COLUMNS> class Tile {
  public:
    TSUM_DEVICE explicit Tile(const tsum_tiled_params &params)
        : params(params), tiling(params.tiling),
          skips(params.source.mask || params.source.skip_nan) {}

    TSUM_DEVICE void run() {
        allow_next_pass();
        Seat seat(tiling);
        Group group = find_group(seat);
        if (tiling.is_vector)
            Reader<true>(params, group.share).sum(mine);
        else
            Reader<false>(params, group.share).sum(mine);
        if (gridDim.y > 1 || seat.members > 1)
            if (!merge_members(Seat(tiling))) return;
        if (IS_COLUMNS && __builtin_expect(tiling.folds > 1, 0)) unfold(Seat(tiling));
        // Where registers are short, finding the group again is cheaper than keeping it.
        if constexpr (!IS_COLUMNS || T::IS_INTEGER) seat = Seat(tiling);
        if (seat.member == 0) finish(IS_COLUMNS && !T::IS_INTEGER ? group : find_group(seat));
    }

  private:
    static constexpr int OUTPUTS = tsum_piece_elements(IS_COLUMNS, false, T::SIZE);
    static constexpr int FIELDS = Partial<T>::FIELDS;

    static constexpr bool IS_PAIRED = PAIRING<T> != TSUM_UNPAIRED;

    template <bool IS_VECTOR>
    using PairReader =
        std::conditional_t<PAIRING<T> == TSUM_DEVIATIONS, DeviatingPieces<T, IS_COLUMNS, IS_VECTOR>,
                           WeightedPieces<T, IS_COLUMNS, IS_VECTOR>>;
    template <bool IS_VECTOR>
    using Reader =
        std::conditional_t<IS_PAIRED, PairReader<IS_VECTOR>, Pieces<T, IS_COLUMNS, IS_VECTOR>>;

    struct Group {
        Share share;
        char *out;
        uint32_t terms;
    };

    const tsum_tiled_params &params;
    const tsum_tiling &tiling;
    bool skips;
    Partial<T> mine[OUTPUTS];

    TSUM_DEVICE Group find_group(const Seat &seat) const {
        uint32_t index = blockIdx.x * seat.slots + seat.slot;
        if (!seat.exists || index >= tiling.groups) return {};
        const tsum_source &source = params.source;
        Group group = {{{source.x, source.y, source.mask},
                        blockIdx.y * seat.members + seat.member,
                        gridDim.y * seat.members,
                        tiling.pieces,
                        OUTPUTS},
                       params.out,
                       params.terms};
        if (__builtin_expect(params.segments.offsets != nullptr, 0)) {
            uint32_t number = tsum_quotient(index, tiling.segment_groups);
            index -= number * tiling.segment_groups.value;
            Segment segment = Segment::check(params.segments, number, params.terms, params.flags);
            if (segment.is_long(params.chunks)) {
                if (index != 0) return {};
                raise_flag(params.flags->has_long_segments);
                segment.list_as_long(number, params.chunks, seat.member, seat.members);
                return {};
            }
            group.share.first += uint32_t(segment.begin);
            group.share.end = uint32_t(segment.end);
            group.terms = uint32_t(segment.length());
            group.out += number * params.segments.out_stride;
        }
        move_to(index, 0, group);
#pragma unroll 1
        for (int a = 1; a < tiling.kept_rank; a++) move_to(index, a, group);
        return group;
    }

    // Takes the position along one kept axis out of the index.
    TSUM_DEVICE void move_to(uint32_t &index, int a, Group &group) const {
        const tsum_counted_axis &axis = tiling.kept[a];
        uint32_t position = index;
        index = tsum_quotient(index, axis.size);
        position -= index * axis.size.value;
#pragma unroll
        for (int k = 0; k < TSUM_OUT; k++) group.share.base[k] += position * axis.stride[k];
        group.out += position * axis.stride[TSUM_OUT];
        if (!IS_COLUMNS || a != tiling.piece_axis) return;
        // A vector's elements are neighbours. Single loads lie a whole row of threads apart.
        int left = int(tiling.piece_axis_length - position * (tiling.is_vector ? OUTPUTS : 1));
        group.share.outputs = tiling.is_vector ? left : int(tsum_quotient(left - 1, axis.size)) + 1;
    }

    TSUM_DEVICE void store(uint64_t *to, int pitch) const {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) mine[o].store(to + o * FIELDS * pitch, pitch, skips);
    }

    TSUM_DEVICE void merge_stored(const uint64_t *from, int pitch) {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            mine[o].merge(Partial<T>::load(from + o * FIELDS * pitch, pitch, skips));
    }

    static TSUM_DEVICE uint64_t *shared_words() {
        extern __shared__ int4 team_memory[];
        return reinterpret_cast<uint64_t *>(team_memory);
    }

    // Into member 0: by shuffles, and then the upper half of the rows hands its sums to the lower.
    TSUM_DEVICE void merge_block(const Seat &seat, int rows) {
#pragma unroll
        for (Partial<T> &partial : mine) partial.merge_lanes(1 << tiling.lane_bits, skips);
        bool leads = seat.exists && seat.member == seat.row << tiling.lane_bits;
        int pitch = tiling.rows.value / 2 * seat.slots;
#pragma unroll 1
        for (bool is_first = true; rows > 1; rows = (rows + 1) / 2, is_first = false) {
            int keepers = (rows + 1) / 2;
            // The first round fills the memory. After it, each row has a place of its own.
            uint64_t *place =
                shared_words() + (seat.row - (is_first ? keepers : 1)) * seat.slots + seat.slot;
            if (leads && seat.row >= keepers && seat.row < rows) store(place, pitch);
            __syncthreads();
            if (leads && seat.row + keepers < rows)
                merge_stored(place + keepers * seat.slots, pitch);
            if (is_first) __syncthreads();
        }
    }

    // False in the blocks that leave the rest to a later slice of their tile.
    TSUM_DEVICE bool merge_members(const Seat &seat) {
        int rows = tiling.rows.value;
#pragma unroll 1
        for (bool has_all = gridDim.y == 1;; has_all = true) {
            merge_block(seat, rows);
            if (has_all) return true;
            int pitch = gridDim.y * seat.slots;
            uint64_t *slices =
                params.work + gridDim.x + blockIdx.x * pitch * OUTPUTS * FIELDS + seat.slot;
            if (seat.exists && seat.member == 0) store(slices + blockIdx.y * seat.slots, pitch);
            if (!is_last_block(reinterpret_cast<unsigned *>(params.work + blockIdx.x), gridDim.y))
                return false;
#pragma unroll
            for (Partial<T> &partial : mine) partial = {};
#pragma unroll 1
            for (int s = seat.member; seat.exists && s < int(gridDim.y); s += seat.members) {
                merge_stored(slices + s * seat.slots, pitch);
#pragma unroll
                for (int o = 0; o < OUTPUTS; o++)
                    Partial<T>().store(slices + s * seat.slots + o * FIELDS * pitch, pitch, skips);
            }
            rows = min(rows, int((gridDim.y - 1) >> tiling.lane_bits) + 1);
        }
    }

    // A tile's width is one folded line. Its first outputs collect their copies from the rest.
    TSUM_DEVICE void unfold(const Seat &seat) {
        bool leads = seat.exists && seat.member == 0;
        int pitch = seat.slots * OUTPUTS;
        int length = tiling.piece_axis_length;
        int position =
            (seat.slot - tsum_quotient(seat.slot, tiling.width) * tiling.width.value) * OUTPUTS;
        uint64_t *place = shared_words() + seat.slot * OUTPUTS;
        __syncthreads();
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++)
            if (leads) mine[o].store(place + o, pitch, skips);
        __syncthreads();
#pragma unroll 1
        for (int fold = 1; fold < tiling.folds; fold++) {
#pragma unroll
            for (int o = 0; o < OUTPUTS; o++)
                if (leads && position + o < length)
                    mine[o].merge(Partial<T>::load(place + o + fold * length, pitch, skips));
        }
    }

    template <class Element, class Bits>
    TSUM_DEVICE void store_outputs(const Group &group, const Bits (&bits)[OUTPUTS]) const {
        struct alignas(sizeof(Element) * OUTPUTS > 16 ? 16 : sizeof(Element) * OUTPUTS) Vector {
            Element of[OUTPUTS];
        } vector;
        bool is_vector = IS_COLUMNS && tiling.stores_vectors;
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            vector.of[o] = Element(bits[o]);
            if (!is_vector && o < group.share.outputs)
                *reinterpret_cast<Element *>(group.out + o * tiling.element_step[TSUM_OUT]) =
                    vector.of[o];
        }
        if (is_vector) *reinterpret_cast<Vector *>(group.out) = vector;
    }

    // Returns the set of the outputs that are still to be stored.
    TSUM_DEVICE unsigned finish_usually(const Group &group) const {
        if constexpr (T::IS_INTEGER) {
            uint64_t bits[OUTPUTS];
#pragma unroll
            for (int o = 0; o < OUTPUTS; o++) bits[o] = mine[o].sum.wrapped();
            store_outputs<uint64_t>(group, bits);
            return 0;
        } else {
            using Result = Term<tsum_usual_result(T::TYPE, PAIRING<T>), TSUM_VALUE>;
            typename Result::Bits bits[OUTPUTS];
            unsigned unsure;
            if constexpr (IS_PAIRED)
                unsure = round_pairs_quickly<Result>(mine, group.terms, params, bits);
            else
                unsure = round_quickly<T>(mine, group.terms, params.finish.kind, bits);
            store_outputs<Unsigned<Result::SIZE>>(group, bits);
            return unsure;
        }
    }

    TSUM_DEVICE void finish(const Group &group) {
        if (group.share.outputs <= 0) return;
        unsigned unsure = (1U << min(group.share.outputs, OUTPUTS)) - 1;
        if (__builtin_expect(tiling.has_usual_finish, 1)) unsure &= finish_usually(group);
#pragma unroll 1
        for (int o = 0; __builtin_expect(unsure >> o, 0); o++) {
            char *out = group.out + o * tiling.element_step[TSUM_OUT];
            if ((unsure >> o & 1) && !settle(group, o, out))
                raise_flag(params.flags->has_uncertain);
#pragma unroll
            for (int next = 1; next < OUTPUTS; next++) mine[next - 1] = mine[next];
        }
    }

    // Output o, whose sums are now the first. False if it stays uncertain.
    TSUM_DEVICE bool settle(const Group &group, int o, char *out) const {
        if constexpr (IS_PAIRED) {
            return mine[0].sum.certify(group.terms - mine[0].skipped, params, out);
        } else {
            if constexpr (IS_COLUMNS && !T::IS_INTEGER && T::KIND == TSUM_VALUE)
                if (tiling.settles_few &&
                    sum_few_exactly<T>(group.share.base[TSUM_X] + o * tiling.element_step[TSUM_X],
                                       tiling.summed[0].stride[TSUM_X], int(group.terms),
                                       params.finish.type, out))
                    return true;
            return mine[0].try_to_finish(group.terms, params.finish, out);
        }
    }
};

template <class T> TSUM_DEVICE void runs(const tsum_tiled_params &params) {
    Tile<T, false>(params).run();
}
template <class T> TSUM_DEVICE void columns(const tsum_tiled_params &params) {
    Tile<T, true>(params).run();
}

} // namespace tsum
