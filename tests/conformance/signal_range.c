/* No partial result of a reduction, a running sum or a complex product overflows, underflows or
 * drifts where the result fits, and no row affects another. The oracle is long double. */
#include "signal_case.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef long double complex number;

static bool is_double(epi_type type)
{
    return epi_type_scalar(type) == EPI_F64;
}

static long double largest(epi_type type)
{
    return is_double(type) ? DBL_MAX : FLT_MAX;
}

static long double roundoff(epi_type type)
{
    return is_double(type) ? 0x1p-53L : 0x1p-24L;
}

/* The smallest magnitude that the device tells from zero. */
static long double least(epi_type type)
{
    if (keeps_subnormals(type)) return is_double(type) ? DBL_TRUE_MIN : FLT_TRUE_MIN;
    return is_double(type) ? DBL_MIN : FLT_MIN;
}

static number number_at(epi_type type, const void *array, int64_t i)
{
    if (!epi_type_is_complex(type)) return scalar_at(type, array, i);
    return __builtin_complex(scalar_at(type, array, 2 * i), scalar_at(type, array, 2 * i + 1));
}

/* ---- Known answers ---- */

/* Complex values are given part by part. */
static const struct {
    epi_op op;
    epi_type type;
    int count;
    double a[4], b[4], expected[2];
} answers[] = {
    {EPI_OP_NORM_L2, EPI_F64, 2, {3e200, 4e200}, .expected = {5e200}},
    {EPI_OP_NORM_L2, EPI_F64, 2, {3e-200, 4e-200}, .expected = {5e-200}},
    {EPI_OP_NORM_L2, EPI_F32, 2, {3e-25, 4e-25}, .expected = {5e-25}},
    {EPI_OP_NORM_L2, EPI_CF32, 2, {1e30, 2e30, 2e30, 4e30}, .expected = {5e30}},
    {EPI_OP_NORM_DIFF_L2, EPI_F32, 2, {5e25, 0}, {2e25, 4e25}, {5e25}},
    {EPI_OP_NORM_L1, EPI_CF32, 2, {3e30, 4e30, 0, 1e30}, .expected = {6e30}},
    {EPI_OP_STDDEV, EPI_F32, 3, {1e20, 2e20, 3e20}, .expected = {1e20}},
    {EPI_OP_STDDEV, EPI_F32, 3, {-3e38, 0, 3e38}, .expected = {3e38}},
    {EPI_OP_STDDEV, EPI_F32, 3, {1e-30, 2e-30, 3e-30}, .expected = {1e-30}},
    {EPI_OP_STDDEV, EPI_F32, 3, {16777213, 16777214, 16777215}, .expected = {1}},
    {EPI_OP_STDDEV, EPI_F64, 3, {-1.5e308, 0, 1.5e308}, .expected = {1.5e308}},
    {EPI_OP_STDDEV, EPI_F64, 2, {9e15, 9e15 + 1}, .expected = {M_SQRT1_2}},
    {EPI_OP_MEAN, EPI_F32, 4, {3e38, 3e38, 3e38, 3e38}, .expected = {3e38}},
    {EPI_OP_MEAN, EPI_CF64, 2, {1e308, -1.5e308, 1e308, -1.5e308}, .expected = {1e308, -1.5e308}},
    {EPI_OP_SUM, EPI_F32, 4, {3e38, 3e38, -3e38, -1e38}, .expected = {2e38}},
    {EPI_OP_SUM, EPI_F32, 4, {3e38, -3e38, 3e38, -1e38}, .expected = {2e38}},
    {EPI_OP_SUM, EPI_F64, 4, {1.5e308, 1.5e308, -1.5e308, -5e307}, .expected = {1e308}},
    {EPI_OP_DOT, EPI_F32, 2, {0x1p64, 0x1p64}, {0x1p64, -0x1p63}, {0x1p127}},
    {EPI_OP_DOT, EPI_F64, 2, {0x1p512, 0x1p512}, {0x1p512, -0x1p511}, {0x1p1023}},
    {EPI_OP_DOT_CONJ, EPI_CF32, 2, {0x1p64, 0, 0, 0x1p64}, {0x1p64, 0, 0, -0x1p63}, {0x1p127}},
};

TEST_EACH(a_result_that_fits_is_given, COUNT_OF(answers))
{
    const epi_op op = answers[_i].op;
    const epi_type type = answers[_i].type, result_type = epi_op_result_type(op, type);
    need_type(type);
    double a[4], b[4], result[2];
    for (int i = 0; i < answers[_i].count * parts_of(type); i++) {
        set_scalar(type, a, i, answers[_i].a[i]);
        set_scalar(type, b, i, answers[_i].b[i]);
    }
    const epi_view *in[] = {EPI_ARRAY(type, a, answers[_i].count),
                            EPI_ARRAY(type, b, answers[_i].count)};
    EXPECT_OK(epi_apply(test_queue(), op, in, op_info(op).input_count,
                        EPI_ARRAY(result_type, result, 1), NULL));
    const number expected = answers[_i].expected[0] + I * answers[_i].expected[1];
    EXPECT(cabsl(number_at(result_type, result, 0) - expected) <=
               8 * roundoff(type) * cabsl(expected),
           "%s gives %Lg and not %Lg", op_info(op).name, scalar_at(result_type, result, 0),
           creall(expected));
}

TEST_EACH(a_running_sum_comes_back_from_overflow, 2)
{
    const epi_type type = _i ? EPI_F64 : EPI_F32;
    need_type(type);
    const long double large = _i ? 0x1p1023L : 0x1p127L;
    const long double terms[] = {1, 1, -1, -0.5}, sums[] = {1, INFINITY, 1, 0.5};
    double x[4];
    for (int i = 0; i < 4; i++) set_scalar(type, x, i, terms[i] * large);
    EXPECT_OK(epi_cumsum(test_queue(), EPI_ARRAY(type, x, 4), EPI_ARRAY(type, x, 4), NULL));
    for (int i = 0; i < 4; i++) ck_assert_ldouble_eq(scalar_at(type, x, i), sums[i] * large);
}

/* ---- Reductions at random ---- */

typedef enum data_kind {
    ANY_SCALE,    /* of either sign, about one magnitude from the type's whole range */
    LARGE_OFFSET, /* close together, far from zero */
    MIXED_SCALES, /* each of its own magnitude */
    NEAR_LARGEST, /* sums overflow, and then cancel */
    DATA_KINDS
} data_kind;

/* Rows of `n` terms. Term k of row r is at r * row_stride + k * stride. */
typedef struct table {
    epi_type type;
    int64_t rows, n, row_stride, stride;
    void *a, *b;
} table;

static int random_exponent(random_source *source, epi_type type)
{
    return (int)random_between(source, ilogbl(least(type)) + 8, ilogbl(largest(type)) - 1);
}

/* Second operands are such that the products are anywhere in the range too. */
static void fill_row(const table *t, int64_t row, data_kind kind, random_source *source)
{
    const int most = ilogbl(largest(t->type)), parts = parts_of(t->type);
    const int exponent = kind == NEAR_LARGEST ? most : random_exponent(source, t->type);
    const int product = kind == NEAR_LARGEST ? most + 1 : random_exponent(source, t->type);
    const int second = (int)fmin(most - 1, fmax(2 - most, product - exponent));
    const long double spread = ldexpl(roundoff(t->type), (int)random_between(source, 1, 12));
    for (int64_t i = 0; i < t->n * parts; i++) {
        const int64_t at = (row * t->row_stride + i / parts * t->stride) * parts + i % parts;
        long double a = ldexpl(random_unit(source), exponent);
        const long double b = ldexpl(kind == NEAR_LARGEST ? 1 : random_unit(source), second);
        if (kind == LARGE_OFFSET) a = ldexpl(1.5, exponent) + a * spread;
        if (kind == MIXED_SCALES) a = ldexpl(a, -(int)random_between(source, 0, most));
        if (kind == NEAR_LARGEST)
            a = ldexpl(i / parts < t->n / 2 ? 1 : -1, most) + a / (long double)t->n;
        set_scalar(t->type, t->a, at, fabsl(a) < least(t->type) ? 0 : a);
        set_scalar(t->type, t->b, at, fabsl(b) < least(t->type) ? 0 : b);
    }
}

/* *size is what the error is in proportion to: the result, or the terms' magnitudes if they can
 * cancel. A deviation is held to itself, whatever the offset. */
static number by_definition(epi_op op, const table *t, int64_t row, long double *size)
{
    const long double n = (long double)t->n;
    const number origin = op == EPI_OP_STDDEV ? number_at(t->type, t->a, row * t->row_stride) : 0;
    number sum = 0, lost = 0;
    long double squares = 0;
    *size = 0;
    for (int pass = 0; pass < (op == EPI_OP_STDDEV ? 2 : 1); pass++) {
        const number mean = sum / n;
        sum = lost = squares = *size = 0;
        for (int64_t k = 0; k < t->n; k++) {
            const int64_t at = row * t->row_stride + k * t->stride;
            number x = number_at(t->type, t->a, at) - origin - mean;
            if (op == EPI_OP_DOT) x *= number_at(t->type, t->b, at);
            if (op == EPI_OP_DOT_CONJ) x *= conjl(number_at(t->type, t->b, at));
            const number next = sum + (x - lost);
            lost = (next - sum) - (x - lost);
            sum = next;
            squares += creall(x) * creall(x) + cimagl(x) * cimagl(x);
            *size += fabsl(creall(x)) + fabsl(cimagl(x));
        }
    }
    if (op == EPI_OP_NORM_L2) return *size = sqrtl(squares);
    if (op == EPI_OP_STDDEV) return *size = sqrtl(squares / (n - 1));
    if (op == EPI_OP_MEAN) *size /= n;
    return op == EPI_OP_MEAN ? sum / n : sum;
}

static void reduce_rows(epi_op op, const table *t, void *results)
{
    const bool is_across = t->stride > 1;
    epi_view in[2] = {*EPI_VIEW(.type = t->type, .host = t->a, .rank = 2,
                                .shape = {is_across ? t->n : t->rows, is_across ? t->rows : t->n})};
    epi_view out = in[1] = in[0];
    in[1].host = t->b;
    out.host = results;
    out.type = epi_op_result_type(op, t->type);
    out.shape[!is_across] = 1;
    EXPECT_OK(epi_apply(test_queue(), op, (const epi_view *[]){in, in + 1}, op_info(op).input_count,
                        &out, NULL));
}

static void check_row(epi_op op, const table *t, int64_t row, const void *results)
{
    const epi_type type = epi_op_result_type(op, t->type);
    long double size;
    const number expected = by_definition(op, t, row, &size),
                 actual = number_at(type, results, row);
    const long double allowed =
        (4 + log2l((long double)t->n)) * 2 * roundoff(type) * size + 2 * least(type);
    if (fmaxl(fabsl(creall(expected)), fabsl(cimagl(expected))) + allowed > largest(type)) return;
    EXPECT(cabsl(actual - expected) <= allowed,
           "%s of %s, row %d of %d, %d terms %d apart: %.17Lg and not %.17Lg", op_info(op).name,
           epi_type_name(t->type), (int)row, (int)t->rows, (int)t->n, (int)t->stride,
           creall(actual), creall(expected));
}

static const struct {
    epi_op op;
    bool is_complex;
} reductions[] = {
    {EPI_OP_SUM, false},  {EPI_OP_MEAN, true},     {EPI_OP_NORM_L2, false},
    {EPI_OP_DOT, false},  {EPI_OP_DOT_CONJ, true}, {EPI_OP_STDDEV, false},
    {EPI_OP_MEAN, false}, {EPI_OP_NORM_L2, true},
};

/* Short and long rows, along memory and across it. The first two are enough where each new shape
 * compiles kernels. */
static const struct {
    int64_t rows, n;
    bool is_across;
} shapes[] = {{24, 1000, false}, {44, 50, true},    {100, 6, false}, {70, 12, true},
              {3, 700, true},    {4, 40000, false}, {300, 130, true}};

TEST_EACH(reductions_hold_over_the_whole_range_and_rows_do_not_mix, 2 * COUNT_OF(reductions))
{
    const epi_op op = reductions[_i / 2].op;
    const epi_type scalar = _i % 2 ? EPI_F64 : EPI_F32;
    const epi_type type = reductions[_i / 2].is_complex ? epi_type_complex(scalar) : scalar;
    const epi_type result_type = epi_op_result_type(op, type);
    const size_t size = (size_t)epi_type_size(result_type);
    need_type(type);
    random_source source = {(uint64_t)_i};
    for (int k = 0; k < (compiles_kernels() && !is_full_run() ? 2 : COUNT_OF(shapes)); k++) {
        const int64_t rows = shapes[k].rows, n = shapes[k].n,
                      bytes = rows * n * epi_type_size(type);
        const table t = {type,
                         rows,
                         n,
                         shapes[k].is_across ? 1 : n,
                         shapes[k].is_across ? rows : 1,
                         test_alloc(bytes),
                         test_alloc(bytes)};
        char *results = test_alloc(2 * rows * (int64_t)size), *again = results + rows * size;
        for (int64_t row = 0; row < rows; row++)
            fill_row(&t, row, (data_kind)((row + _i / 2) % DATA_KINDS), &source);
        reduce_rows(op, &t, results);
        for (int64_t row = 0; row < rows; row++) check_row(op, &t, row, results);

        const int64_t spoilt = random_between(&source, 0, rows - 1);
        const int64_t at = spoilt * t.row_stride + random_between(&source, 0, n - 1) * t.stride;
        set_scalar(type, t.a, at * parts_of(type), NAN);
        reduce_rows(op, &t, again);
        ck_assert_ldouble_nan(creall(number_at(result_type, again, spoilt)));
        memcpy(again + spoilt * size, results + spoilt * size, size);
        ck_assert_mem_eq(again, results, (size_t)rows * size);
        free(t.a);
        free(t.b);
        free(results);
    }
}

/* Each product alone is too small for the type, or has few bits there. */
TEST_EACH(many_tiny_products_add_up, 2)
{
    enum { N = 1 << 16 };
    const epi_type type = _i ? EPI_F64 : EPI_F32;
    need_type(type);
    void *x = test_alloc(N * epi_type_size(type));
    for (int i = 0; i < N; i++) set_scalar(type, x, i, ldexpl(1.1, _i ? -518 : -70));
    double dot;
    EXPECT_OK(epi_dot(test_queue(), EPI_ARRAY(type, x, N), EPI_ARRAY(type, x, N),
                      EPI_ARRAY(type, &dot, 1), NULL));
    const long double term = scalar_at(type, x, 0);
    ck_assert_ldouble_eq_tol(scalar_at(type, &dot, 0) / (N * term * term), 1, 32 * roundoff(type));
    free(x);
}

/* ---- Complex operations at random ---- */

static number complex_by_definition(epi_op op, number a, number b, number c)
{
    if (op == EPI_OP_SQR) return a * a;
    if (op == EPI_OP_MUL) return a * b;
    if (op == EPI_OP_MUL_CONJ) return a * conjl(b);
    if (op == EPI_OP_ADD_PRODUCT) return a * b + c;
    if (op == EPI_OP_DIV) return a / b;
    return op == EPI_OP_SQRT ? csqrtl(a) : cabsl(a);
}

static const epi_op complex_ops[] = {EPI_OP_SQR, EPI_OP_MUL,  EPI_OP_MUL_CONJ, EPI_OP_ADD_PRODUCT,
                                     EPI_OP_DIV, EPI_OP_SQRT, EPI_OP_MAGNITUDE};

/* Every other result is about as large as the type holds, so that a term of it may be larger. */
TEST_EACH(complex_operations_hold_over_the_whole_range, 2 * COUNT_OF(complex_ops))
{
    enum { N = 2000 };
    const epi_op op = complex_ops[_i / 2];
    const epi_type type = _i % 2 ? EPI_CF64 : EPI_CF32, result_type = epi_op_result_type(op, type);
    need_type(type);
    static double in[3][2 * N], out[2 * N];
    random_source source = {(uint64_t)_i};
    for (int i = 0; i < N; i++) {
        long double size[3];
        for (int k = 0; k < 3; k++)
            size[k] = ldexpl(1.5 + random_unit(&source) / 2, random_exponent(&source, type));
        if (i % 2) {
            const long double top = largest(type) * (1.2 + random_unit(&source) / 5);
            const bool is_product = _i / 2 < 4;
            size[0] = is_product ? sqrtl(top) : top / 1.4;
            size[1] = is_product ? sqrtl(top) : 1 / 1.4L;
            size[2] = top / 2;
        }
        for (int k = 0; k < 3; k++) {
            const number z = size[k] * cexpl(I * M_PI * random_unit(&source));
            set_scalar(type, in[k], 2 * i, fabsl(creall(z)) < least(type) ? 0 : creall(z));
            set_scalar(type, in[k], 2 * i + 1, fabsl(cimagl(z)) < least(type) ? 0 : cimagl(z));
        }
    }
    const epi_view *views[] = {EPI_ARRAY(type, in[0], N), EPI_ARRAY(type, in[1], N),
                               EPI_ARRAY(type, in[2], N)};
    EXPECT_OK(epi_apply(test_queue(), op, views, op_info(op).input_count,
                        EPI_ARRAY(result_type, out, N), NULL));
    for (int i = 0; i < N; i++) {
        const number a = number_at(type, in[0], i), c = number_at(type, in[2], i);
        const number expected = complex_by_definition(op, a, number_at(type, in[1], i), c);
        const long double size =
            op == EPI_OP_ADD_PRODUCT ? cabsl(expected - c) + cabsl(c) : cabsl(expected);
        const long double allowed = 8 * roundoff(type) * size + 4 * least(type);
        if (fmaxl(fabsl(creall(expected)), fabsl(cimagl(expected))) + allowed > largest(type))
            continue;
        const number actual = number_at(result_type, out, i);
        EXPECT(cabsl(actual - expected) <= allowed,
               "%s of %Lg%+Lgi gives %Lg%+Lgi and not %Lg%+Lgi", op_info(op).name, creall(a),
               cimagl(a), creall(actual), cimagl(actual), creall(expected), cimagl(expected));
    }
}
