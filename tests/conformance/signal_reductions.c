/* Reductions over any dimensions, their accuracy, and work large enough for threads. */
#include "signal_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PLANES = 3, ROWS = 4, COLUMNS = 5, CELLS = PLANES * ROWS * COLUMNS };

/* Bit d of `_i` says whether dimension d is reduced. */
TEST_EACH(reductions_run_over_the_dimensions_that_out_makes_1, 8)
{
    const int shape[3] = {PLANES, ROWS, COLUMNS};
    int16_t in[CELLS];
    int64_t sums[CELLS], places[CELLS], expected_sums[CELLS] = {0}, expected_places[CELLS] = {0},
                                        seen[CELLS] = {0}, best[CELLS];
    epi_view out = *EPI_VIEW(.type = EPI_I64, .host = sums, .rank = 3);
    for (int d = 0; d < 3; d++) out.shape[d] = _i >> d & 1 ? 1 : shape[d];
    for (int k = 0; k < CELLS; k++) {
        in[k] = (int16_t)(k * 37 % 11 - 5);
        const int index[3] = {k / COLUMNS / ROWS, k / COLUMNS % ROWS, k % COLUMNS};
        int64_t at = 0;
        for (int d = 0; d < 3; d++) at = at * out.shape[d] + index[d] % out.shape[d];
        expected_sums[at] += in[k];
        if (!seen[at] || in[k] > best[at]) {
            best[at] = in[k];
            expected_places[at] = seen[at];
        }
        seen[at]++;
    }
    const epi_view *cube =
        EPI_VIEW(.type = EPI_I16, .host = in, .rank = 3, .shape = {PLANES, ROWS, COLUMNS});
    EXPECT_OK(epi_sum(test_queue(), cube, &out, NULL));
    out.host = places;
    EXPECT_OK(epi_argmax(test_queue(), cube, &out, NULL));
    const size_t bytes = (size_t)(out.shape[0] * out.shape[1] * out.shape[2]) * sizeof(int64_t);
    ck_assert_mem_eq(sums, expected_sums, bytes);
    ck_assert_mem_eq(places, expected_places, bytes);
}

TEST(a_matrix_reduces_by_rows_or_as_a_whole)
{
    const int16_t in[2][3] = {{1, 2, 3}, {40, 50, 60}};
    const epi_view *table = EPI_VIEW(.type = EPI_I16, .host = in, .rank = 2, .shape = {2, 3});
    int64_t out[2];
    EXPECT_OK(epi_sum(test_queue(), table, EPI_ARRAY(EPI_I64, out, 2), NULL));
    ck_assert_mem_eq(out, ((int64_t[]){6, 150}), sizeof out);
    EXPECT_OK(epi_sum(test_queue(), table, EPI_ARRAY(EPI_I64, out, 1), NULL));
    ck_assert_int_eq(out[0], 156);
}

TEST(a_result_stays_on_the_device_for_the_next_operation)
{
    float values[4] = {1, 2, 3, 6};
    epi_queue *queue;
    epi_buffer *buffer;
    EXPECT_OK(epi_queue_create(test_context(), &queue));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 5 * sizeof(float), &buffer));
    const epi_view *signal = EPI_RANGE(EPI_F32, buffer, 0, 4),
                   *mean = EPI_RANGE(EPI_F32, buffer, 4, 1);
    EXPECT_OK(epi_upload(queue, buffer, 0, values, sizeof values));
    EXPECT_OK(epi_mean(queue, signal, mean, NULL));
    EXPECT_OK(epi_sub(queue, signal, mean, signal, NULL));
    EXPECT_OK(epi_download(queue, values, buffer, 0, sizeof values));
    for (int i = 0; i < 4; i++)
        ck_assert_float_eq_tol(values[i], ((float[]){-2, -1, 0, 3})[i], 2e-6);
    epi_buffer_destroy(buffer);
    epi_queue_destroy(queue);
}

/* Added in turn, these terms would be wrong by one part in a hundred. */
TEST(the_error_of_a_sum_grows_as_log_n)
{
    enum { BITS = 20, N = (1 << BITS) + 3 };
    float *tenths = test_alloc(N * sizeof(float)), sum;
    for (int i = 0; i < N; i++) tenths[i] = 0.1f;
    const epi_view *all = EPI_ARRAY(EPI_F32, tenths, N);
    EXPECT_OK(epi_sum(test_queue(), all, EPI_ARRAY(EPI_F32, &sum, 1), NULL));
    ck_assert_double_eq_tol(sum / (N * (double)0.1f), 1, BITS * 0x1p-24);
    EXPECT_OK(epi_cumsum(test_queue(), all, all, NULL));
    for (int i = 0; i < N; i++)
        EXPECT(fabs(tenths[i] / ((i + 1) * (double)0.1f) - 1) <= 2 * BITS * 0x1p-24,
               "sum %d is %.9g", i, tenths[i]);
    free(tenths);
}

/* Equal terms round the same way at each addition, so their errors add up and do not cancel. */
TEST_EACH(short_sums_of_equal_terms_keep_the_bound, 3)
{
    enum { VALUES = 48 };
    const int n = (int[]){250, 1021, 4096}[_i];
    float *x = test_alloc(sizeof(float) * VALUES * (size_t)n), sums[VALUES], dots[VALUES];
    random_source source = {9};
    for (int row = 0; row < VALUES; row++) {
        const float value = (float)(1.5 + random_unit(&source) / 2);
        for (int i = 0; i < n; i++) x[row * n + i] = value;
    }
    const epi_view *rows = EPI_VIEW(.type = EPI_F32, .host = x, .rank = 2, .shape = {VALUES, n});
    EXPECT_OK(epi_sum(test_queue(), rows, EPI_ARRAY(EPI_F32, sums, VALUES), NULL));
    EXPECT_OK(epi_dot(test_queue(), rows, rows, EPI_ARRAY(EPI_F32, dots, VALUES), NULL));
    for (int k = 0; k < 2 * VALUES; k++) {
        const double value = x[k / 2 * n], exact = n * value * (k % 2 ? value : 1);
        const double ulps =
            fabs((k % 2 ? dots : sums)[k / 2] - exact) / ldexp(1, ilogb(exact) - 23);
        EXPECT(ulps <= log2(n), "the %s of %d times %.9g is wrong by %.1f ulp",
               k % 2 ? "dot" : "sum", n, value, ulps);
    }
    free(x);
}

/* Crossings and the first of equal extremes are the results that care where tiles meet. */
TEST(long_rows_join_their_parts_in_order)
{
    enum { N = 300007, FIRST = 123456 };
    float *x = test_alloc(N * sizeof(float));
    for (int i = 0; i < N; i++) x[i] = i % 2 ? -1 : 1;
    x[FIRST] = x[FIRST + 2] = x[N - 1] = 2;
    int64_t result;
    EXPECT_OK(epi_zero_crossings(test_queue(), EPI_ARRAY(EPI_F32, x, N),
                                 EPI_ARRAY(EPI_I64, &result, 1), NULL));
    ck_assert_int_eq(result, N - 1);
    EXPECT_OK(
        epi_argmax(test_queue(), EPI_ARRAY(EPI_F32, x, N), EPI_ARRAY(EPI_I64, &result, 1), NULL));
    ck_assert_int_eq(result, FIRST);
    free(x);
}

TEST(reductions_have_the_same_bits_on_every_run_and_at_any_thread_count)
{
    enum { N = 3 * 7 * 50021 };
    static const epi_op ops[] = {EPI_OP_SUM, EPI_OP_STDDEV, EPI_OP_NORM_L2};
    const bool has_threads = strcmp(test_device()->backend, "cpu") == 0;
    float *x = test_alloc(N * sizeof(float)), first[COUNT_OF(ops)][2][21], again[21];
    random_source source = {4};
    for (int i = 0; i < N; i++) x[i] = (float)random_unit(&source);
    for (int threads = 1; threads <= (has_threads ? 5 : 2); threads++) {
        epi_context *context;
        EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.threads = threads), &context));
        for (int k = 0; k < 2 * (has_threads ? COUNT_OF(ops) : 1); k++) {
            const int64_t rows = k % 2 ? 21 : 1;
            const epi_view *in =
                EPI_VIEW(.type = EPI_F32, .host = x, .rank = 2, .shape = {rows, N / rows});
            float *out = threads == 1 ? first[k / 2][k % 2] : again;
            EXPECT_OK(epi_apply(epi_context_queue(context), ops[k / 2], &in, 1,
                                EPI_ARRAY(EPI_F32, out, rows), NULL));
            if (threads > 1)
                ck_assert_mem_eq(again, first[k / 2][k % 2], (size_t)rows * sizeof(float));
        }
        epi_context_destroy(context);
    }
    free(x);
}

/* Large enough for threads and for writing past the cache, and aligned to nothing. */
TEST_IF(large_element_wise_work_is_whole, is_full_run() || on_backend("cpu"))
{
    enum { N = (1 << 22) + 77 };
    int32_t *in = test_alloc(N * sizeof(int32_t)), *out = test_alloc((N + 2) * sizeof(int32_t));
    for (int i = 0; i < N; i++) in[i] = i;
    EXPECT_OK(epi_add(test_queue(), EPI_ARRAY(EPI_I32, in, N), EPI_CONSTANT(5),
                      EPI_ARRAY(EPI_I32, out + 1, N), NULL));
    for (int i = -1; i <= N; i++)
        EXPECT(out[i + 1] == (i < 0 || i == N ? 0 : i + 5), "element %d is %d", i, out[i + 1]);
    EXPECT_OK(
        epi_reverse(test_queue(), EPI_ARRAY(EPI_I32, out + 1, N), EPI_ARRAY(EPI_I32, in, N), NULL));
    for (int i = 0; i < N; i++) EXPECT(in[i] == N + 4 - i, "element %d is %d", i, in[i]);
    free(in);
    free(out);
}
