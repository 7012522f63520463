/* The structs of Arrow's C data and stream interfaces, whose layout its specification fixes. One
 * whose `release` is NULL holds nothing, and copying one and clearing that field moves it. */
#pragma once

#include <stdint.h>

typedef struct arrow_schema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t child_count;
    struct arrow_schema **children;
    struct arrow_schema *dictionary; /* if it is set, `format` is that of the indices */
    void (*release)(struct arrow_schema *);
    void *private_data;
} arrow_schema;

typedef struct arrow_array {
    int64_t length;
    int64_t null_count; /* -1 if nobody has counted */
    int64_t offset;     /* in elements, into every buffer */
    int64_t buffer_count;
    int64_t child_count;
    const void **buffers;
    struct arrow_array **children;
    struct arrow_array *dictionary;
    void (*release)(struct arrow_array *);
    void *private_data;
} arrow_array;

/* The functions return 0 or an errno. An array that holds nothing ends the stream. */
typedef struct arrow_stream {
    int (*get_schema)(struct arrow_stream *, arrow_schema *);
    int (*get_next)(struct arrow_stream *, arrow_array *);
    const char *(*get_last_error)(struct arrow_stream *);
    void (*release)(struct arrow_stream *);
    void *private_data;
} arrow_stream;

/* The buffers of an array of numbers, and the children of a run-end encoded one. */
enum { ARROW_VALIDITY, ARROW_VALUES, ARROW_BUFFERS };
enum { ARROW_RUN_ENDS, ARROW_RUN_VALUES, ARROW_RUN_CHILDREN };
