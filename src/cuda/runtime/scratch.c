#include "cuda/runtime/scratch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cuda/runtime/loan.h"

enum {
    SMALLEST_SLOT = 2048,
    SIZE_CLASSES = 6, /* each four times the last */
    SLOTS_PER_SLAB = 64,
    BUCKETS = 256,
    /* Nothing announces a stream's end, so what streams may keep is capped. */
    MAX_STREAM_SLOTS = 1024,
    MAX_STREAM_BYTES = 32 << 20
};
static_assert(SMALLEST_SLOT << 2 * (SIZE_CLASSES - 1) == TSUM_SCRATCH_LIMIT, "classes and limit");

typedef struct tsum_slot {
    void *memory;
    struct tsum_scratch_pool *pool;
    struct tsum_slot *next; /* in a bucket or a list of spares */
    unsigned long long stream_id;
    int size_class;
    bool may_be_dirty; /* a call failed between its launches */
    pthread_mutex_t in_use;
} slot;

typedef struct slab {
    struct slab *next;
    slot slots[];
} slab;

struct tsum_scratch_pool {
    pthread_mutex_t lock;
    slab *slabs;
    slot *of_stream[BUCKETS];
    int stream_slots;
    size_t stream_bytes;
    /* Anyone may push. Only the lock's holder pops, so a popped head cannot come back unseen. */
    _Atomic(slot *) spare[SIZE_CLASSES];
};

struct tsum_scratch_pool *tsum_scratch_pool_create(void) {
    struct tsum_scratch_pool *pool = calloc(1, sizeof *pool);
    if (pool) pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

static size_t class_bytes(int size_class) { return (size_t)SMALLEST_SLOT << 2 * size_class; }

/* Also runs on a driver thread when a graph dies, where it may neither block nor call CUDA. */
static void make_spare(void *unused) {
    slot *spare = unused;
    _Atomic(slot *) *head = &spare->pool->spare[spare->size_class];
    slot *next = atomic_load(head);
    do {
        spare->next = next;
    } while (!atomic_compare_exchange_weak(head, &next, spare));
}

/* The caller's stream may be capturing, or busy for long, so another one does the zeroing. */
static truesum_status zero_now(void *memory, size_t bytes) {
    cu_stream stream;
    TSUM_TRY(TSUM_CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    truesum_status status = TSUM_CU(cuMemsetD8Async, memory, 0, bytes, stream);
    if (status == TRUESUM_OK) status = TSUM_CU(cuStreamSynchronize, stream);
    (void)tsum_driver.cuStreamDestroy(stream);
    return status;
}

static truesum_status allocate_zeroed(void **memory, size_t bytes) {
    int mode = tsum_relax_capture_mode();
    truesum_status status = TSUM_CU(cuMemAlloc, memory, bytes);
    if (status == TRUESUM_OK) {
        status = zero_now(*memory, bytes);
        if (status != TRUESUM_OK) (void)tsum_driver.cuMemFree(*memory);
    }
    tsum_restore_capture_mode(mode);
    return status;
}

static truesum_status add_slab(struct tsum_scratch_pool *pool, int size_class) {
    size_t bytes = class_bytes(size_class);
    size_t count = (size_t)tsum_min(SLOTS_PER_SLAB, (int64_t)(TSUM_SCRATCH_LIMIT / bytes));
    slab *added = calloc(1, sizeof *added + count * sizeof(slot));
    if (!added) return tsum_fail(TRUESUM_ERROR_MEMORY, "out of memory for GPU scratch");
    void *memory;
    truesum_status status = allocate_zeroed(&memory, count * bytes);
    if (status != TRUESUM_OK) {
        free(added);
        return status;
    }
    added->next = pool->slabs;
    pool->slabs = added;
    for (size_t i = 0; i < count; i++) {
        slot *fresh = &added->slots[i];
        fresh->memory = (char *)memory + i * bytes;
        fresh->pool = pool;
        fresh->size_class = size_class;
        pthread_mutex_init(&fresh->in_use, NULL);
        make_spare(fresh);
    }
    return TRUESUM_OK;
}

static truesum_status take_spare(struct tsum_scratch_pool *pool, int size_class, slot **taken) {
    _Atomic(slot *) *head = &pool->spare[size_class];
    if (!atomic_load(head)) TSUM_TRY(add_slab(pool, size_class));
    *taken = atomic_load(head);
    while (!atomic_compare_exchange_weak(head, taken, (*taken)->next)) {}
    return TRUESUM_OK;
}

/* Gives NULL once streams hold all that they may. */
static truesum_status slot_of_stream(struct tsum_scratch_pool *pool, unsigned long long id,
                                     int size_class, slot **found) {
    slot **bucket = &pool->of_stream[id % BUCKETS];
    for (*found = *bucket; *found; *found = (*found)->next)
        if ((*found)->stream_id == id && (*found)->size_class >= size_class) return TRUESUM_OK;
    /* The smallest slots are exempt from the cap on bytes, so large ones cannot crowd them out. */
    size_t bytes = size_class ? class_bytes(size_class) : 0;
    if (pool->stream_slots == MAX_STREAM_SLOTS || pool->stream_bytes + bytes > MAX_STREAM_BYTES)
        return TRUESUM_OK;
    TSUM_TRY(take_spare(pool, size_class, found));
    (*found)->stream_id = id;
    (*found)->next = *bucket;
    *bucket = *found;
    pool->stream_slots++;
    pool->stream_bytes += bytes;
    return TRUESUM_OK;
}

static truesum_status give_to_graph(cu_stream stream, slot *given) {
    int capturing;
    cu_graph graph;
    cu_object owner;
    truesum_status status =
        TSUM_CU(cuStreamGetCaptureInfo, stream, &capturing, NULL, &graph, NULL, NULL);
    if (status == TRUESUM_OK)
        status =
            TSUM_CU(cuUserObjectCreate, &owner, given, make_spare, 1, CU_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status != TRUESUM_OK) {
        make_spare(given);
        return status;
    }
    status = TSUM_CU(cuGraphRetainUserObject, graph, owner, 1, CU_OBJECT_MOVE);
    if (status != TRUESUM_OK) (void)tsum_driver.cuUserObjectRelease(owner, 1);
    return status;
}

static truesum_status find_slot(const tsum_call *call, int size_class, bool capturing,
                                slot **found) {
    struct tsum_scratch_pool *pool = call->context->scratch;
    unsigned long long id = 0;
    /* Handles are reused, so the id is the key. Asking for it would break a capture. */
    if (!capturing) TSUM_TRY(TSUM_CU(cuStreamGetId, call->stream, &id));
    pthread_mutex_lock(&pool->lock);
    truesum_status status = capturing ? take_spare(pool, size_class, found)
                                      : slot_of_stream(pool, id, size_class, found);
    pthread_mutex_unlock(&pool->lock);
    TSUM_TRY(status);
    return capturing ? give_to_graph(call->stream, *found) : TRUESUM_OK;
}

truesum_status tsum_scratch_acquire(const tsum_call *call, size_t bytes, tsum_scratch *scratch) {
    enum { CAPTURE_INVALIDATED = 2 };
    int size_class = 0;
    while (class_bytes(size_class) < bytes) size_class++;
    if (size_class >= SIZE_CLASSES)
        return tsum_fail(TRUESUM_ERROR_MEMORY, "%zu bytes of GPU scratch are too many", bytes);
    int capturing;
    TSUM_TRY(TSUM_CU(cuStreamIsCapturing, call->stream, &capturing));
    if (capturing == CAPTURE_INVALIDATED)
        return tsum_fail(TRUESUM_ERROR_CUDA, "an earlier error invalidated the stream's capture");
    TSUM_TRY(find_slot(call, size_class, capturing, &scratch->slot));

    slot *held = scratch->slot;
    if (held) {
        pthread_mutex_lock(&held->in_use);
        scratch->memory = held->memory;
        if (!held->may_be_dirty) return TRUESUM_OK;
        /* A captured memset might never run. */
        held->may_be_dirty = capturing;
        bytes = class_bytes(held->size_class);
    } else {
        int mode = tsum_relax_capture_mode();
        truesum_status status = TSUM_CU(cuMemAllocAsync, &scratch->memory, bytes, call->stream);
        tsum_restore_capture_mode(mode);
        TSUM_TRY(status);
    }
    truesum_status status = TSUM_CU(cuMemsetD8Async, scratch->memory, 0, bytes, call->stream);
    return status == TRUESUM_OK ? status : tsum_scratch_release(call, scratch, status);
}

truesum_status tsum_scratch_release(const tsum_call *call, const tsum_scratch *scratch,
                                    truesum_status status) {
    if (scratch->slot) {
        scratch->slot->may_be_dirty |= status != TRUESUM_OK;
        pthread_mutex_unlock(&scratch->slot->in_use);
        return status;
    }
    return tsum_give_back(call, scratch->memory, status);
}
