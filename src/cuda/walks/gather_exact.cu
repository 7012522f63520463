// The gather walk's passes in bins, for any term and finish. In the one over short buckets, a lane
// has an output. In the one over long buckets, a block has a tile of outputs and a part of the
// rows.
#include "cuda/device/kernel.cuh"
#include "cuda/device/rows.cuh"
#include "cuda/device/strided.cuh"

namespace tsum {

// What one lane is to sum, and how its team's tile is shared with other teams.
struct GatherTask {
    bool active = false;
    GatherPlace place = {};
    uint32_t first = 0; // in the order
    uint32_t end = 0;
    int parts = 1;
    int64_t shared_total = 0;
};

TSUM_DEVICE GatherTask short_task(const tsum_gather_params &params, int64_t item) {
    const tsum_keyed_job &job = params.job;
    int64_t output = item * TSUM_WARP + lane();
    uint32_t index = wide_quotient(output, params.pieces);
    if (index >= job.buckets.count) return {};
    GatherPlace place = {index, uint32_t(output) - index * job.width.count};
    if (job.flags->has_bad_keys) {
        spoil_output(job.out + place.offset(job, TSUM_OUT), job.finish);
        return {};
    }
    tsum_bucket bucket = params.buckets[index];
    return {bucket.rows <= params.short_rows, place, bucket.begin, bucket.begin + bucket.rows};
}

TSUM_DEVICE uint32_t count_tiles(const tsum_gather_params &params) {
    return ((params.job.width.count - 1) >> params.tile_bits) + 1;
}

TSUM_DEVICE GatherTask part_task(const tsum_gather_params &params, int64_t item) {
    uint32_t tiles = count_tiles(params);
    uint32_t tile = item % tiles;
    tsum_member part = params.parts[item / tiles];
    tsum_bucket bucket = params.buckets[part.bucket];
    uint32_t column = (tile << params.tile_bits) + (lane() & ((1 << params.tile_bits) - 1));
    uint32_t done = part.rank * params.part_rows;
    // Buckets with several parts begin more than a part apart, so each has a total of its own.
    return {column < params.job.width.count,
            {part.bucket, column},
            bucket.begin + done + (threadIdx.x >> params.tile_bits),
            bucket.begin + done + min(bucket.rows - done, params.part_rows),
            int((bucket.rows - 1) / params.part_rows + 1),
            int64_t(bucket.begin / params.part_rows) * tiles + tile};
}

template <class T>
TSUM_DEVICE void add_rows(TileTotal<T> &total, const tsum_gather_params &params,
                          const GatherTask &task, Team team) {
    constexpr int BATCH = BINNED_BATCH<T>;
    const tsum_keyed_job &job = params.job;
    int step_bits = params.takes_parts ? __ffs(TSUM_TILE_THREADS) - 1 - params.tile_bits : 0;
    int64_t base[] = {task.place.offset(job, TSUM_X), T::HAS_Y ? task.place.offset(job, TSUM_Y) : 0,
                      job.source.mask ? task.place.offset(job, TSUM_MASK) : 0};
#pragma unroll 1
    for (uint32_t first = task.first; first < task.end; first += BATCH << step_bits) {
        RowBatch<BATCH> batch(params.order, first, step_bits, task.end);
        add_to_tile(total, job.source, job.is_aligned, team.size, batch.count,
                    [&](const char *data, int operand) {
                        return batch.addresses(data + base[operand], params.row_stride[operand]);
                    });
    }
}

template <class T>
TSUM_DEVICE void finish_task(TileTotal<T> &total, const tsum_keyed_job &job,
                             const GatherTask &task) {
    char *out = task.active ? job.out + task.place.offset(job, TSUM_OUT) : nullptr;
    if (!job.start) return total.finish(job.finish, job.source.kind == TSUM_SQUARE, out);
    total.hand_over([&](int first, int end, auto word, tsum_tally tally) {
        if (!out) return;
        Start start = Start::load(job, task.place.offset(job, TSUM_START));
        finish_from_start(start, first, end, word, tally, job.finish, out);
    });
}

template <class T> TSUM_DEVICE void gather_exact(const tsum_gather_params &params) {
    extern __shared__ int4 team_memory[];
    const tsum_keyed_job &job = params.job;
    bool alone = !params.takes_parts;
    Team team = {alone ? 1 : warps(), alone ? 0 : warp()};
    int teams = alone ? warps() : 1;
    int team_index = alone ? warp() : 0;
    int *rows = reinterpret_cast<int *>(team_memory) + team_index * Bins<T>::COUNT;
    team.clear(rows, Bins<T>::COUNT);
    await_earlier_pass();
    int64_t items = alone ? tsum_ceil_div(int64_t(job.buckets.count) * job.width.count, TSUM_WARP)
                    : job.flags->has_bad_keys ? 0
                                              : int64_t(job.flags->parts) * count_tiles(params);
#pragma unroll 1
    for (int64_t item = int64_t(blockIdx.x) * teams + team_index; item < items;
         item += int64_t(gridDim.x) * teams) {
        GatherTask task = alone ? short_task(params, item) : part_task(params, item);
        team.sync();
        TileTotal<T> total(rows, alone ? TSUM_WARP_BITS : params.tile_bits);
        if (task.active) add_rows(total, params, task, team);
        total.gather(team);
        if (team.rank != 0) continue;
        constexpr tsum_range RANGE = tsum_range_of(T::TYPE, T::KIND);
        uint64_t *shared =
            params.totals + task.shared_total * tsum_tile_total_words(RANGE, params.tile_bits);
        if (task.parts == 1 || total.combine(shared, task.parts)) finish_task(total, job, task);
    }
}

} // namespace tsum

#define KERNEL(name, type, kind)                                                                   \
    TSUM_KERNEL(gather_exact, name, type, kind, tsum_gather_params, TSUM_TILE_THREADS,             \
                TSUM_EXACT_GATHER_BLOCKS_PER_SM)
TSUM_GENERAL_TERMS(KERNEL)
