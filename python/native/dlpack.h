/* The parts of the DLPack ABI, major version 1, that we read. */
#pragma once

#include <stdint.h>

enum {
    DL_MAJOR_VERSION = 1,
    DL_READ_ONLY = 1,

    DL_CPU = 1,
    DL_CUDA = 2,
    DL_CUDA_HOST = 3,
    DL_CUDA_MANAGED = 13,

    DL_INT = 0,
    DL_UINT = 1,
    DL_FLOAT = 2,
    DL_BFLOAT = 4,
    DL_COMPLEX = 5,
    DL_BOOL = 6
};

typedef struct {
    void *data;
    int32_t device_type;
    int32_t device_id;
    int32_t ndim;
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL means row-major */
    uint64_t byte_offset;
} dl_tensor;

/* In a capsule named "dltensor_versioned". One named "dltensor" starts with a dl_tensor. */
typedef struct {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(void *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* In a capsule named "dlpack_exchange_api". The functions return 0, or set a Python error. */
typedef struct {
    uint32_t major;
    uint32_t minor;
    void *older_api;
    void (*unused[3])(void);
    int (*borrow)(void *object, dl_tensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dl_exchange;
