/* The C half of the Fortran module. It turns array descriptors into views, so that an array of any
 * rank and strides is read in place, and checks shapes by Fortran's rules, which have no
 * broadcasting.
 *
 * Each function gives a status and a message, as arguments: a pure Fortran function could not
 * write its output. Compile this with the ISO_Fortran_binding.h of the Fortran compiler in use.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#include <ISO_Fortran_binding.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <truesum.h>

/* The type `outcome` of truesum.f90. */
typedef struct {
    int status;
    int length;
    char message[512];
} outcome;

typedef struct {
    truesum_view view;
    int64_t shape[CFI_MAX_RANK];
    int64_t strides[CFI_MAX_RANK];
} array;

typedef struct {
    char text[CFI_MAX_RANK * sizeof ", 9223372036854775807"];
} shape_text;

/* Returns false, for the checks below to return in turn. */
static bool fail(outcome *result, truesum_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(result->message, sizeof result->message, format, arguments);
    va_end(arguments);
    result->status = status;
    result->length = (int)strlen(result->message);
    return false;
}

static void report(outcome *result, truesum_status status) {
    result->status = status;
    if (status != TRUESUM_OK) fail(result, status, "%s", truesum_last_error());
}

/* 0 for a type that truesum does not have. */
static truesum_type type_of(const CFI_cdesc_t *given) {
    switch (given->type) {
    case CFI_type_int8_t: return TRUESUM_I8;
    case CFI_type_int16_t: return TRUESUM_I16;
    case CFI_type_int32_t: return TRUESUM_I32;
    case CFI_type_int64_t: return TRUESUM_I64;
    case CFI_type_float: return TRUESUM_F32;
    case CFI_type_double: return TRUESUM_F64;
    case CFI_type_float_Complex: return TRUESUM_C64;
    case CFI_type_double_Complex: return TRUESUM_C128;
    case CFI_type_struct: return given->elem_len == sizeof(truesum_acc) ? TRUESUM_ACC : 0;
    default: return 0;
    }
}

/* The standard gives no code to a logical other than c_bool, so this rules out what else fits. */
static bool is_logical(const CFI_cdesc_t *given) {
    return !type_of(given) && given->elem_len <= sizeof(int64_t) &&
           given->type != CFI_type_struct && given->type != CFI_type_char;
}

static bool is_empty(const CFI_cdesc_t *given) {
    for (int a = 0; a < given->rank; a++)
        if (given->dim[a].extent == 0) return true;
    return false;
}

static bool read_layout(const CFI_cdesc_t *given, const char *name, array *found, outcome *result) {
    found->view = (truesum_view){.data = given->base_addr,
                                 .ndim = given->rank,
                                 .shape = found->shape,
                                 .strides = found->strides};
    if (given->version != CFI_VERSION)
        return fail(result, TRUESUM_ERROR_VALUE,
                    "truesum_bridge.c was compiled with another compiler's ISO_Fortran_binding.h");
    bool has_elements = true;
    for (int a = 0; a < given->rank; a++) {
        /* A last extent of -1 marks an assumed size. gfortran also gives x(i:j) the extent
         * j - i + 1 when that is negative, and nothing tells the two apart. */
        CFI_index_t extent = given->dim[a].extent;
        if (extent == -1 && a == given->rank - 1 && has_elements)
            return fail(result, TRUESUM_ERROR_VALUE,
                        "%s has an assumed size, or ends in the empty range i:i-2, which looks the "
                        "same; pass a section whose last range is i:max(j, i-1)",
                        name);
        has_elements &= extent > 0;
        found->shape[a] = extent > 0 ? extent : 0;
        found->strides[a] = given->dim[a].sm;
    }
    return true;
}

static bool read_numbers(const CFI_cdesc_t *given, const char *name, array *found,
                         outcome *result) {
    if (!read_layout(given, name, found, result)) return false;
    found->view.type = type_of(given);
    return found->view.type || fail(result, TRUESUM_ERROR_TYPE,
                                    "%s must be real or complex of kind real32 or real64, or an "
                                    "integer of up to 64 bits",
                                    name);
}

/* On a little-endian machine, the first byte of a logical of any kind says whether it is true. */
static bool read_mask(const CFI_cdesc_t *given, array *found, outcome *result) {
    if (!read_layout(given, "mask", found, result)) return false;
    found->view.type = TRUESUM_BOOL;
    return is_logical(given) ||
           fail(result, TRUESUM_ERROR_TYPE,
                "mask must be logical; to reduce along a dimension, give dim= to a subroutine such "
                "as truesum_sum_into");
}

static shape_text format_shape(const int64_t *shape, int rank) {
    shape_text shown = {""};
    size_t used = 0;
    for (int a = 0; a < rank; a++)
        used += snprintf(shown.text + used, sizeof shown.text - used, "%s%lld", a ? ", " : "",
                         (long long)shape[a]);
    return shown;
}

static bool has_shape(const array *given, const char *name, const int64_t *shape, int rank,
                      outcome *result) {
    if (given->view.ndim == rank && memcmp(given->shape, shape, rank * sizeof *shape) == 0)
        return true;
    return fail(result, TRUESUM_ERROR_VALUE, "%s has shape [%s], but must have shape [%s]", name,
                format_shape(given->shape, given->view.ndim).text, format_shape(shape, rank).text);
}

static bool conforms(const array *given, const char *name, const array *x, outcome *result) {
    return given->view.ndim == 0 || has_shape(given, name, x->shape, x->view.ndim, result);
}

static bool fits_the_result(const array *out, const char *name, const array *x, const int *dim,
                            outcome *result) {
    if (dim && (*dim < 1 || *dim > x->view.ndim))
        return fail(result, TRUESUM_ERROR_AXIS, "dim is %d, but x has rank %d", *dim, x->view.ndim);
    int64_t shape[CFI_MAX_RANK];
    int rank = 0;
    for (int a = 0; dim && a < x->view.ndim; a++)
        if (a != *dim - 1) shape[rank++] = x->shape[a];
    return has_shape(out, name, shape, rank, result);
}

/* An argument that is absent in Fortran is NULL here. Accumulators in out are added to. */
void tsum_fortran_reduce(truesum_op op, CFI_cdesc_t *given_out, const CFI_cdesc_t *given_x,
                         const CFI_cdesc_t *given_y, const int *dim, const CFI_cdesc_t *given_mask,
                         outcome *result) {
    /* gfortran passes an empty array constructor on as if it were absent. x is then empty too. */
    if (op == TRUESUM_DOT && !given_y && is_empty(given_x)) given_y = given_x;

    array out, x, y, mask;
    bool accumulates = type_of(given_out) == TRUESUM_ACC;
    const char *out_name = accumulates ? "acc" : "result";
    if (!read_numbers(given_x, "x", &x, result) ||
        !read_numbers(given_out, out_name, &out, result) ||
        !fits_the_result(&out, out_name, &x, dim, result))
        return;
    if (given_y && !(read_numbers(given_y, "y", &y, result) && conforms(&y, "y", &x, result)))
        return;
    if (given_mask &&
        !(read_mask(given_mask, &mask, result) && conforms(&mask, "mask", &x, result)))
        return;

    /* As DOT_PRODUCT does. */
    if (op == TRUESUM_DOT && (x.view.type == TRUESUM_C64 || x.view.type == TRUESUM_C128))
        x.view.flags = TRUESUM_CONJUGATED;
    truesum_options options = TRUESUM_OPTIONS_INIT;
    options.mask = given_mask ? &mask.view : NULL;
    options.flags = accumulates ? TRUESUM_ACCUMULATE : 0;
    int axis = dim ? *dim - 1 : 0;
    report(result, truesum_reduce(op, &x.view, given_y ? &y.view : NULL, dim ? &axis : NULL,
                                  dim ? 1 : 0, &out.view, &options));
}

void tsum_fortran_to_bytes(const truesum_acc *acc, int8_t *bytes, outcome *result) {
    report(result, truesum_acc_to_bytes(acc, bytes, TRUESUM_ACC_BYTES));
}

void tsum_fortran_from_bytes(truesum_acc *acc, const int8_t *bytes, size_t size, outcome *result) {
    report(result, truesum_acc_from_bytes(acc, bytes, size));
}
