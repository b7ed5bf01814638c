/* Running signal operations on the backend under test, and comparing them with reference. */
#include "signal_case.h"
#include "reference/element.h"
#include "signal_values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

epi_op_info op_info(epi_op op)
{
    epi_op_info info = EPI_OP_INFO();
    EXPECT(epi_op_describe(op, &info) == EPI_OK, "%s", epi_last_error());
    return info;
}

bool device_takes(epi_op op, epi_type type)
{
    const epi_type result = epi_op_result_type(op, type);
    return result != EPI_TYPE_DEFAULT && device_has_type(type) && device_has_type(result);
}

long double scalar_at(epi_type type, const void *array, int64_t index)
{
    const epi_type scalar = epi_type_scalar(type);
    return element_read(scalar, (const char *)array + index * epi_type_size(scalar));
}

void set_scalar(epi_type type, void *array, int64_t index, long double value)
{
    const epi_type scalar = epi_type_scalar(type);
    element_write(scalar, (char *)array + index * epi_type_size(scalar), value);
}

/* A matrix in guarded memory, or a constant. */
typedef struct operand {
    guarded memory;
    epi_view view;
    int64_t origin; /* elements from the memory's start to the first */
} operand;

typedef struct trial {
    op_case test;
    epi_op_info info;
    bool folds; /* a reduction or a scan */
    operand input[EPI_MAX_OPERANDS], out;
    char *expected; /* laid out as out's memory */
} trial;

static operand make_array(const op_case *test, epi_type type, int64_t n, int misalignment)
{
    const int64_t span = (n - 1) * llabs(test->stride) + 1, distance = span + test->gap;
    operand made = {.origin = test->stride < 0 ? span - 1 : 0};
    made.memory = guarded_create(test->context, test->memory,
                                 ((test->rows - 1) * distance + span) * epi_type_size(type),
                                 misalignment * epi_type_size(epi_type_scalar(type)));
    made.view = made.memory.view;
    made.view.type = type;
    made.view.offset += made.origin * epi_type_size(type);
    made.view.rank = 2;
    memcpy(made.view.shape, (int64_t[]){test->rows, n}, 2 * sizeof(int64_t));
    memcpy(made.view.stride, (int64_t[]){distance, test->stride}, 2 * sizeof(int64_t));
    return made;
}

static int64_t element_index(const operand *of, int64_t row, int64_t i)
{
    return of->origin + row * of->view.stride[0] + i * of->view.stride[1];
}

static long double part_in(const operand *of, const char *data, int64_t row, int64_t i, int part)
{
    if (of->view.is_constant) return of->view.constant[part];
    const int parts = parts_of(of->view.type);
    return part < parts ? scalar_at(of->view.type, data, element_index(of, row, i) * parts + part)
                        : 0;
}

static long double input_part(const trial *run, int index, int64_t row, int64_t i, int part)
{
    if (index >= run->info.input_count) return 0;
    const operand *input = &run->input[index];
    return part_in(input, input->view.is_constant ? NULL : guarded_before(&input->memory), row, i,
                   part);
}

static long double input_size(const trial *run, int index, int64_t row, int64_t i)
{
    return hypotl(input_part(run, index, row, i, 0), input_part(run, index, row, i, 1));
}

/* A row of a reduction is modest floats with one edge value, which would otherwise drown the rest,
 * and whose square is in range. Of integers, two rows are all extremes. Ties are frequent. */
static long double term_value(epi_type type, int64_t row, bool is_marked, random_source *source)
{
    const type_facts facts = facts_of(type);
    if (!epi_type_is_float(type))
        return row == 1 ? facts.least : row == 2 ? facts.greatest : any_value(type, source);
    const long double edge = edge_value(type, (int)(row % EDGE_COUNT));
    if (is_marked && (!isfinite(edge) || fabsl(edge) < 1e9)) return edge;
    return row % 2 ? roundl(4 * random_unit(source))
                   : random_unit(source) + 0.25L * (long double)(row % 3);
}

static void fill_input(trial *run, int index, random_source *source)
{
    const op_case *test = &run->test;
    operand *input = &run->input[index];
    const epi_type type = index == 1 && test->second_type ? test->second_type : test->type;
    const int parts = parts_of(type);
    if (test->constants >> index & 1) {
        double stored[2];
        input->view = *EPI_CONSTANT(0);
        for (int part = 0; part < parts; part++) {
            set_scalar(type, stored, 0,
                       epi_type_is_float(type) ? 3 * random_unit(source) : any_value(type, source));
            input->view.constant[part] = (double)scalar_at(type, stored, 0);
        }
        return;
    }
    *input = make_array(test, type, test->n, 2 * index + 1);
    for (int64_t row = 0; row < test->rows; row++) {
        const int64_t marked = random_between(source, 0, test->n - 1);
        for (int64_t i = 0; i < test->n; i++) {
            for (int part = 0; part < parts; part++) {
                /* The first elements pair each edge value with every other. */
                const int64_t position = row * test->n + i;
                const int64_t edge =
                    (index + part) % 2 ? position / EDGE_COUNT : position % EDGE_COUNT;
                long double value;
                if (run->folds)
                    value = term_value(type, row, i == marked && index + part == 0, source);
                else if (position < EDGE_COUNT * EDGE_COUNT && index < 2)
                    value = edge_value(type, (int)edge);
                else
                    value = any_value(type, source);
                set_scalar(type, input->memory.data, element_index(input, row, i) * parts + part,
                           value);
            }
        }
    }
    guarded_send(&input->memory);
}

static bool is_among(epi_op op, const epi_op *list, int count)
{
    for (int i = 0; i < count; i++)
        if (list[i] == op) return true;
    return false;
}

#define IS_AMONG(op, ...) is_among(op, (epi_op[]){__VA_ARGS__}, COUNT_OF(((epi_op[]){__VA_ARGS__})))

static bool is_exact(const trial *run)
{
    const epi_op op = run->test.op;
    if (!epi_type_is_float(run->out.view.type)) return true;
    if (IS_AMONG(op, EPI_OP_SQR, EPI_OP_MUL))
        return !epi_type_is_complex(run->test.type) || run->test.second_type;
    return IS_AMONG(op, EPI_OP_ADD, EPI_OP_SUB, EPI_OP_MIN, EPI_OP_MAX, EPI_OP_ABS, EPI_OP_NEG,
                    EPI_OP_FLIP, EPI_OP_FLIP_CONJ, EPI_OP_CONJ, EPI_OP_MUL_I, EPI_OP_REAL,
                    EPI_OP_IMAG, EPI_OP_COMPOSE, EPI_OP_FLOOR, EPI_OP_CEIL, EPI_OP_TRUNC,
                    EPI_OP_ROUND, EPI_OP_CONVERT, EPI_OP_THRESHOLD_BELOW, EPI_OP_THRESHOLD_ABOVE,
                    EPI_OP_CLAMP, EPI_OP_COPY, EPI_OP_REDUCE_MIN, EPI_OP_REDUCE_MAX);
}

/* What the terms that may cancel in result i add to its scale of error. NaN where the manual
 * leaves the result open: complex arithmetic on what is not finite, or a product that overflows. */
static long double cancelling_mass(const trial *run, int64_t row, int64_t i)
{
    const epi_op op = run->test.op;
    const bool is_complex = epi_type_is_complex(run->test.type) || op == EPI_OP_FROM_POLAR;
    const bool is_open =
        is_complex && !IS_AMONG(op, EPI_OP_SUM, EPI_OP_CUMSUM, EPI_OP_PHASE, EPI_OP_POWER);
    const int64_t end = run->info.kind == EPI_OP_KIND_REDUCTION ? run->test.n : i + 1;
    long double mass = 0;
    for (int64_t k = run->info.kind == EPI_OP_KIND_REDUCTION ? 0 : i; k < end; k++) {
        const long double a = input_size(run, 0, row, k), b = input_size(run, 1, row, k),
                          c = input_size(run, 2, row, k);
        if (op == EPI_OP_ADD_PRODUCT && isfinite(a * b) &&
            a * b > facts_of(run->out.view.type).greatest)
            return NAN;
        if (!isfinite(a + b + c)) {
            if (is_open) return NAN;
        } else if (IS_AMONG(op, EPI_OP_ADD_PRODUCT, EPI_OP_DOT, EPI_OP_DOT_CONJ)) {
            mass += a * b + c;
        } else if (IS_AMONG(op, EPI_OP_SUM, EPI_OP_CUMSUM, EPI_OP_MEAN, EPI_OP_STDDEV)) {
            mass += IS_AMONG(op, EPI_OP_MEAN, EPI_OP_STDDEV) ? a / (long double)end : a;
        } else if (op == EPI_OP_RAMP) {
            mass += a + b * (long double)k;
        } else if (op == EPI_OP_DIV && b == 0 && is_complex) {
            return NAN;
        }
    }
    return mass > facts_of(run->out.view.type).greatest ? NAN : mass;
}

/* Up to this size the device may take a result for zero: it may flush before it rounds. The 16-bit
 * types are computed in f32. */
static long double flushed_below(const trial *run)
{
    const epi_type type = epi_type_scalar(run->out.view.type);
    if (!epi_type_is_float(type) || keeps_subnormals(type)) return 0;
    return facts_of(type == EPI_F64 ? type : EPI_F32).least_normal;
}

static long double allowed_error(const trial *run, long double mass, long double magnitude)
{
    const type_facts facts = facts_of(run->out.view.type);
    if (is_exact(run)) return 0;
    if (epi_type_is_complex(run->out.view.type) && magnitude > facts.greatest && !run->folds)
        return NAN;
    const long double scale =
        fmaxl(fmaxl(mass, isfinite(magnitude) ? magnitude : 0), facts.least_normal);
    const long double ulp = ldexpl(1, ilogbl(scale) + 1 - facts.digits);
    return (4 + (run->folds ? log2l((long double)run->test.n) : 0)) * ulp + 2 * flushed_below(run);
}

static long double part_error(const trial *run, long double actual, long double expected)
{
    if (isnan(actual) || isnan(expected)) return isnan(actual) && isnan(expected) ? 0 : INFINITY;
    if (actual == 0 && expected != 0 && fabsl(expected) <= flushed_below(run)) return 0;
    if (actual != expected) return fabsl(actual - expected);
    const bool sign_counts = !run->folds && run->test.op != EPI_OP_RAMP &&
                             run->test.op != EPI_OP_ADD_PRODUCT &&
                             (is_exact(run) || !epi_type_is_complex(run->out.view.type));
    return sign_counts && !signbit(actual) != !signbit(expected) ? INFINITY : 0;
}

static void compare_row(const trial *run, int64_t row)
{
    const operand *out = &run->out;
    long double mass = 0;
    for (int64_t i = 0; i < out->view.shape[1]; i++) {
        if (!is_exact(run))
            mass = cancelling_mass(run, row, i) + (run->info.kind == EPI_OP_KIND_SCAN ? mass : 0);
        long double actual[2], expected[2];
        for (int part = 0; part < 2; part++) {
            actual[part] = part_in(out, out->memory.data, row, i, part);
            expected[part] = part_in(out, run->expected, row, i, part);
        }
        const long double error = hypotl(part_error(run, actual[0], expected[0]),
                                         part_error(run, actual[1], expected[1]));
        if (error == 0 || isnan(mass)) continue;
        const long double allowed = allowed_error(run, mass, hypotl(expected[0], expected[1]));
        EXPECT(!(error > allowed),
               "%s of %s to %s, scale %d, rounding %d, seed %" PRIu64 ", at [%" PRId64 ", %" PRId64
               " of %" PRId64 "]: (%.19Lg, %.19Lg), (%.19Lg, %.19Lg), "
               "(%.19Lg, %.19Lg) gives (%.19Lg, %.19Lg) and not (%.19Lg, %.19Lg); %.3Lg is allowed",
               run->info.name, epi_type_name(run->test.type), epi_type_name(out->view.type),
               run->test.scale, run->test.rounding, run->test.seed, row, i, run->test.n,
               input_part(run, 0, row, i, 0), input_part(run, 0, row, i, 1),
               input_part(run, 1, row, i, 0), input_part(run, 1, row, i, 1),
               input_part(run, 2, row, i, 0), input_part(run, 2, row, i, 1), actual[0], actual[1],
               expected[0], expected[1], allowed);
    }
}

static void expect_gaps_untouched(trial *run)
{
    const operand *out = &run->out;
    const int size = epi_type_size(out->view.type);
    for (int64_t row = 0; row < run->test.rows; row++) {
        for (int64_t i = 0; i < out->view.shape[1]; i++) {
            const int64_t at = element_index(out, row, i) * size;
            memcpy(run->expected + at, out->memory.data + at, (size_t)size);
        }
    }
    EXPECT(memcmp(run->expected, out->memory.data, (size_t)out->memory.bytes) == 0,
           "%s of %s wrote between the elements of out", run->info.name,
           epi_type_name(run->test.type));
}

static epi_view on_host(const operand *of, const char *data)
{
    epi_view view = of->view;
    if (view.is_constant) return view;
    view.buffer = NULL;
    view.host = data;
    view.offset = of->origin * epi_type_size(view.type);
    return view;
}

static void run_both(trial *run)
{
    const op_case *test = &run->test;
    const epi_op_options *options =
        EPI_OP_OPTIONS(.scale = test->scale, .rounding = test->rounding);
    const int count = run->info.input_count;
    epi_view copies[EPI_MAX_OPERANDS];
    const epi_view *ours[EPI_MAX_OPERANDS], *theirs[EPI_MAX_OPERANDS];
    for (int i = 0; i < count; i++) {
        copies[i] = on_host(&run->input[i], run->input[i].memory.data);
        theirs[i] = &copies[i];
        ours[i] = &run->input[i].view;
    }
    EXPECT(run->out.memory.data, "the case has no output");
    run->expected = test_alloc(run->out.memory.bytes);
    memcpy(run->expected, run->out.memory.data, (size_t)run->out.memory.bytes);
    const epi_view expected = on_host(&run->out, run->expected);
    EXPECT(epi_apply(epi_context_queue(reference_context()), test->op, theirs, count, &expected,
                     options) == EPI_OK &&
               epi_apply(epi_context_queue(test->context), test->op, ours, count, &run->out.view,
                         options) == EPI_OK,
           "%s of %s, seed %" PRIu64 ": %s", run->info.name, epi_type_name(test->type), test->seed,
           epi_last_error());
}

void check_op(const op_case *given)
{
    trial run = {.test = *given, .info = op_info(given->op)};
    op_case *test = &run.test;
    if (!test->rows) test->rows = 1;
    if (!test->stride) test->stride = 1;
    if (!test->context) test->context = test_context();
    if (!test->out_type) test->out_type = epi_op_result_type(test->op, test->type);
    const bool reduces = run.info.kind == EPI_OP_KIND_REDUCTION;
    run.folds = reduces || run.info.kind == EPI_OP_KIND_SCAN;

    random_source source = {test->seed};
    for (int i = 0; i < run.info.input_count; i++) fill_input(&run, i, &source);
    if (test->in_place) {
        run.out = run.input[0];
        run.out.view.type = test->out_type;
    } else {
        run.out = make_array(test, test->out_type, reduces ? 1 : test->n, 7);
        guarded_send(&run.out.memory);
    }
    run_both(&run);

    guarded_fetch(&run.out.memory);
    for (int64_t row = 0; row < test->rows; row++) compare_row(&run, row);
    expect_gaps_untouched(&run);
    for (int i = test->in_place; i < run.info.input_count; i++) {
        if (run.input[i].view.is_constant) continue;
        guarded_expect_untouched(&run.input[i].memory);
        guarded_destroy(&run.input[i].memory);
    }
    guarded_destroy(&run.out.memory);
    free(run.expected);
}
