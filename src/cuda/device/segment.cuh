// Reading offsets that nobody has checked, and sharing long segments out by chunks.
#pragma once

#include "cuda/device/passes.cuh"

namespace tsum {

struct Segment {
    int64_t begin, end;

    template <class Offset> static TSUM_DEVICE Segment read_as(const char *at, int64_t stride) {
        return {*reinterpret_cast<const Offset *>(at),
                *reinterpret_cast<const Offset *>(at + stride)};
    }

    static __device__ __noinline__ Segment read_any(const tsum_segments &segments, int64_t index) {
        return {tsum_segment_offset(&segments, index), tsum_segment_offset(&segments, index + 1)};
    }

    static TSUM_DEVICE Segment read(const tsum_segments &segments, int64_t index) {
        // The usual offsets are read with no branch between the two loads.
        const char *at = segments.offsets + index * segments.stride;
        uint64_t address_bits = uintptr_t(segments.offsets) | segments.stride;
        if (segments.type == TRUESUM_I64 && address_bits % 8 == 0)
            return read_as<int64_t>(at, segments.stride);
        if (segments.type == TRUESUM_I32 && address_bits % 4 == 0)
            return read_as<int32_t>(at, segments.stride);
        return read_any(segments, index);
    }

    // A bad segment is flagged and comes back empty, so that nothing is read out of bounds.
    static TSUM_DEVICE Segment check(const tsum_segments &segments, int64_t index, int64_t terms,
                                     tsum_flags *flags) {
        Segment segment = read(segments, index);
        if (0 <= segment.begin && segment.begin <= segment.end && segment.end <= terms)
            return segment;
        raise_flag(flags->has_bad_offsets);
        return {0, 0};
    }

    TSUM_DEVICE int64_t length() const { return end - begin; }
    TSUM_DEVICE bool is_long(const tsum_chunks &chunks) const { return length() > chunks.length; }
    TSUM_DEVICE int64_t first_chunk(const tsum_chunks &chunks) const {
        return begin / chunks.length;
    }
    TSUM_DEVICE int chunk_count(const tsum_chunks &chunks) const {
        return int((end - 1) / chunks.length - first_chunk(chunks) + 1);
    }

    TSUM_DEVICE Segment within_chunk(const tsum_chunks &chunks, int64_t chunk) const {
        return {tsum_max(begin, chunk * chunks.length), tsum_min(end, (chunk + 1) * chunks.length)};
    }

    // Enters a long segment in the table, as thread `member` of `members`.
    TSUM_DEVICE void list_as_long(int64_t index, const tsum_chunks &chunks, int member,
                                  int members) const {
        int64_t *entries = chunks.long_segments + 2 * first_chunk(chunks);
        int count = chunk_count(chunks);
#pragma unroll 1
        for (int c = member; c < count; c += members) entries[2 * c + (c == 0)] = index + 1;
    }
};

} // namespace tsum
