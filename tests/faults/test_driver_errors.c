/* Each reason why a GPU call cannot work is named, and the next call works once it is gone. */
#include "calls.h"

static void fails_until_mended(truesum_status status, const char *words) {
    settle(0, fake_primary_context(0));
    CHECK_FAILS(sum_large(), status, words);
    CHECK(total_launches() == 0 && fake_context_depth() == 0);
    CHECK(truesum_sum_f32((const float[]){1, 2}, 2) == 3);
    fake = (fake_settings){.version = 13000, .capability = 90, .fp32_over_fp64 = 2};
    driver_file = "libcuda.so.1";
    __wrap_tsum_images_cuda_major = 13;
    CHECK_OK(sum_large());
    CHECK(total_launches() == 1);
}

static void no_kernels(void) {
    __wrap_tsum_images_cuda_major = 0;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "nvcc");
}

static void no_driver(void) {
    driver_file = "libtruesum-absent.so";
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "no NVIDIA driver");
}

static void stub_driver(void) {
    fake.lookup_result = CU_ERROR_STUB_LIBRARY;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "stub");
}

static void driver_before_cuda_12(void) {
    driver_file = "libc.so.6"; /* it too lacks cuGetProcAddress_v2 */
    __wrap_tsum_images_cuda_major = 12;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "525 or later");
}

static void driver_older_than_kernels(void) {
    fake.version = 12080;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "580 or later");
}

static void driver_lacks_a_function(void) {
    fake.missing_function = "cuStreamGetId";
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "lacks cuStreamGetId");
}

static void no_card(void) {
    fake.init_result = CU_ERROR_NO_DEVICE;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "sees no GPU");
}

static void old_card(void) {
    fake.capability = 70;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "compute capability is 7.0");
}

static void card_not_built_for(void) {
    fake.capability = 86;
    fake.load_result = CU_ERROR_NO_BINARY_FOR_GPU;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "(sm_86) is not supported by this build");
}

static void driver_older_than_ptx(void) {
    fake.load_result = CU_ERROR_UNSUPPORTED_PTX_VERSION;
    fails_until_mended(TRUESUM_ERROR_NO_GPU, "too old to compile");
}

static void cuda_12_build_on_oldest_driver_and_card(void) {
    __wrap_tsum_images_cuda_major = 12;
    fake.version = 12000;
    fake.capability = 75;
    settle(0, fake_primary_context(0));
    CHECK_OK(sum_large());
}

static void every_path_fails(const char *words) {
    for (const path *p = paths; p->name; p++) {
        bool is_unused = (p->waits && strstr(words, "out")) ||
                         (strcmp(p->name, "empty") == 0 && !strstr(words, "out"));
        if (!is_unused) CHECK_FAILS(p->call(TRUESUM_SUM, TRUESUM_F32), TRUESUM_ERROR_VALUE, words);
        CHECK(fake_context_depth() == 0);
    }
    CHECK(total_launches() == 0);
}

static void bad_pointers(void) {
    static _Alignas(16) char host[16];
    settle(0, fake_primary_context(0));
    const place good = here;
    here.input = host;
    CHECK_FAILS(sum_large(), TRUESUM_ERROR_VALUE, "host pointer");
    every_path_fails("host pointer");
    here.input = fake_new_memory(1, 1);
    every_path_fails("is on cuda:1");
    here = good;
    here.output = host;
    every_path_fails("out (");
    here.output = NULL;
    CHECK_FAILS(sum_large(), TRUESUM_ERROR_VALUE, "out is a null pointer");
    here = good;
    here.device = FAKE_DEVICES;
    every_path_fails("there is no cuda:2");
    here = good;
    CHECK_OK(sum_large());
}

static void waiting_inside_capture(void) {
    settle(0, fake_primary_context(0));
    for (const path *p = paths; p->name; p++) {
        if (!p->waits) continue;
        fake_begin_capture(here.stream);
        CHECK(p->call(TRUESUM_SUM, TRUESUM_F32) != TRUESUM_OK);
        CHECK(strstr(truesum_last_error(), "captur"));
        CHECK(fake_end_capture(here.stream));
        CHECK_OK(p->call(TRUESUM_SUM, TRUESUM_F32));
    }
}

static void child_of_a_gpu_user(void) {
    long calls = fault.calls;
    CHECK_FAILS(sum_large(), TRUESUM_ERROR_CUDA, "forked");
    CHECK(fault.calls == calls);
    CHECK(truesum_sum_f32((const float[]){1, 2}, 2) == 3);
}

static void gpu_user(void) { CHECK_OK(sum_large()); }

static void forks(void) {
    settle(0, fake_primary_context(0));
    CHECK(truesum_sum_f32((const float[]){1, 2}, 2) == 3);
    RUN_APART(gpu_user); /* a CPU sum has not started CUDA */
    gpu_user();
    RUN_APART(child_of_a_gpu_user);
    gpu_user();
}

int main(void) {
    RUN_APART(no_kernels);
    RUN_APART(no_driver);
    RUN_APART(stub_driver);
    RUN_APART(driver_before_cuda_12);
    RUN_APART(driver_older_than_kernels);
    RUN_APART(driver_lacks_a_function);
    RUN_APART(no_card);
    RUN_APART(old_card);
    RUN_APART(card_not_built_for);
    RUN_APART(driver_older_than_ptx);
    RUN_APART(cuda_12_build_on_oldest_driver_and_card);
    RUN_APART(bad_pointers);
    RUN_APART(waiting_inside_capture);
    RUN_APART(forks);
    return 0;
}
