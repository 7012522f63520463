#include "core/formula.h"

#include "core/error.h"
#include "core/view.h"

static bool has_flag(const truesum_view *view, uint32_t flag) {
    return view && (view->flags & flag);
}

static bool skips_nan(const tsum_request *request) {
    return (request->options.flags & TRUESUM_SKIP_NAN) != 0;
}

static bool has_complex_input(const tsum_request *request) {
    return tsum_part_step(request->x) || tsum_part_step(request->y);
}

static bool has_complex_result(const tsum_request *request) {
    return has_complex_input(request) && tsum_describe_operation(request->op)->term != TSUM_SQUARE;
}

static bool is_summed_already(const tsum_request *request) {
    return request->x->type == TRUESUM_ACC || request->counts;
}

bool tsum_goes_by_parts(const tsum_request *request) {
    return has_complex_result(request) &&
           (tsum_view_is_conjugated(request->x) || tsum_view_is_conjugated(request->y) ||
            skips_nan(request) || (tsum_part_step(request->x) && tsum_part_step(request->y)));
}

static truesum_status check_totals(const tsum_request *request, const tsum_operation *operation) {
    const truesum_view *y = request->y;
    if (!operation->takes_accumulators)
        return tsum_fail(TRUESUM_ERROR_TYPE, "accumulators cannot give %s", operation->name);
    if ((operation->ratio != TSUM_ONE_TOTAL) != (y != NULL) || (y && y->type != request->x->type))
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s of accumulators takes %s as y", operation->name,
                         operation->ratio ? "a second set of them" : "nothing");
    if (request->options.mask || request->offsets || request->keys || request->x->flags ||
        (y && y->flags) || skips_nan(request))
        return tsum_fail(TRUESUM_ERROR_TYPE,
                         "accumulators take no mask, segments, keys, view flags or NaN skipping");
    if (!tsum_view_is_aligned(request->x, sizeof(int64_t)) ||
        (y && !tsum_view_is_aligned(y, sizeof(int64_t))))
        return tsum_fail(TRUESUM_ERROR_VALUE, "accumulators must be aligned to 8 bytes");
    return TRUESUM_OK;
}

static truesum_status check_elements(const tsum_request *request, const tsum_operation *operation) {
    const truesum_view *y = request->y;
    const truesum_view *mask = request->options.mask;
    if ((operation->term == TSUM_PRODUCT) != (y != NULL))
        return tsum_fail(TRUESUM_ERROR_VALUE, "%s %s y", operation->name, y ? "takes no" : "needs");
    if (y && y->type == TRUESUM_ACC)
        return tsum_fail(TRUESUM_ERROR_TYPE, "y holds accumulators, so x must too");
    if (mask && mask->type != TRUESUM_BOOL)
        return tsum_fail(TRUESUM_ERROR_TYPE, "where must be bool, not %s",
                         tsum_type_name(mask->type));
    if (has_complex_input(request) && !operation->takes_complex)
        return tsum_fail(TRUESUM_ERROR_TYPE, "%s takes real numbers, not %s", operation->name,
                         tsum_type_name(request->x->type));
    if (operation->ratio && tsum_part_step(y))
        return tsum_fail(TRUESUM_ERROR_TYPE, "weights must be real, not %s",
                         tsum_type_name(y->type));
    if (operation->term == TSUM_SQUARE && has_complex_input(request) && skips_nan(request))
        return tsum_fail(TRUESUM_ERROR_TYPE, "%s of %s cannot skip NaNs; pass a mask",
                         operation->name, tsum_type_name(request->x->type));
    return TRUESUM_OK;
}

/* Only the walks over axes have a formula. */
static truesum_status check_reach(const tsum_request *request, const tsum_operation *operation) {
    const truesum_view *x = request->x;
    const truesum_view *y = request->y;
    const char *limit = "takes no segments or keys";
    if (x->device != TRUESUM_CPU && (request->expansion || request->counts))
        return tsum_fail(TRUESUM_ERROR_TYPE, "totals are kept as doubles on the CPU only");
    if (!request->offsets && !request->keys) return TRUESUM_OK;
    if (operation->ratio || operation->is_absolute)
        return tsum_fail(TRUESUM_ERROR_TYPE, "%s %s", operation->name, limit);
    if (y && y->type != x->type)
        return tsum_fail(TRUESUM_ERROR_TYPE,
                         "x is %s but y is %s, and a product of two types %s; convert one of them",
                         tsum_type_name(x->type), tsum_type_name(y->type), limit);
    if (tsum_is_complex(x->type) && (operation->term != TSUM_VALUE || skips_nan(request)))
        return tsum_fail(TRUESUM_ERROR_TYPE, "%s of %s%s %s", operation->name,
                         tsum_type_name(x->type), skips_nan(request) ? " that skips NaNs" : "",
                         limit);
    return TRUESUM_OK;
}

static void choose_source(const tsum_request *request, const tsum_operation *operation,
                          tsum_job *job) {
    const truesum_view *x = request->x;
    const truesum_view *y = request->y;
    const truesum_view *mask = request->options.mask;
    truesum_type type = tsum_part_type(x->type);
    truesum_type y_type = y ? tsum_part_type(y->type) : type;
    bool is_summed = is_summed_already(request);
    job->source = (tsum_source){
        .x = x->data,
        .y = tsum_view_at(y, 0),
        .mask = tsum_view_at(mask, 0),
        .kind = y           ? TSUM_PRODUCT
                : is_summed ? TSUM_VALUE
                            : operation->term,
        .type = type,
        .skip_nan = skips_nan(request) && (tsum_is_float(type) || tsum_is_float(y_type)),
        .mask_inverted = has_flag(mask, TRUESUM_NEGATED),
        .x_swapped = has_flag(x, TRUESUM_BYTE_SWAPPED),
        .y_swapped = has_flag(y, TRUESUM_BYTE_SWAPPED),
    };
    job->formula = (tsum_formula){.y_type = y_type,
                                  .sign = operation->is_absolute ? TSUM_ABSOLUTE : TSUM_AS_IS,
                                  .ratio = operation->ratio,
                                  .is_summed = is_summed,
                                  .correction = request->options.correction,
                                  .counts = tsum_view_at(request->counts, 0)};
}

static truesum_status choose_finish(const tsum_request *request, const tsum_operation *operation,
                                    tsum_finish *finish) {
    const truesum_view *y = request->y;
    truesum_type from = request->x->type;
    truesum_type to = request->out->type;
    bool accumulate = (request->options.flags & TRUESUM_ACCUMULATE) != 0;
    bool has_sign = operation->term != TSUM_SQUARE && operation->ratio != TSUM_VARIANCE &&
                    !operation->is_absolute;
    /* The sign of the weights cancels. */
    bool y_negates = has_flag(y, TRUESUM_NEGATED) && !operation->ratio;
    *finish = (tsum_finish){operation->finish, tsum_part_type(to),
                            has_sign && has_flag(request->x, TRUESUM_NEGATED) != y_negates};

    if (accumulate && to != TRUESUM_ACC)
        return tsum_fail(TRUESUM_ERROR_TYPE, "only an accumulator can be added to, and out is %s",
                         tsum_type_name(to));
    if (to == TRUESUM_ACC || request->expansion)
        finish->kind = accumulate ? TSUM_ADD_TO_ACC : TSUM_STORE_ACC;
    if (request->expansion) return TRUESUM_OK;
    if (has_complex_result(request) != tsum_is_complex(to))
        return tsum_fail(TRUESUM_ERROR_TYPE, "%s of %s is %s, so it cannot give %s",
                         operation->name, tsum_type_name(tsum_part_step(y) ? y->type : from),
                         tsum_is_complex(to) ? "real" : "complex", tsum_type_name(to));
    if (to == TRUESUM_ACC && operation->ratio)
        return tsum_fail(TRUESUM_ERROR_TYPE,
                         "%s has two totals, so one accumulator cannot hold it; sum each apart, "
                         "and finish with truesum_acc_round_pair",
                         operation->name);
    if (!tsum_is_integer(to)) return TRUESUM_OK;
    if (y && !tsum_is_integer(y->type)) from = y->type;
    if (to == TRUESUM_BOOL || !tsum_is_integer(from) || finish->kind != TSUM_ROUND ||
        operation->ratio || operation->is_absolute)
        return tsum_fail(TRUESUM_ERROR_TYPE,
                         "%s cannot give %s here: only a sum or dot product of integers is an "
                         "integer; ask for a float type",
                         tsum_type_name(from), tsum_type_name(to));
    finish->kind = TSUM_WRAP;
    return TRUESUM_OK;
}

/* (a + bi)(c + di) is ac - bd + (ad + bc)i. With one complex operand, a part needs only its own. */
static void choose_part(const tsum_request *request, tsum_job *job) {
    const int steps[] = {tsum_part_step(request->x), tsum_part_step(request->y)};
    const char **data[] = {&job->source.x, &job->source.y};
    const bool is_product = steps[TSUM_X] && steps[TSUM_Y];
    const int moving = steps[TSUM_Y] ? TSUM_Y : TSUM_X;
    for (int k = 0; k < 2 && (is_product || job->source.skip_nan); k++)
        job->formula.other_part[k] = request->is_imaginary && k == moving ? -steps[k] : steps[k];
    if (is_product) {
        bool signs_differ =
            tsum_view_is_conjugated(request->x) != tsum_view_is_conjugated(request->y);
        job->formula.cross = request->is_imaginary != signs_differ ? 1 : -1;
    }
    if (!request->is_imaginary) return;
    if (*data[moving]) *data[moving] += steps[moving];
    job->finish.negate ^= tsum_view_is_conjugated(moving == TSUM_X ? request->x : request->y);
}

truesum_status tsum_choose_formula(const tsum_request *request, tsum_job *job) {
    const tsum_operation *operation = tsum_describe_operation(request->op);
    if (!operation) return tsum_fail(TRUESUM_ERROR_VALUE, "unknown operation %d", (int)request->op);
    TSUM_TRY((is_summed_already(request) ? check_totals : check_elements)(request, operation));
    TSUM_TRY(check_reach(request, operation));
    TSUM_TRY(tsum_check_correction(operation, request->options.correction));
    choose_source(request, operation, job);
    TSUM_TRY(choose_finish(request, operation, &job->finish));
    if (tsum_goes_by_parts(request)) choose_part(request, job);
    job->expansion = request->expansion ? *request->expansion : (tsum_expansion){0};
    return TRUESUM_OK;
}
