/* Scratch across streams, threads, graphs and fork, on a real driver. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda/runtime/launch.h"
#include "gpu.h"

enum { LENGTH = 1 << 20, WIDTH = 4, THREADS = 8, GLOBAL_CAPTURE = 0 };
#define PER_THREAD_STREAM ((cu_stream)2)

/* Sums of the first n elements of these are whole numbers that a float holds. */
static float *data;
static float element(int64_t i) { return (float)(i % WIDTH + 1); }
static float sum_of_first(int64_t n) {
    /* NOLINTNEXTLINE(bugprone-integer-division): it counts whole periods */
    return (float)(n / WIDTH * 10 + n % WIDTH * (n % WIDTH + 1) / 2);
}

static cu_stream new_stream(void) {
    cu_stream stream;
    CHECK_OK(TSUM_CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static float read_float(const float *at, cu_stream stream) {
    float value;
    download(&value, at, sizeof value, stream);
    return value;
}

/* Queues one of several walks, some of several launches, and returns what out[0] must become. */
static float queue_call(int64_t choice, float *out, cu_stream stream) {
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.stream = stream;
    int64_t n = choice % 4 == 0 ? choice % 4096 : LENGTH - choice % 100003;
    if (choice % 4 < 2) {
        CHECK_OK(truesum_cuda_sum_f32(data, (size_t)n, out, stream));
        return sum_of_first(n);
    }
    const int64_t shape[] = {n / WIDTH / 2, WIDTH, 2};
    const int64_t strides[] = {8 * WIDTH, 4, 4 * WIDTH};
    const int axes[] = {0, -1};
    bool general = choice % 4 == 3;
    truesum_view x = device_view(data, TRUESUM_F32, general ? 3 : 2, shape);
    x.strides = strides;
    x.flags = general ? TRUESUM_NEGATED : 0;
    truesum_view sums = device_view(out, TRUESUM_F32, 1, &shape[1]);
    truesum_view mask = device_view((char *)data + 3, TRUESUM_BOOL, 0, NULL); /* 1.0f's top byte */
    if (general) options.mask = &mask;
    CHECK_OK(truesum_reduce(TRUESUM_SUM, &x, NULL, axes, general ? 2 : 1, &sums, &options));
    return (float)(general ? -2 * shape[0] : shape[0]);
}

static void begin_capture(cu_stream stream) {
    DRIVER(cuStreamBeginCapture_v2, (cu_stream, int), stream, GLOBAL_CAPTURE);
}

static void *end_capture(cu_stream stream) {
    cu_graph graph;
    void *executable;
    DRIVER(cuStreamEndCapture, (cu_stream, cu_graph *), stream, &graph);
    DRIVER(cuGraphInstantiateWithFlags, (void **, cu_graph, uint64_t), &executable, graph, 0);
    DRIVER(cuGraphDestroy, (cu_graph), graph);
    return executable;
}

static void replay(void *graph, cu_stream stream) {
    DRIVER(cuGraphLaunch, (void *, cu_stream), graph, stream);
}

/* Run first, so that the kernels load and scratch is allocated inside the capture. */
static void test_graphs_from_one_stream_replay_together(void) {
    enum { GRAPHS = 2, CALLS = 4, REPLAYS = 200 };
    float *out = device_alloc(sizeof(float[GRAPHS][CALLS][WIDTH]));
    cu_stream streams[GRAPHS] = {new_stream(), new_stream()};
    void *graphs[GRAPHS];
    float wanted[GRAPHS * CALLS];
    for (int64_t g = 0; g < GRAPHS; g++) {
        begin_capture(streams[0]);
        for (int64_t c = g * CALLS; c < (g + 1) * CALLS; c++)
            wanted[c] = queue_call(c + 1, out + c * WIDTH, streams[0]);
        graphs[g] = end_capture(streams[0]);
    }
    for (int round = 0; round < 10; round++) {
        for (int r = 0; r < REPLAYS; r++) replay(graphs[r % GRAPHS], streams[r % GRAPHS]);
        for (int64_t c = 0; c < (int64_t)GRAPHS * CALLS; c++)
            CHECK(read_float(out + c * WIDTH, streams[c / CALLS]) == wanted[c]);
    }
    for (int g = 0; g < GRAPHS; g++) DRIVER(cuGraphExecDestroy, (void *), graphs[g]);
}

static void test_dead_graphs_give_scratch_back(void) {
    float *out = device_alloc(sizeof(float[WIDTH]));
    cu_stream stream = new_stream();
    size_t before = 0;
    for (int i = 0; i < 2000; i++) {
        if (i == 100) before = free_device_bytes();
        begin_capture(stream);
        float wanted = queue_call(2, out, stream);
        void *graph = end_capture(stream);
        replay(graph, stream);
        CHECK(read_float(out, stream) == wanted);
        DRIVER(cuGraphExecDestroy, (void *), graph);
    }
    CHECK(free_device_bytes() + (4 << 20) >= before);
}

enum { ROUND_CALLS = 125 };

typedef struct {
    pthread_t thread;
    cu_stream streams[3];
    float *out;
    int rounds;
} worker;

/* A new thread has no context until it reads its results. */
static void *make_mixed_calls(void *argument) {
    worker *self = argument;
    int64_t choice = (int64_t)((uintptr_t)self % 9973);
    for (int round = 0; round < self->rounds; round++) {
        float wanted[ROUND_CALLS];
        float got[ROUND_CALLS][WIDTH];
        for (int64_t c = 0; c < ROUND_CALLS; c++, choice += 37)
            wanted[c] = queue_call(choice, self->out + c * WIDTH, self->streams[c % 3]);
        tsum_call call;
        CHECK_OK(tsum_call_begin((tsum_queue){0, NULL}, &call));
        CHECK(call.pushed);
        for (int s = 1; s < 3; s++) CHECK_OK(TSUM_CU(cuStreamSynchronize, self->streams[s]));
        download(got, self->out, sizeof got, self->streams[0]);
        CHECK_OK(tsum_call_end(&call, TRUESUM_OK));
        for (int c = 0; c < ROUND_CALLS; c++) CHECK(got[c][0] == wanted[c]);
    }
    return NULL;
}

static atomic_bool keep_busy;

static void *keep_card_busy(void *stream) {
    tsum_call call;
    CHECK_OK(tsum_call_begin((tsum_queue){0, stream}, &call));
    while (keep_busy) {
        const int64_t cycles = 2000000;
        tsum_grid grid = {.blocks = call.context->card.sm_count, .threads = 1024};
        CHECK_OK(tsum_launch(&call, (tsum_kernel){tsum_image_probes, "probe_spin"}, grid, &cycles));
        CHECK_OK(TSUM_CU(cuStreamSynchronize, stream));
    }
    CHECK_OK(tsum_call_end(&call, TRUESUM_OK));
    return NULL;
}

static void run_workers(worker *workers, int rounds) {
    for (int t = 0; t < THREADS; t++) {
        workers[t].rounds = rounds;
        CHECK(pthread_create(&workers[t].thread, NULL, make_mixed_calls, &workers[t]) == 0);
    }
    for (int t = 0; t < THREADS; t++) CHECK(pthread_join(workers[t].thread, NULL) == 0);
}

/* Each thread has two of 16 streams, and shares a third with its neighbour. */
static void test_threads_and_streams(int calls) {
    worker workers[THREADS];
    for (int t = 0; t < THREADS; t++)
        workers[t] = (worker){.streams = {new_stream(), new_stream()},
                              .out = device_alloc(sizeof(float[ROUND_CALLS][WIDTH]))};
    for (int t = 0; t < THREADS; t++) workers[t].streams[2] = workers[(t + 1) % THREADS].streams[0];
    pthread_t busy;
    keep_busy = true;
    CHECK(pthread_create(&busy, NULL, keep_card_busy, new_stream()) == 0);
    run_workers(workers, 2);
    size_t before = free_device_bytes();
    run_workers(workers, calls / THREADS / ROUND_CALLS);
    CHECK(free_device_bytes() >= before);
    keep_busy = false;
    CHECK(pthread_join(busy, NULL) == 0);

    /* One handle names another stream on each thread. */
    for (int t = 0; t < THREADS; t++) workers[t].streams[2] = PER_THREAD_STREAM;
    run_workers(workers, 2);
}

static void *call_on_a_new_stream(void *argument) {
    worker *self = argument;
    for (int c = 0; c < 4; c++) queue_call(c, self->out, self->streams[0]);
    return NULL;
}

static void test_capture_survives_calls_from_another_thread(void) {
    worker other = {.streams = {new_stream()}, .out = device_alloc(sizeof(float[WIDTH]))};
    float *out = device_alloc(sizeof(float[WIDTH]));
    cu_stream stream = new_stream();
    begin_capture(stream);
    float wanted = queue_call(1, out, stream);
    CHECK(pthread_create(&other.thread, NULL, call_on_a_new_stream, &other) == 0);
    CHECK(pthread_join(other.thread, NULL) == 0);
    replay(end_capture(stream), stream);
    CHECK(read_float(out, stream) == wanted);
    float theirs = read_float(other.out, other.streams[0]);
    CHECK(theirs == queue_call(3, out, stream));
}

/* Each stream is destroyed with its work pending, and the driver reuses its handle at once. */
static void test_short_lived_streams(int64_t count) {
    float *out = device_alloc(sizeof(float[WIDTH]) * (size_t)count);
    /* NOLINTNEXTLINE(*UnixAPI): count is positive */
    float(*got)[WIDTH] = malloc(sizeof *got * (size_t)count);
    float *wanted = malloc(sizeof(float) * (size_t)count);
    size_t before = free_device_bytes();
    for (int64_t i = 0; i < count; i++) {
        cu_stream stream = new_stream();
        wanted[i] = queue_call(i, out + i * WIDTH, stream);
        CHECK_OK(TSUM_CU(cuStreamDestroy, stream));
    }
    DRIVER(cuCtxSynchronize, (void), );
    download(got, out, sizeof *got * (size_t)count, NULL);
    for (int64_t i = 0; i < count; i++) CHECK(got[i][0] == wanted[i]);
    CHECK(free_device_bytes() + (96 << 20) >= before);
    free(got);
    free(wanted);
}

static void test_forked_child_gets_an_error(void) {
    float *out = device_alloc(sizeof(float));
    pid_t child = fork();
    if (child == 0) {
        CHECK_FAILS(truesum_cuda_sum_f32(data, 8, out, NULL), TRUESUM_ERROR_CUDA, "forked");
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
    require_gpu();
    float *host = malloc(sizeof(float[LENGTH]));
    for (int64_t i = 0; i < LENGTH; i++) host[i] = element(i);
    data = device_copy(host, sizeof(float[LENGTH]));
    free(host);
    test_graphs_from_one_stream_replay_together();
    test_dead_graphs_give_scratch_back();
    test_capture_survives_calls_from_another_thread();
    test_threads_and_streams(100000);
    test_short_lived_streams(10000);
    test_capture_survives_calls_from_another_thread();
    test_forked_child_gets_an_error();
    return 0;
}
