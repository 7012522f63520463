/* truesum info: what this build can use on this machine. */
#include <stdio.h>
#include <string.h>

#include "cli/commands/commands.h"

static void print_card(int device) {
    tsum_card card;
    char path[TSUM_PATH_BYTES];
    if (tsum_describe_card(device, &card) != TRUESUM_OK) {
        printf("cuda:%d:  %s\n", device, truesum_last_error());
        return;
    }
    printf("cuda:%d:  %s, sm_%d%d, %d SMs, %d MiB of L2, %s path\n", device, card.name, card.major,
           card.minor, card.sm_count, card.l2_bytes >> 20, card.slow_fp64 ? "integer" : "FP64");
    const char *state = tsum_tuning_state(&card, path);
    if (strcmp(state, "untuned") == 0)
        printf("         untuned; `truesum tune` may find faster settings\n");
    else if (strcmp(state, "tuned") == 0)
        printf("         tuned by %s\n", path);
    else
        printf("         untuned, as %s is %s; `truesum tune` replaces it\n", path, state);
}

void tsum_run_info(const tsum_settings *settings) {
    (void)settings;
    printf("truesum %s\n", truesum_version());
    printf("CPU:     %s, %d thread(s)\n", tsum_cpu_path(), truesum_get_num_threads());
    if (tsum_images_cuda_major)
        printf("kernels: %s, built with CUDA %d\n", tsum_images_targets, tsum_images_cuda_major);
    int version;
    int devices;
    if (tsum_describe_driver(&version, &devices) != TRUESUM_OK) {
        printf("GPU:     none: %s\n", truesum_last_error());
        return;
    }
    printf("driver:  CUDA %d.%d\n", version / 1000, version % 1000 / 10);
    for (int device = 0; device < devices; device++) print_card(device);
}
