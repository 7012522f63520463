/* The floating-point mode that the leaves need: to nearest, with subnormals, and with no traps.
 * Restoring the caller's also restores its exception flags. Setting the direction of rounding
 * clears the flag for overflow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__

typedef uint32_t tsum_float_mode;

static inline void tsum_restore_float_mode(tsum_float_mode mode) {
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

static inline tsum_float_mode tsum_default_float_mode(void) {
    enum { FLAGS = 0x3F, DEFAULT = 0x1F80 };
    tsum_float_mode found;
    __asm__ volatile("stmxcsr %0" : "=m"(found) : : "memory");
    if ((found & ~(uint32_t)FLAGS) != DEFAULT) tsum_restore_float_mode(DEFAULT);
    return found;
}

/* From one of these two modes to the other. The other flags are left set, as raising one can be
 * slow. */
static inline void tsum_round_upward(bool upward) {
    tsum_restore_float_mode(upward ? 0x5FB7 : 0x1FB7);
}

static inline bool tsum_has_overflowed(void) {
    tsum_float_mode found;
    __asm__ volatile("stmxcsr %0" : "=m"(found) : : "memory");
    return (found & 8) != 0;
}

#elif defined(__aarch64__)

typedef struct {
    uint64_t control;
    uint64_t status;
} tsum_float_mode;

static inline void tsum_restore_float_mode(tsum_float_mode mode) {
    if (mode.control) __asm__ volatile("msr fpcr, %0" : : "r"(mode.control) : "memory");
    __asm__ volatile("msr fpsr, %0" : : "r"(mode.status) : "memory");
}

static inline tsum_float_mode tsum_default_float_mode(void) {
    tsum_float_mode found;
    __asm__ volatile("mrs %0, fpcr" : "=r"(found.control) : : "memory");
    __asm__ volatile("mrs %0, fpsr" : "=r"(found.status) : : "memory");
    if (found.control) __asm__ volatile("msr fpcr, xzr" : : : "memory");
    return found;
}

static inline void tsum_round_upward(bool upward) {
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)upward << 22) : "memory");
    __asm__ volatile("msr fpsr, xzr" : : : "memory");
}

static inline bool tsum_has_overflowed(void) {
    uint64_t status;
    __asm__ volatile("mrs %0, fpsr" : "=r"(status) : : "memory");
    return (status & 4) != 0;
}

#else
#include <fenv.h>

typedef fenv_t tsum_float_mode;

static inline void tsum_restore_float_mode(tsum_float_mode mode) { (void)fesetenv(&mode); }

static inline tsum_float_mode tsum_default_float_mode(void) {
    tsum_float_mode found;
    (void)fegetenv(&found);
    (void)fesetenv(FE_DFL_ENV);
    return found;
}

static inline void tsum_round_upward(bool upward) {
    (void)fesetround(upward ? FE_UPWARD : FE_TONEAREST);
    (void)feclearexcept(FE_OVERFLOW);
}

static inline bool tsum_has_overflowed(void) { return fetestexcept(FE_OVERFLOW) != 0; }

#endif

/* Some emulators, Valgrind among them, ignore the rounding mode or the flags. Needs the default
 * mode. */
bool tsum_can_round_upward(void);
