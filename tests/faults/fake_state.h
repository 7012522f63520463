/* What the files of the fake driver share. */
#ifndef TESTS_FAKE_STATE_H
#define TESTS_FAKE_STATE_H

#include "fake_cuda.h"

/* So that the compiler checks each definition against the library's own idea of it. */
#define PROTOTYPE(name, ...) cu_result name(__VA_ARGS__);
TSUM_DRIVER_FUNCTIONS(PROTOTYPE)
#undef PROTOTYPE

enum {
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    CAPTURE_UNSUPPORTED = 900
};

typedef struct {
    unsigned long long id;
    int device;
} context;

/* Handles point to these, and are never reused. */
typedef struct {
    atomic_bool alive;
    fake_kind kind;
    context *owner;
    char *data; /* memory, a module's image, or a user object's argument */
    size_t bytes;
    void (*destructor)(void *);
    atomic_int shared_bytes; /* that a module's kernel has asked for */
    bool in_graph;
    atomic_int capture; /* a stream's: 0, 1 for active, or 2 for invalidated */
} resource;

typedef enum {
    ANY_TIME,
    NEEDS_INIT,
    NEEDS_CONTEXT,
    UNSAFE_IN_CAPTURE /* also refused while any stream captures, unless the mode is relaxed */
} rule;

cu_result admit(const char *function, rule needs);
cu_result refuse(const char *function, cu_result result);
resource *create(fake_kind kind, context *owner);
resource *allocate(fake_kind kind, context *owner, size_t bytes);
resource *find_memory(const void *start, size_t bytes);
bool is_alive(const resource *handle, fake_kind kind);
void destroy(resource *handle);

/* As the real driver may, a call that releases something does so even when it reports a fault. */
cu_result release(const char *function, resource *handle, fake_kind kind);

#define ADMIT(needs)                                                                               \
    do {                                                                                           \
        cu_result admitted = admit(__func__, needs);                                               \
        if (admitted != CU_SUCCESS) return admitted;                                               \
    } while (0)

#define REQUIRE(condition, error)                                                                  \
    do {                                                                                           \
        if (!(condition)) return refuse(__func__, error);                                          \
    } while (0)

#endif
