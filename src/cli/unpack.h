/* Compressed data, read as an input of its own. Nothing else uses zlib. */
#pragma once

#include "cli/input.h"

/* A member of a zip archive, as its directory describes it. */
typedef struct {
    bool is_deflated; /* or else stored as it is */
    int64_t packed_size;
    int64_t size;
    uint32_t crc;
} tsum_packing;

/* The packed bytes start where `source` stands. Close the contents even if these fail. Damage is
 * refused when it is read, and a wrong checksum at the end. */
bool tsum_unpack_gzip(tsum_input *source, tsum_input *contents);
bool tsum_unpack_member(tsum_input *source, tsum_packing packing, tsum_input *contents);
