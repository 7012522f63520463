/* The linker sends the library's calls here (--wrap), so that they can fail like the driver's. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "harness.h"

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *block);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument);
int __real_pthread_atfork(void (*before)(void), void (*parent)(void), void (*child)(void));
void *__real_dlopen(const char *name, int flags);

const char *driver_file = "libcuda.so.1";
int __wrap_tsum_images_cuda_major = 13;

atomic_long heap_bytes_requested;

static void *counted(void *block, size_t bytes) {
    heap_bytes_requested += (long)bytes;
    fake_count.held[FAKE_HEAP_BLOCK] += block != NULL;
    fake_count.allocations++;
    return block;
}

void *__wrap_malloc(size_t bytes) {
    return fault_strikes("malloc") ? NULL : counted(__real_malloc(bytes), bytes);
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return fault_strikes("calloc") ? NULL : counted(__real_calloc(count, bytes), count * bytes);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return fault_strikes("aligned_alloc") ? NULL
                                          : counted(__real_aligned_alloc(alignment, bytes), bytes);
}

void *__wrap_realloc(void *block, size_t bytes) {
    if (fault_strikes("realloc")) return NULL;
    fake_count.held[FAKE_HEAP_BLOCK] -= block != NULL;
    return counted(__real_realloc(block, bytes), bytes);
}

void __wrap_free(void *block) {
    fake_count.held[FAKE_HEAP_BLOCK] -= block != NULL;
    __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    if (fault_strikes("pthread_create")) return EAGAIN;
    return __real_pthread_create(thread, attributes, start, argument);
}

int __wrap_pthread_atfork(void (*before)(void), void (*parent)(void), void (*child)(void)) {
    return fault_strikes("pthread_atfork") ? ENOMEM : __real_pthread_atfork(before, parent, child);
}

void *__wrap_dlopen(const char *name, int flags) {
    return __real_dlopen(strcmp(name, "libcuda.so.1") == 0 ? driver_file : name, flags);
}
