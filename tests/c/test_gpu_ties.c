/* Sums, means, norms and dot products that lie on a tie, or a hair to either side, through every
 * walk. Only these show whether each end of an interval is rounded the right way. */
#include "gpu.h"
#include "random.h"

static tsum_context *context;

typedef struct {
    truesum_type type;   /* of the result, and the precision of the terms */
    truesum_type stored; /* the same, or float64 */
    truesum_op op;
    int scale; /* a sum has 3 * 2^scale terms */
    int64_t outputs;
    int axis;
    char *data[2];
} matrix;

static int64_t terms_of(const matrix *m) { return (int64_t)3 << m->scale; }

static char *element(const matrix *m, int operand, int64_t output, int64_t term) {
    int64_t index = m->axis ? output * terms_of(m) + term : term * m->outputs + output;
    return m->data[operand] + index * TYPES[m->stored].size;
}

static uint64_t scaled(truesum_type type, bool negative, int exponent, uint64_t fraction) {
    return float_bits(type, negative, (int)tsum_max(top_field(type) / 2 + exponent, 0), fraction);
}

/* Six pairs of factors, of which the last is the hair. */
static void choose_terms(const matrix *m, uint64_t x[6], uint64_t y[6]) {
    truesum_type type = m->type;
    int precision = TYPES[type].fraction_bits + 1;
    int range = top_field(type) / 2 - 2;
    bool negative = one_in(2);
    int hair = -precision - 1 - random_below(one_in(3) ? range - precision : 64);
    int scale = m->op == TRUESUM_MEAN ? m->scale : 0;
    for (int i = 0; i < 6; i++) x[i] = 0, y[i] = scaled(type, false, 0, 0);
    if (m->op == TRUESUM_NORM) {
        /* (1 + kh)^2 = 1 + k * 2h + (kh)^2, where h is half a unit. The tie goes down for k = 1,
         * and up for k = 3. The last term may be one float less. */
        bool goes_up = one_in(2);
        uint64_t root_of_step = scaled(type, false, -precision / 2, 0);
        x[0] = y[0];
        x[1] = root_of_step;
        x[2] = goes_up || precision % 2 == 0 ? root_of_step : 0;
        x[4] = goes_up ? scaled(type, false, -precision / 2 + (precision % 2 == 0), 0) : 0;
        x[3] = scaled(type, false, goes_up - precision, (uint64_t)goes_up << (precision - 2)) -
               one_in(2);
        hair = -precision / 2 - 8 - random_below(range - precision);
    } else {
        x[0] = scaled(type, negative, scale, random_bits());
        x[1] = scaled(type, negative, scale - precision, 0);
    }
    if (m->op == TRUESUM_MEAN) {
        x[2] = x[3] = x[0];
        x[4] = scaled(type, negative, scale - precision + 1, 0);
    }
    if (!one_in(5)) x[5] = scaled(type, one_in(2), hair + scale, one_in(2) ? 0 : random_bits());
    if (m->op == TRUESUM_DOT && one_in(2)) y[5] = scaled(type, false, hair, random_bits());
}

static oracle place_terms(const matrix *m, int64_t output) {
    uint64_t factors[2][6];
    oracle total = {.count = 0};
    choose_terms(m, factors[0], factors[1]);
    int64_t spacing = one_in(2) ? 1 : terms_of(m) / 6;
    int turn = random_below(6);
    for (int i = 0; i < 6; i++) {
        for (int operand = 0; operand < 2; operand++) {
            double wide = number_from_bits(factors[operand][i], m->type).value;
            memcpy(element(m, operand, output, (i + turn) % 6 * spacing),
                   m->stored == m->type ? (void *)&factors[operand][i] : (void *)&wide,
                   (size_t)TYPES[m->stored].size);
        }
        oracle_add_product(&total, number_from_bits(factors[0][i], m->type),
                           number_from_bits(factors[m->op != TRUESUM_NORM][i], m->type));
    }
    total.count = terms_of(m);
    return total;
}

static void check_ties(matrix m) {
    size_t size = (size_t)TYPES[m.type].size;
    size_t bytes = (size_t)(m.outputs * terms_of(&m) * TYPES[m.stored].size);
    const int64_t shape[] = {m.axis ? m.outputs : terms_of(&m), m.axis ? terms_of(&m) : m.outputs};
    oracle *totals = malloc(sizeof *totals * (size_t)m.outputs);
    char *got = malloc((size_t)m.outputs * size);
    m.data[0] = calloc(2, bytes);
    m.data[1] = m.data[0] + bytes;
    for (int64_t o = 0; o < m.outputs; o++) totals[o] = place_terms(&m, o);

    char *memory = device_copy(m.data[0], 2 * bytes);
    truesum_view x = device_view(memory, m.stored, 2, shape);
    truesum_view y = device_view(memory + bytes, m.stored, 2, shape);
    truesum_view out = device_view(device_alloc((size_t)m.outputs * size), m.type, 1, &m.outputs);
    for (int card = 0; card < CARDS; card++) {
        pose_as_card(context, card);
        CHECK_OK(TSUM_CU(cuMemsetD8Async, (void *)out.data, 0, (size_t)m.outputs * size, NULL));
        CHECK_OK(truesum_reduce(m.op, &x, m.op == TRUESUM_DOT ? &y : NULL, &m.axis, 1, &out, NULL));
        download(got, out.data, (size_t)m.outputs * size, NULL);
        for (int64_t o = 0; o < m.outputs; o++)
            CHECK(oracle_accepts(&totals[o], m.op, got + (size_t)o * size, m.type));
    }
    device_free(memory);
    device_free((void *)out.data);
    free(m.data[0]);
    free(got);
    free(totals);
}

int main(void) {
    static const truesum_op ops[] = {TRUESUM_SUM, TRUESUM_MEAN, TRUESUM_NORM, TRUESUM_DOT};
    static const int shapes[][2] = {{1, 5000}, {5, 2000}, {5, 200}, {11, 200}, {15, 24}};
    static const truesum_type types[][2] = {{TRUESUM_BF16, TRUESUM_BF16},
                                            {TRUESUM_F32, TRUESUM_F32},
                                            {TRUESUM_F32, TRUESUM_F64},
                                            {TRUESUM_F64, TRUESUM_F64}};
    context = require_gpu();
    for (int t = 0; t < COUNT_OF(types); t++)
        for (int op = 0; op < COUNT_OF(ops); op++)
            for (int s = 0; s < 2 * COUNT_OF(shapes); s++)
                check_ties((matrix){types[t][0],
                                    types[t][1],
                                    ops[op],
                                    shapes[s / 2][0],
                                    shapes[s / 2][1],
                                    s % 2,
                                    {0}});
    return 0;
}
