/* Every path through the GPU host code, with each of its calls failing in turn. */
#include "calls.h"
#include "truesum_classic.h"

enum { PAST_THE_STREAM_CAP = 1100 };

static const path *chosen;
static const char *method;

static void in_no_context(void) { settle(0, fake_primary_context(0)); }

static void in_primary_context(void) {
    in_no_context();
    fake_push_context(fake_primary_context(0));
}

static void in_own_context(void) {
    fake_push_context(fake_new_context(0));
    settle(0, fake_current_context());
}

static void in_other_cards_context(void) {
    in_primary_context();
    CHECK_OK(sum_large());
    settle(1, fake_primary_context(1));
}

static void on_default_stream(void) {
    in_no_context();
    here.stream = NULL;
}

/* Sweeping the start of the driver again for every path would add nothing. */
static void with_driver_open(void) {
    in_primary_context();
    CHECK_OK(tsum_driver_open());
}

static void warm(void) {
    in_no_context();
    CHECK_OK(sum_large());
}

static void beside_a_capture(void) {
    with_driver_open();
    fake_begin_capture(fake_new_stream(fake_current_context()));
}

static void past_the_stream_cap(void) {
    in_primary_context();
    for (int i = 0; i < PAST_THE_STREAM_CAP; i++) {
        CHECK_OK(sum_large());
        here.stream = fake_new_stream(fake_current_context());
    }
}

static truesum_status captured(truesum_status (*call)(void)) {
    fake_begin_capture(here.stream);
    truesum_status status = call();
    CHECK(fake_end_capture(here.stream) || status != TRUESUM_OK);
    fake_destroy_graphs();
    return status;
}

static truesum_status call_chosen(void) { return chosen->call(TRUESUM_SUM, TRUESUM_F32); }

static truesum_status call_method(void) {
    return truesum_classic_sum_f32(method, (float *)here.input, 1 << 22, (float *)here.output,
                                   here.stream);
}

static truesum_status capture_sum(void) { return captured(sum_large); }
static truesum_status capture_chosen(void) { return captured(call_chosen); }
static truesum_status capture_method(void) { return captured(call_method); }

static void sweep(const char *name, void (*prepare)(void), truesum_status (*call)(void)) {
    CHECK(sweep_faults((scenario){name, prepare, call}) > 0);
}

int main(void) {
    sweep("first call, no context", in_no_context, sum_large);
    sweep("first call, primary context", in_primary_context, sum_large);
    sweep("first call, the caller's own context", in_own_context, sum_large);
    sweep("first call, default stream", on_default_stream, sum_large);
    sweep("first call, captured", in_primary_context, capture_sum);
    sweep("second card", in_other_cards_context, sum_large);
    sweep("warm call", warm, sum_large);
    sweep("warm call, captured", warm, capture_sum);
    sweep("past the stream cap", past_the_stream_cap, sum_large);
    for (chosen = paths; chosen->name; chosen++) {
        sweep(chosen->name, with_driver_open, call_chosen);
        sweep(chosen->name, beside_a_capture, call_chosen);
        if (!chosen->waits) sweep(chosen->name, with_driver_open, capture_chosen);
    }
    for (size_t i = 0; (method = truesum_classic_method(i)); i++) {
        sweep(method, in_other_cards_context, call_method);
        sweep(method, with_driver_open, capture_method);
    }
    return 0;
}
