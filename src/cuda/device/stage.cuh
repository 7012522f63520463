// A warp's stretch of a dense line, in shared memory. It comes and goes with the lanes side by
// side, and in between each lane has an unbroken piece of it.
#pragma once

#include "cuda/device/strip.cuh"

namespace tsum {

template <class T> class Stage {
  public:
    static constexpr int TERMS = TSUM_VECTOR_BYTES / T::SIZE;
    using Element = Unsigned<T::SIZE>;

    struct alignas(TSUM_VECTOR_BYTES) Vector {
        Element of[TERMS];
    };

    const int vectors; // in a piece

    // The block's stages begin at this place.
    TSUM_DEVICE Stage(const tsum_scan_params &params, const Line &line, int64_t place)
        : vectors(params.layout.stage_vectors), line(line),
          first(place + warp() * TSUM_WARP * vectors * TERMS - line.skew) {
        extern __shared__ uint4 staged[];
        room = staged + warp() * TSUM_WARP * vectors;
    }

    TSUM_DEVICE Vector load(int v) const {
        uint4 words = room[lane() * vectors + v];
        Vector vector;
        memcpy(&vector, &words, sizeof vector);
        return vector;
    }

    TSUM_DEVICE void store(int v, const Vector &vector) const {
        uint4 words;
        memcpy(&words, &vector, sizeof words);
        room[lane() * vectors + v] = words;
    }

    // What lies outside the line is 0.
    TSUM_DEVICE void fill() const {
        for_each_vector(
            line.x, [](uint4 *place, const char *at) { copy_soon(place, at); },
            [](Element *place, const char *at) { *place = at ? Element(T::load(at)) : 0; });
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.wait_all;" ::: "memory");
#endif
        __syncwarp();
    }

    TSUM_DEVICE void drain() const {
        __syncwarp();
        for_each_vector(
            line.out, [](uint4 *place, char *at) { __stcs(reinterpret_cast<uint4 *>(at), *place); },
            [](Element *place, char *at) {
                if (at) *reinterpret_cast<Element *>(at) = *place;
            });
    }

  private:
    const Line &line;
    int64_t first; // term
    uint4 *room;

    static TSUM_DEVICE void copy_soon(uint4 *to, const char *from) {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                         unsigned(__cvta_generic_to_shared(to))),
                     "l"(from)
                     : "memory");
#else
        *to = __ldg(reinterpret_cast<const uint4 *>(from));
#endif
    }

    // Calls move(place, address) for each of the lane's vectors that is whole and aligned, and
    // move_one for each element of the others, with a null address for one outside the line.
    template <class Byte, class Move, class MoveOne>
    TSUM_DEVICE void for_each_vector(Byte *data, Move move, MoveOne move_one) const {
        const int count = TSUM_WARP * vectors;
        int begin = int(tsum_max(-first, 0));
        int end = int(tsum_max(tsum_min(line.terms - first, count * TERMS), 0));
        data += first * T::SIZE;
        int whole_end = uintptr_t(data) % TSUM_VECTOR_BYTES ? 0 : end / TERMS;
        for (int v = lane(); v < count; v += TSUM_WARP) {
            if (__builtin_expect(v * TERMS >= begin && v < whole_end, 1)) {
                move(room + v, data + v * TSUM_VECTOR_BYTES);
                continue;
            }
#pragma unroll
            for (int e = 0, i = v * TERMS; e < TERMS; e++, i++)
                move_one(reinterpret_cast<Element *>(room) + i,
                         i >= begin && i < end ? data + i * T::SIZE : nullptr);
        }
    }
};

} // namespace tsum
