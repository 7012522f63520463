/* A set of names, numbered from 0 in the order of their first appearance. */
#pragma once

#include "cli/buffer.h"

enum { TSUM_MAX_NAMES = 1 << 25 };

/* Empty when zeroed. */
typedef struct {
    int count;
    tsum_buffer text; /* the names, end to end */
    size_t *ends;
    struct tsum_name_slot *slots; /* a hash table, at most half full */
    size_t slot_count;
    uint64_t seed;
} tsum_names;

/* The name's number, which is the old count if it is new; or -1 past the limit. */
int tsum_names_add(tsum_names *names, tsum_string name);

/* Brings what is needed to look up some names into the cache, and gives their likely numbers, or
 * -1. The set is not empty. */
enum { TSUM_PREFETCHED_NAMES = 32 };
void tsum_names_prefetch(const tsum_names *names, const tsum_string *coming, int count,
                         int *numbers);

void tsum_names_free(tsum_names *names);

static inline tsum_string tsum_name_at(const tsum_names *names, int number) {
    const char *text = names->text.bytes;
    return (tsum_string){text + (number ? names->ends[number - 1] : 0), text + names->ends[number]};
}
