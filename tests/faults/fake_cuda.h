/* A fake libcuda.so.1, for testing host logic. It keeps the driver's rules about contexts, capture
 * and memory, counts what it is asked to do, and fails on demand. It never runs a kernel. */
#ifndef TESTS_FAKE_CUDA_H
#define TESTS_FAKE_CUDA_H

#include <stdatomic.h>

#include "cuda/runtime/driver.h"

enum { FAKE_DEVICES = 2, FAKE_ERROR = 999 };
#define FAKE_ERROR_TEXT "a fault was injected"

/* Tests may change this before their first call. */
typedef struct {
    int version;
    int capability; /* 90 for sm_90 */
    int fp32_over_fp64;
    cu_result lookup_result, init_result, load_result;
    const char *missing_function;
    unsigned char fresh_byte; /* what new memory holds */
    bool checks_kernel_names; /* against the images, which must then be real and not compressed */
    size_t pinned_offset;     /* from the host's address of pinned memory to the device's */
    bool pinned_is_unmapped;
    void (*on_launch)(const void *argument);
} fake_settings;

typedef enum {
    FAKE_MEMORY,
    FAKE_PINNED_MEMORY,
    FAKE_STREAM,
    FAKE_EVENT,
    FAKE_MODULE,
    FAKE_POOL,
    FAKE_USER_OBJECT,
    FAKE_PRIMARY_REFERENCE,
    FAKE_HEAP_BLOCK, /* counted by host_faults.c */
    FAKE_KINDS
} fake_kind;

typedef struct {
    atomic_long held[FAKE_KINDS];
    atomic_long device_bytes;
    atomic_long allocations; /* of any kind */
    atomic_long launches[FAKE_DEVICES];
    atomic_long transfers; /* copies and memsets */
    atomic_long waits;
    atomic_long refusals; /* calls that broke a rule */
} fake_counts;

/* The `at`-th call that can fail, counted from 1, does so. */
typedef struct {
    atomic_long calls;
    long at;
    cu_result result;
    const char *victim;
} fake_fault;

extern fake_settings fake;
extern fake_counts fake_count;
extern fake_fault fault;

/* Counts a call, and says whether it is the one to fail. */
bool fault_strikes(const char *function);

/* What an application does for itself. None of these counts as a call, or fails. */
cu_context fake_primary_context(int device);
cu_context fake_new_context(int device);
void fake_reset_device(int device);
void fake_push_context(cu_context pushed);
cu_context fake_current_context(void);
int fake_context_depth(void);
int fake_capture_mode(void);
cu_stream fake_new_stream(cu_context owner);
void *fake_new_memory(int device, size_t bytes);
void fake_begin_capture(cu_stream stream);
bool fake_end_capture(cu_stream stream); /* false if the capture was invalidated */
void fake_destroy_graphs(void);

#endif
