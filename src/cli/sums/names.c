#include "cli/sums/names.h"

#include <stdlib.h>
#include <sys/auxv.h>

#include "cli/message.h"

typedef struct tsum_name_slot {
    uint32_t hash;
    int taken; /* the name's number plus one, or 0 */
} slot;

static uint64_t mix(uint64_t word) {
    tsum_u128 product = (tsum_u128)word * UINT64_C(0x9e3779b97f4a7c15); /* the golden ratio */
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t hash_of(tsum_string name, uint64_t seed) {
    uint64_t hash = mix(seed + tsum_span_size(name));
    for (; tsum_span_size(name) >= sizeof hash; name.begin += sizeof hash)
        hash = mix(hash ^ tsum_load_bits(name.begin, sizeof hash));
    uint64_t tail = 0;
    while (!tsum_is_empty(name)) tail = tail << 8 | (unsigned char)*name.begin++;
    return (uint32_t)mix(mix(hash ^ tail));
}

static void double_slots(tsum_names *names) {
    /* With a seed that differs from run to run, no file can be made of names that all collide. */
    if (!names->slots) memcpy(&names->seed, (const void *)getauxval(AT_RANDOM), sizeof names->seed);
    size_t count = names->slots ? 2 * names->slot_count : 64;
    slot *slots = tsum_allocate(count, sizeof *slots);
    for (size_t i = 0; names->slots && i < names->slot_count; i++) {
        if (!names->slots[i].taken) continue;
        size_t at = names->slots[i].hash;
        while (slots[at & (count - 1)].taken) at++;
        slots[at & (count - 1)] = names->slots[i];
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = count;
}

int tsum_names_add(tsum_names *names, tsum_string name) {
    if (!names->slots || (size_t)names->count > names->slot_count / 2) double_slots(names);
    uint32_t hash = hash_of(name, names->seed);
    slot *found = NULL;
    for (size_t at = hash; (found = &names->slots[at & (names->slot_count - 1)])->taken; at++)
        if (found->hash == hash && tsum_is_same(tsum_name_at(names, found->taken - 1), name))
            return found->taken - 1;
    if (names->count == TSUM_MAX_NAMES) return -1;
    tsum_append(&names->text, name);
    names->ends = tsum_grow(names->ends, names->count, sizeof *names->ends);
    names->ends[names->count++] = names->text.size;
    *found = (slot){hash, names->count};
    return names->count - 1;
}

/* Each step needs what the one before has fetched, so it is done for all the names in turn. */
void tsum_names_prefetch(const tsum_names *names, const tsum_string *coming, int count,
                         int *numbers) {
    uint32_t hashes[TSUM_PREFETCHED_NAMES];
    size_t mask = names->slot_count - 1;
    for (int i = 0; i < count; i++) {
        hashes[i] = hash_of(coming[i], names->seed);
        __builtin_prefetch(&names->slots[hashes[i] & mask]);
    }
    for (int i = 0; i < count; i++) {
        size_t at = hashes[i] & mask;
        while (names->slots[at].taken && names->slots[at].hash != hashes[i]) at = (at + 1) & mask;
        numbers[i] = names->slots[at].taken - 1;
        if (numbers[i] >= 0) __builtin_prefetch(&names->ends[numbers[i]]);
    }
    for (int i = 0; i < count; i++)
        if (numbers[i] >= 0) __builtin_prefetch(tsum_name_at(names, numbers[i]).begin);
}

void tsum_names_free(tsum_names *names) {
    free(names->text.bytes);
    free(names->ends);
    free(names->slots);
}
