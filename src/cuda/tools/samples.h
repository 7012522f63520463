/* How timings are taken, and summed up. */
#pragma once

/* What the cache holds as the work starts: lines that must be written back, as in the vectorsum_v2
 * task; lines of other data; or whatever the same work left there. */
typedef enum { TSUM_CACHE_DIRTY, TSUM_CACHE_CLEAN, TSUM_CACHE_WARM } tsum_cache_state;

/* Sorts the values, and gives the one that `fraction` of the others lie below. */
double tsum_quantile(double *values, int count, double fraction);

/* On the host's steady clock. */
double tsum_seconds(void);
