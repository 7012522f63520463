#include "core/scan.h"

#include "core/acc.h"
#include "core/error.h"
#include "core/formula.h"
#include "core/view.h"
#include "core/watch.h"

static truesum_status check_operands(const tsum_request *request) {
    if (request->op != TRUESUM_SUM)
        return tsum_fail(TRUESUM_ERROR_VALUE, "a scan takes TRUESUM_SUM only, not operation %d",
                         (int)request->op);
    TSUM_TRY(tsum_view_check(request->x, "x"));
    TSUM_TRY(tsum_view_check(request->out, "out"));
    if (request->x->type == TRUESUM_ACC || request->out->type == TRUESUM_ACC)
        return tsum_fail(TRUESUM_ERROR_TYPE,
                         "a scan reads and writes numbers; only its start may be accumulators");
    return TRUESUM_OK;
}

/* Describes the vector that takes a flattened scan as an array of x's shape. */
static truesum_status fold_output(const truesum_view *x, truesum_view *out, int64_t *strides) {
    int64_t count = tsum_view_count(x);
    if (out->ndim != 1 || out->shape[0] != count)
        return tsum_fail(TRUESUM_ERROR_VALUE, "out has shape %s, but the result has shape %s",
                         tsum_format_shape(out->shape, out->ndim).text,
                         tsum_format_shape(&count, 1).text);
    uint64_t stride = (uint64_t)tsum_view_stride(out, 0); /* the last product may wrap */
    for (int a = x->ndim - 1; a >= 0; stride *= (uint64_t)x->shape[a--])
        strides[a] = (int64_t)stride;
    out->ndim = x->ndim;
    out->shape = x->shape;
    out->strides = strides;
    return TRUESUM_OK;
}

/* A sum over no axes has a scan's shapes and types, and so the same faults. */
static truesum_status check_as_sum(const tsum_request *request, const truesum_view *out,
                                   tsum_job *room) {
    static const int no_axes[1];
    tsum_request sum = {.op = TRUESUM_SUM,
                        .x = request->x,
                        .out = out,
                        .axes = no_axes,
                        .options = request->options};
    return tsum_make_job(&sum, room);
}

/* An integer result has no way to show a fraction, a NaN or an infinity. */
static bool is_whole(const char *at, truesum_type type) {
    if (type == TRUESUM_F64) {
        tsum_term term = tsum_float_term(tsum_load_bits(at, sizeof(double)), tsum_format_of(type));
        return !term.special &&
               (!term.magnitude || __builtin_ctzll((uint64_t)term.magnitude) >= -term.exponent);
    }
    const int64_t *words = ((const truesum_acc *)at)->words;
    int64_t carry = 0;
    for (int i = 0; tsum_digit_exponent(i) < 0; i++) {
        uint32_t digit = (uint32_t)tsum_carry_step(words[i], &carry);
        if (digit && __builtin_ctz(digit) < -tsum_digit_exponent(i)) return false;
    }
    return !tsum_read_tally(words).specials;
}

static truesum_status check_start_values(const tsum_request *request, bool wraps) {
    const truesum_view *start = request->start;
    if (!wraps && start->type != TRUESUM_ACC) return TRUESUM_OK;
    tsum_watch watch = {.options = &request->options};
    for (int64_t i = 0, count = tsum_view_count(start); i < count; i++) {
        const char *at = start->data;
        int64_t rest = i;
        for (int a = start->ndim - 1; a >= 0; rest /= start->shape[a--])
            at += rest % start->shape[a] * tsum_view_stride(start, a);
        if (start->type == TRUESUM_ACC) TSUM_TRY(tsum_acc_check((const truesum_acc *)at));
        if (wraps && !is_whole(at, start->type))
            return tsum_fail(TRUESUM_ERROR_VALUE,
                             "start must hold whole numbers when out is %s; ask for a float type",
                             tsum_type_name(request->out->type));
        TSUM_TRY(tsum_watch_poll(&watch, TSUM_STEP_BYTES));
    }
    return TRUESUM_OK;
}

static truesum_status check_start(const tsum_request *request, const tsum_layout *layout) {
    const truesum_view *start = request->start;
    const truesum_view *x = request->x;
    TSUM_TRY(tsum_check_input(request, start, "start"));
    bool is_complex = tsum_is_complex(x->type);
    if (is_complex ? start->type != TRUESUM_C128
                   : start->type != TRUESUM_F64 && start->type != TRUESUM_ACC)
        return tsum_fail(TRUESUM_ERROR_TYPE, "start must be %s when x is %s, not %s",
                         is_complex ? "complex128" : "float64 or accumulators",
                         tsum_type_name(x->type), tsum_type_name(start->type));
    if (start->flags)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "start must be plain: not byte-swapped, negated or conjugated");
    if (start->type == TRUESUM_ACC && !tsum_view_is_aligned(start, sizeof(int64_t)))
        return tsum_fail(TRUESUM_ERROR_VALUE, "accumulators must be aligned to 8 bytes");
    bool matches = start->ndim == (request->axes ? x->ndim : 1);
    for (int a = 0; matches && request->axes && a < x->ndim; a++)
        matches = layout->is_summed[a] || start->shape[a] == x->shape[a];
    if (!matches)
        return tsum_fail(TRUESUM_ERROR_VALUE,
                         "start has shape %s, but for x of shape %s it must %s",
                         tsum_format_shape(start->shape, start->ndim).text,
                         tsum_format_shape(x->shape, x->ndim).text,
                         request->axes ? "differ only along the axis" : "be a vector");
    bool wraps = tsum_is_integer(request->out->type);
    if (start->device == TRUESUM_CPU) return check_start_values(request, wraps);
    if (!wraps) return TRUESUM_OK;
    return tsum_fail(TRUESUM_ERROR_TYPE,
                     "a GPU cannot check that start holds whole numbers, as an out of %s needs; "
                     "add start to the result instead",
                     tsum_type_name(request->out->type));
}

/* Adds the other operands to x's and the mask's layout. */
static void lay_out(const tsum_request *request, const truesum_view *out, tsum_layout *layout,
                    tsum_scan_job *scan) {
    const truesum_view *start = request->start;
    int along = 0;
    for (int a = 0; a < layout->rank; a++) {
        int64_t *stride = layout->axes[a].stride;
        stride[TSUM_OUT] = tsum_view_stride(out, a);
        if (start && !layout->is_summed[a]) stride[TSUM_START] = tsum_view_stride(start, a);
        if (request->axes && layout->is_summed[a]) along = a;
    }
    scan->start = (tsum_scan_prelude){0};
    if (start)
        scan->start = (tsum_scan_prelude){NULL, tsum_part_type(start->type), start->shape[along],
                                          tsum_view_stride(start, along)};
    if (!tsum_is_complex(request->x->type) || tsum_goes_by_parts(request)) return;
    layout->is_summed[layout->rank] = false;
    layout->axes[layout->rank++] =
        (tsum_layout_axis){2,
                           {[TSUM_X] = layout->element_size,
                            [TSUM_OUT] = tsum_type_size(scan->job.finish.type),
                            [TSUM_START] = start ? sizeof(double) : 0}};
}

/* A sum's plan would sort and reverse these axes. */
static void plan_in_order(const tsum_layout *layout, tsum_plan *plan) {
    tsum_axis *last = plan->summed;
    *last = (tsum_axis){1, {[TSUM_X] = layout->element_size}};
    plan->terms = 1;
    for (int a = layout->rank - 1; a >= 0; a--) {
        const tsum_layout_axis *axis = &layout->axes[a];
        if (!layout->is_summed[a] || axis->size == 1) continue;
        bool continues = plan->terms != 1;
        for (int k = 0; k < TSUM_OPERANDS; k++)
            continues &=
                (uint64_t)last->stride[k] * (uint64_t)last->size == (uint64_t)axis->stride[k];
        if (continues) {
            last->size *= axis->size;
        } else {
            last += plan->terms != 1;
            last->size = axis->size;
            for (int k = 0; k < TSUM_OPERANDS; k++) last->stride[k] = axis->stride[k];
        }
        plan->terms *= axis->size;
    }
    plan->summed_rank = (int)(last - plan->summed) + 1;
}

truesum_status tsum_make_scan_job(const tsum_request *request, tsum_scan_job *scan) {
    tsum_job *job = &scan->job;
    TSUM_TRY(check_operands(request));
    truesum_view out = *request->out;
    int64_t out_strides[TRUESUM_MAX_DIMS];
    if (!request->axes) TSUM_TRY(fold_output(request->x, &out, out_strides));
    TSUM_TRY(check_as_sum(request, &out, job));
    TSUM_TRY(tsum_choose_formula(request, job));
    tsum_layout layout;
    TSUM_TRY(tsum_lay_out_inputs(request, &layout));
    if (request->start) TSUM_TRY(check_start(request, &layout));
    lay_out(request, &out, &layout, scan);
    layout.is_indexed = true;
    tsum_make_plan(&layout, &job->plan);
    plan_in_order(&layout, &job->plan);
    if (job->plan.outputs == 0 || job->plan.terms == 0) return TRUESUM_OK;

    const int64_t *origin = job->plan.origin;
    int part = request->is_imaginary;
    job->source.x += origin[TSUM_X];
    job->source.mask = tsum_view_at(request->options.mask, origin[TSUM_MASK]);
    job->out = (char *)out.data + origin[TSUM_OUT] + part * tsum_type_size(job->finish.type);
    scan->start.data =
        tsum_view_at(request->start, origin[TSUM_START] + part * (int)sizeof(double));
    return TRUESUM_OK;
}
