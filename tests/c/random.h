/* Seeded random numbers and elements. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include "oracle.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define PICK(array) ((array)[random_below(COUNT_OF(array))])

static uint64_t random_state = 1;

/* SplitMix64. */
static inline uint64_t random_bits(void) {
    uint64_t z = random_state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

static inline int random_below(int64_t end) { return (int)(random_bits() % (uint64_t)end); }
static inline bool one_in(int chances) { return random_below(chances) == 0; }

/* A program's arguments, both optional, are the number of cases and the first one. Seeds the case
 * that comes after `done` others and returns its number, or at the end -1. */
static inline long start_case(int argc, char **argv, long usual_cases, long done) {
    if (done >= (argc > 1 ? strtol(argv[1], NULL, 10) : usual_cases)) return -1;
    long seed = (argc > 2 ? strtol(argv[2], NULL, 10) : 0) + done;
    random_state = (uint64_t)seed << 32;
    return seed;
}

#define FOR_EACH_SEED(seed, argc, argv, usual_cases)                                               \
    for (long done = 0, seed; ((seed) = start_case(argc, argv, usual_cases, done)) >= 0; done++)

/* A kind of data. Few fraction bits make ties and cancellation common. */
typedef struct {
    int least_field;
    int fields;
    uint64_t fraction_mask;
    bool any_sign;
    int rarity_of_specials; /* 0 for none */
} flavour;

static inline flavour random_flavour(truesum_type type) {
    static const int spans[] = {1, 2, 6, 12, 30, 60, 110, 300, 5000};
    static const int rarities[] = {0, 0, 0, 0, 0, 0, 5, 300};
    int shift = TYPES[type].fraction_bits;
    int top = shift ? top_field(type) : 1;
    int span = PICK(spans);
    if (span > top) span = top;
    int starts[] = {0, top - span, (top - span) / 2, (top - span) / 2,
                    random_below(top - span + 1)};
    uint64_t masks[] = {UINT64_MAX, UINT64_MAX, 0, 1, 3ULL << shift >> 2};
    flavour kind = {.fields = span};
    kind.least_field = PICK(starts);
    kind.fraction_mask = PICK(masks);
    kind.any_sign = !one_in(4);
    kind.rarity_of_specials = PICK(rarities);
    return kind;
}

static inline uint64_t random_element(truesum_type type, flavour kind) {
    bool negative = kind.any_sign && one_in(2);
    uint64_t bits = random_bits() & kind.fraction_mask;
    if (!TYPES[type].fraction_bits) return negative ? ~bits : bits;
    if (kind.rarity_of_specials && one_in(kind.rarity_of_specials))
        return float_bits(type, negative, top_field(type), one_in(2) ? 0 : bits);
    if (one_in(20)) return float_bits(type, negative, 0, 0);
    return float_bits(type, negative, kind.least_field + random_below(kind.fields), bits);
}

#endif
