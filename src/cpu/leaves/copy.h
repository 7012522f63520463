/* Between strided memory and dense copies. The compiler vectorises the loops with a known stride.
 */
#pragma once

#include "cpu/leaves/integers.h"

/* A loop that moves one element is so short that its speed would depend on its address. */
#define BY_FOURS _Pragma("GCC unroll 4")

SPECIALISED void copy_strided(char *restrict to, const char *restrict from, int count,
                              int64_t stride, int size) {
    for (int i = 0; i < count; i++) set_bits_at(to, i, size, bits_at(from + i * stride, 0, size));
}

SPECIALISED void copy_run(char *to, const char *from, int count, tsum_operand operand, int size) {
    const int bytes = count * size;
    if (operand.stride == size) {
        int at = 0;
        for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {
            prefetch_far((uintptr_t)from + (uintptr_t)at + operand.ahead, VECTOR_BYTES);
            store(to + at, load(from + at));
        }
        if (at == bytes) return;
        prefetch_far((uintptr_t)from + (uintptr_t)at + operand.ahead, VECTOR_BYTES);
        store(to + at, load_bytes(from + at, bytes - at));
    } else if (operand.stride == 0 && count) {
        uint64_t repeated = bits_at(from, 0, size) * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)));
        for (int at = 0; at < bytes; at += VECTOR_BYTES)
            store(to + at, (vf64)((vu64){0} + repeated));
    } else if (operand.stride == 2 * size) {
        copy_strided(to, from, count, 2 * size, size);
    } else if (operand.stride == 3 * size) {
        copy_strided(to, from, count, 3 * size, size);
    } else {
        BY_FOURS for (int i = 0; i < count; i++) {
            set_bits_at(to, i, size, bits_at(from + i * operand.stride, 0, size));
        }
    }
}

/* For groups that share cache lines which their own elements do not. */
SPECIALISED void gather_abreast(char *to, tsum_tile tile, tsum_operand from, int size) {
    enum { LINES_AHEAD = 8 };
    const ptrdiff_t pitch = tile.runs * tile.width * size + tile.gap;
    for (int run = 0; run < tile.runs; run++) {
        for (int i = 0; i < tile.width; i++, to += size) {
            const char *at = from.data + from.runs[run] + i * from.stride;
            uintptr_t ahead = (uintptr_t)at + (uintptr_t)from.stride * LINES_AHEAD;
            for (int group = 0; group < tile.groups; group += TSUM_CACHE_LINE / size)
                prefetch_far(ahead + (uintptr_t)from.groups[group], 1);
            prefetch_far(ahead + (uintptr_t)from.groups[tile.groups - 1], 1);
            BY_FOURS for (int group = 0; group < tile.groups; group++) {
                set_bits_at(to + group * pitch, 0, size, bits_at(at + from.groups[group], 0, size));
            }
        }
    }
}

/* Many short runs that are not dense go column by column, which makes the inner loop the long one.
 * So do single elements, for which a vector copy is slow.
 */
SPECIALISED void gather_of(char *to, tsum_tile tile, tsum_operand from, int size) {
    if (tile.groups > 1 && tile.width > 1 && !tile.widths && from.stride >= TSUM_CACHE_LINE &&
        (uint64_t)(from.groups[1] - from.groups[0]) < (uint64_t)from.stride) {
        gather_abreast(to, tile, from, size);
        return;
    }
    bool by_columns =
        tile.width == 1 ? !tile.widths : from.stride > size && tile.width < tsum_min(tile.runs, 8);
    for (int group = 0; by_columns && group < tile.groups;
         group++, to += tile.runs * tile.width * size + tile.gap) {
        for (int i = 0; i < tile.width; i++) {
            const char *column = from.data + from.groups[group] + i * from.stride;
            for (int run = 0; run < tile.runs; run++)
                set_bits_at(to, run * tile.width + i, size,
                            bits_at(column + from.runs[run], 0, size));
        }
    }
    for (int group = 0; !by_columns && group < tile.groups; group++, to += tile.gap) {
        int width = tile.widths ? tile.widths[group] : tile.width;
        for (int run = 0; run < tile.runs; run++, to += width * size)
            copy_run(to, from.data + from.groups[group] + from.runs[run], width, from, size);
    }
}

static void gather(char *to, const tsum_tile *tile, int operand,
                   int size){WITH_SIZE(size, known, gather_of(to, *tile, tile->of[operand], known))}

SPECIALISED void scatter_of(tsum_operand out, int groups, int width,
                            const uint64_t *restrict results, int size) {
    if (width == 1) {
        for (int group = 0; group < groups; group++)
            set_bits_at((char *)out.data + out.groups[group], 0, size, results[group]);
        return;
    }
    for (int group = 0; group < groups; group++, results += width) {
        char *to = (char *)out.data + out.groups[group];
        if (out.stride == size)
            for (int i = 0; i < width; i++) set_bits_at(to, i, size, results[i]);
        else
            BY_FOURS for (int i = 0; i < width; i++) {
                set_bits_at(to + i * out.stride, 0, size, results[i]);
            }
    }
}

static void scatter(const tsum_operand *out, int groups, int width, const uint64_t *results,
                    int size) {
    WITH_SIZE(size, known, scatter_of(*out, groups, width, results, known))
}
