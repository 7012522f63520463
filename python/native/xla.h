/* The parts of XLA's foreign function interface that we use, as of its versions 0.1 to 0.4.
 * tests/python/test_jax_abi.py compares them with the header that jaxlib ships. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    XLA_MAJOR_VERSION = 0,
    XLA_OLDEST_MINOR_VERSION = 1,
    XLA_NEWEST_MINOR_VERSION = 4,

    XLA_METADATA_EXTENSION = 1,

    XLA_INVALID_ARGUMENT = 3,
    XLA_RESOURCE_EXHAUSTED = 8,
    XLA_INTERNAL = 13,

    XLA_ARRAY_ATTRIBUTE = 1,
    XLA_INT64 = 5
};

typedef struct xla_error xla_error;

/* Most structs begin with their own size, and a list of extensions. */
typedef struct {
    size_t size;
    struct xla_extension *extension;
} xla_head;

typedef struct {
    xla_head head;
    int major;
    int minor;
} xla_version;

typedef struct {
    size_t size;
    xla_version version;
    uint32_t traits;
} xla_metadata;

typedef struct xla_extension {
    size_t size;
    int type;
    struct xla_extension *next;
    xla_metadata *metadata; /* only if the type is XLA_METADATA_EXTENSION */
} xla_extension;

typedef struct {
    xla_head head;
    const char *message;
    int code;
} xla_error_request;

typedef struct {
    xla_head head;
    void *context;
    void *stream;
} xla_stream_request;

typedef struct {
    xla_head head;
    xla_version version;
    const void *internal;
    xla_error *(*create_error)(xla_error_request *);
    void (*unused[3])(void);
    xla_error *(*get_stream)(xla_stream_request *);
} xla_api;

/* Dense, and row-major unless the call asked for another layout. */
typedef struct {
    xla_head head;
    int type;
    void *data;
    int64_t rank;
    int64_t *shape;
} xla_buffer;

typedef struct {
    xla_head head;
    int64_t count;
    int *kinds;
    xla_buffer **items;
} xla_buffers;

typedef struct {
    int type;
    size_t length;
    void *data;
} xla_array;

typedef struct {
    xla_head head;
    int64_t count;
    int *kinds;
    void **names;
    void **items; /* sorted by name */
} xla_attributes;

typedef struct {
    xla_head head;
    const xla_api *api;
    void *context;
    int stage;
    xla_buffers operands;
    xla_buffers results;
    xla_attributes attributes;
} xla_frame;

/* NULL means success. */
typedef xla_error *xla_handler(xla_frame *frame);
