/* `truesum bench`, `tune` and `info`. A failure sets the exit status, through its message. */
#pragma once

#include "cli/message.h"
#include "cli/options.h"

void tsum_run_bench(const tsum_settings *settings);
void tsum_run_tune(const tsum_settings *settings);
void tsum_run_info(const tsum_settings *settings);

void tsum_bench_make_data(tsum_data_kind kind, float *x, int64_t n);

/* The correctly rounded sum of finite values, by a method that shares no code with the library. */
float tsum_bench_true_sum(const float *x, int64_t n);
