/* One chunk of an Arrow column: what its type means, and how its elements are read. */
#pragma once

#include "api/private.h"
#include "arrow.h"

typedef enum { TSUM_ARROW_PLAIN, TSUM_ARROW_DICTIONARY, TSUM_ARROW_RUNS } tsum_arrow_encoding;

typedef struct {
    tsum_arrow_encoding encoding;
    truesum_type type;       /* of the values */
    truesum_type index_type; /* of a dictionary's indices, or of the ends of runs */
    bool is_null_type;       /* every element is null, and there are no buffers */
} tsum_arrow_layout;

/* NULL, or else the format of the part that is not a type of ours. */
const char *tsum_arrow_read_schema(const arrow_schema *schema, tsum_arrow_layout *layout);

/* The other functions take only a chunk that has passed this, and is not empty. */
bool tsum_arrow_is_sound(const tsum_arrow_layout *layout, const arrow_array *chunk);

bool tsum_arrow_may_have_nulls(const tsum_arrow_layout *layout, const arrow_array *chunk);

/* The first element, or NULL if the values are packed or encoded. */
const char *tsum_arrow_values(const tsum_arrow_layout *layout, const arrow_array *chunk);

/* Writes out `count` elements from `first` on, and a byte for each that is 1 for a null. Either
 * output may be NULL. False if an index points outside the chunk's values. */
bool tsum_arrow_unpack(const tsum_arrow_layout *layout, const arrow_array *chunk, int64_t first,
                       int64_t count, char *values, char *nulls);
