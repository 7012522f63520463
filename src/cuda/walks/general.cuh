// The general walk: exact from the start, for any job. It also recomputes the outputs that the
// other walks leave uncertain.
#pragma once

#include "cuda/device/segment.cuh"
#include "cuda/device/strided.cuh"

namespace tsum {

// What one lane is to sum, and how its team's tile is shared with other teams.
struct Task {
    bool active = false;
    Offsets base = {};
    Segment terms = {0, 0};
    int parts = 1;
    int64_t shared_total = 0;
};

TSUM_DEVICE int64_t tiles_of(const tsum_general_params &params, int64_t outputs) {
    return (outputs + (1 << params.teams.tile_bits) - 1) >> params.teams.tile_bits;
}

TSUM_DEVICE int64_t all_outputs(const tsum_general_params &params) {
    return params.plan.outputs * (params.segments.offsets ? params.segments.count : 1);
}

TSUM_DEVICE int64_t output_of_lane(const tsum_general_params &params, int64_t tile) {
    return (tile << params.teams.tile_bits) + (lane() & ((1 << params.teams.tile_bits) - 1));
}

TSUM_DEVICE Offsets base_of(const tsum_general_params &params, int64_t column, int64_t segment) {
    Offsets base = locate(params.plan.axes, params.plan.kept_rank, column);
    base.of[TSUM_OUT] += segment * params.segments.out_stride;
    return base;
}

TSUM_DEVICE Task slice_task(const tsum_general_params &params, int64_t item) {
    Task task;
    int64_t tile = params.teams.slices > 1 ? item / params.teams.slices : item;
    int64_t begin = (item - tile * params.teams.slices) * params.teams.slice_terms;
    int64_t output = output_of_lane(params, tile);
    task.parts = int(params.teams.slices);
    task.shared_total = tile;
    task.active = output < params.plan.outputs;
    if (task.active) task.base = base_of(params, output, 0);
    task.terms = {begin, tsum_min(begin + params.teams.slice_terms, params.plan.terms)};
    return task;
}

TSUM_DEVICE Task short_segment_task(const tsum_general_params &params, int64_t tile, Team team) {
    Task task;
    int64_t output = output_of_lane(params, tile);
    if (output >= all_outputs(params)) return task;
    int64_t index = output / params.plan.outputs;
    int64_t column = output - index * params.plan.outputs;
    task.base = base_of(params, column, index);
    task.terms = Segment::check(params.segments, index, params.plan.terms, params.flags);
    task.active = !task.terms.is_long(params.chunks);
    if (!task.active && column == 0 && params.teams.pass == TSUM_PASS_ALL) {
        int per_warp = TSUM_WARP >> params.teams.tile_bits;
        raise_flag(params.flags->has_long_segments);
        task.terms.list_as_long(index, params.chunks,
                                team.rank * per_warp + (lane() >> params.teams.tile_bits),
                                team.size * per_warp);
    }
    return task;
}

TSUM_DEVICE Task long_segment_task(const tsum_general_params &params, int64_t item) {
    Task task;
    const tsum_chunks &chunks = params.chunks;
    int64_t tiles = tiles_of(params, params.plan.outputs);
    int64_t chunk = item / tiles % chunks.count;
    int64_t index = chunks.long_segments[2 * chunk + item / tiles / chunks.count] - 1;
    if (index < 0) return task;
    Segment whole = Segment::read(params.segments, index);
    int64_t column = output_of_lane(params, item % tiles);
    task.parts = whole.chunk_count(chunks);
    task.shared_total = whole.first_chunk(chunks) * tiles + item % tiles;
    task.active = column < params.plan.outputs;
    if (task.active) task.base = base_of(params, column, index);
    task.terms = whole.within_chunk(chunks, chunk);
    return task;
}

TSUM_DEVICE int64_t count_items(const tsum_general_params &params) {
    // Bad segments may overlap, and their arrivals would then not add up.
    if (params.teams.pass == TSUM_PASS_LONG_SEGMENTS)
        return params.flags->has_long_segments && !params.flags->has_bad_offsets
                   ? 2 * params.chunks.count * tiles_of(params, params.plan.outputs)
                   : 0;
    if (params.teams.pass == TSUM_PASS_LAST &&
        (!params.flags->has_uncertain || params.flags->has_bad_offsets))
        return 0;
    return tiles_of(params, all_outputs(params)) * params.teams.slices;
}

TSUM_DEVICE Task task_of(const tsum_general_params &params, int64_t item, Team team) {
    if (params.teams.pass == TSUM_PASS_LONG_SEGMENTS) return long_segment_task(params, item);
    Task task =
        params.segments.offsets ? short_segment_task(params, item, team) : slice_task(params, item);
    // The last pass sums only the marked outputs. Teams that share a tile all see the same marks,
    // since a result replaces its mark only after every one of them has added its part.
    if (params.teams.pass == TSUM_PASS_LAST && task.active)
        task.active = is_marked_uncertain(params.out + task.base.of[TSUM_OUT], params.finish.type);
    return task;
}

// Deals the lanes out again among the tile's active outputs alone, and returns the new tile_bits.
// A lone uncertain output then has the whole team.
TSUM_DEVICE int narrow_tile(Task &task, int tile_bits) {
    unsigned active = __ballot_sync(ALL_LANES, task.active && lane() < 1 << tile_bits);
    int bits = 32 - __clz(__popc(active) - 1);
    if (bits == tile_bits) return bits;
    int rank = lane() & ((1 << bits) - 1);
    task.active = rank < __popc(active);
    int owner = task.active ? __fns(active, 0, rank + 1) : 0;
#pragma unroll
    for (int64_t &offset : task.base.of) offset = __shfl_sync(ALL_LANES, offset, owner);
    task.terms = {__shfl_sync(ALL_LANES, task.terms.begin, owner),
                  __shfl_sync(ALL_LANES, task.terms.end, owner)};
    return bits;
}

// A task, as one lane of its team takes it.
template <class T> struct Assignment : Task {
    Team team;
    int *rows; // the team's bins
    int tile_bits;

    // Calls add(count, addresses) for each batch of the lane's terms: see add_to_tile. Each
    // warp takes an unbroken share, so that even a lone lane's batch fills its sectors.
    template <int BATCH, class Add>
    TSUM_DEVICE void for_each_batch(const tsum_general_params &params, Add add) const {
        int per_warp = TSUM_WARP >> tile_bits;
        int64_t share = (terms.length() + team.size - 1) >> (__ffs(team.size) - 1);
        share = (share + BATCH * per_warp - 1) & -(BATCH * per_warp);
        int64_t begin = terms.begin + team.rank * share;
        if (active)
            walk_strided<BATCH>(params.plan, base, begin + (lane() >> tile_bits), per_warp,
                                tsum_min(begin + share, terms.end), add);
    }

    // Where the teams that share the tile add up total `index`, of its `totals`.
    TSUM_DEVICE uint64_t *shared_words(const tsum_general_params &params, int index = 0,
                                       int totals = 1) const {
        constexpr tsum_range RANGE = tsum_range_of(T::TYPE, T::KIND);
        return params.totals + (shared_total * totals + index) *
                                   tsum_tile_total_words(RANGE, params.teams.tile_bits);
    }

    TSUM_DEVICE char *out(const tsum_general_params &params) const {
        return active ? params.out + base.of[TSUM_OUT] : nullptr;
    }

    // For a tile that has one total.
    TSUM_DEVICE void finish(const tsum_general_params &params, TileTotal<T> &total) const {
        total.gather(team);
        if (team.rank == 0 && (parts == 1 || total.combine(shared_words(params), parts)))
            total.finish(params.finish, params.source.kind == TSUM_SQUARE, out(params));
    }
};

// Each team has so many bins.
template <class T, class Sum>
TSUM_DEVICE void sum_items(const tsum_general_params &params, int64_t items, int bins, Sum sum) {
    extern __shared__ int4 team_memory[];
    bool alone = params.teams.warps == 1;
    Team team = {params.teams.warps, alone ? 0 : warp()};
    int teams = alone ? warps() : 1;
    int team_index = alone ? warp() : 0;
    int *rows = reinterpret_cast<int *>(team_memory) + team_index * bins;
    team.clear(rows, bins);

#pragma unroll 1
    for (int64_t item = int64_t(blockIdx.x) * teams + team_index; item < items;
         item += int64_t(gridDim.x) * teams) {
        Task task = task_of(params, item, team);
        if (!__any_sync(ALL_LANES, task.active)) continue;
        team.sync();
        int tile_bits = narrow_tile(task, params.teams.tile_bits);
        sum(Assignment<T>{task, team, rows, tile_bits});
    }
}

static __device__ __noinline__ void spoil_outputs(const tsum_general_params &params) {
    for (int64_t output = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
         output < all_outputs(params); output += int64_t(gridDim.x) * blockDim.x) {
        Offsets base = base_of(params, output % params.plan.outputs, output / params.plan.outputs);
        spoil_output(params.out + base.of[TSUM_OUT], params.finish);
    }
}

// The block that is last to finish with the flags clears them.
TSUM_DEVICE void clear_flags(const tsum_general_params &params) {
    tsum_flags *flags = params.flags;
    if (!is_last_block(&flags->readers, gridDim.x)) return;
    for (int64_t i = threadIdx.x; i < 2 * params.chunks.count; i += blockDim.x)
        params.chunks.long_segments[i] = 0;
    if (threadIdx.x == 0) *flags = {};
}

// The whole team calls sum(assignment) for each of its tiles.
template <class T, class Sum>
TSUM_DEVICE void walk_tiles(const tsum_general_params &params, int bins, Sum sum) {
    if (params.teams.pass != TSUM_PASS_ALL) await_earlier_pass(params.flags);
    bool is_last = params.teams.pass == TSUM_PASS_LAST;
    if (is_last) {
        tsum_flags flags = {params.flags->has_uncertain, params.flags->has_long_segments,
                            params.flags->has_bad_offsets, 0};
        if (!(flags.has_uncertain | flags.has_long_segments | flags.has_bad_offsets)) return;
        if (flags.has_bad_offsets) spoil_outputs(params);
    }
    int64_t items = count_items(params);
    if (items) sum_items<T>(params, items, bins, sum);
    if (is_last) clear_flags(params);
}

} // namespace tsum
