/* Every leaf, for the instruction set of the file that includes this. */
#pragma once

#include "cpu/leaves/cascade.h"
#include "cpu/leaves/cells.h"
#include "cpu/leaves/certify.h"
#include "cpu/leaves/convert.h"
#include "cpu/leaves/copy.h"
#include "cpu/leaves/expand.h"
#include "cpu/leaves/filter.h"
#include "cpu/leaves/floats.h"
#include "cpu/leaves/integers.h"
#include "cpu/leaves/keys.h"
#include "cpu/leaves/lanes.h"
#include "cpu/leaves/plain.h"
#include "cpu/leaves/prefixes.h"
#include "cpu/leaves/ratio.h"
#include "cpu/leaves/scan.h"
#include "cpu/leaves/split.h"

#define LEAVES_NAMED(path)                                                                         \
    {                                                                                              \
        .name = (path), .add_floats = add_floats, .add_integers = add_integers, .split = split,    \
        .widen = widen, .add_tile = add_tile, .merge = merge, .bound_results = bound_results,      \
        .gather = gather, .scatter = scatter, .certify = certify, .swap_bytes = swap_bytes,        \
        .read_mask = read_mask, .drop_nans = drop_nans, .select = select_kept, .wrap = wrap,       \
        .read_keys = read_keys, .locate_cells = locate_cells, .add_to_cells = add_to_cells,        \
        .read_cells = read_cells, .apply_starts = apply_starts, .plain_sum = plain_sum,            \
        .to_doubles = to_doubles, .set_signs = set_signs, .bound_ratios = bound_ratios,            \
        .expand = expand, .add_to_cascade = add_to_cascade, .expand_cascade = expand_cascade,      \
        .add_wide_products = add_wide_products, .scan = scan, .round_running = round_running,      \
        .transpose = transpose                                                                     \
    }
