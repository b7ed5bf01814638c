/* Convolution, correlation, the analytic signal and windows, against their definitions. */
#include "pipeline_case.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Up to three axes, as the last three of every shape here. */
typedef struct sizes {
    int64_t n[3], m[3], start[3], count[3];
} sizes;

static int64_t product(const int64_t *shape)
{
    return shape[0] * shape[1] * shape[2];
}

static sizes sizes_of(const epi_convolve_desc *desc)
{
    sizes s;
    for (int d = 0; d < 3; d++) {
        const int axis = d - 3 + desc->rank;
        const int64_t n = s.n[d] = axis < 0 ? 1 : desc->n[axis];
        const int64_t m = s.m[d] = axis < 0 ? 1 : desc->filter_n[axis];
        const int64_t starts[] = {0, (m - 1) / 2, (n < m ? n : m) - 1, 0};
        const int64_t counts[] = {n + m - 1, n, llabs(n - m) + 1, n};
        s.start[d] = starts[desc->mode];
        s.count[d] = counts[desc->mode];
    }
    return s;
}

static double complex by_definition(const epi_convolve_desc *desc, const sizes *s, bool correlates,
                                    const void *in, int64_t position)
{
    const bool is_circular = desc->mode == EPI_CONVOLVE_CIRCULAR;
    long double complex sum = 0;
    for (int64_t tap = 0; tap < product(s->m); tap++) {
        int64_t rest = position, tap_rest = tap, source = 0, stride = 1;
        bool is_inside = true;
        for (int d = 2; d >= 0; stride *= s->n[d], rest /= s->count[d], tap_rest /= s->m[d], d--) {
            const int64_t k = rest % s->count[d] + s->start[d], j = tap_rest % s->m[d];
            int64_t i = !correlates ? k - j : is_circular ? k + j : k + j - (s->m[d] - 1);
            if (is_circular) i = (i % s->n[d] + s->n[d]) % s->n[d];
            is_inside &= i >= 0 && i < s->n[d];
            source += i * stride;
        }
        if (!is_inside) continue;
        const double complex h = element_at(desc->type, desc->filter, tap);
        sum += element_at(desc->type, in, rest * stride + source) * (correlates ? conj(h) : h);
    }
    return (double complex)sum;
}

static void check_convolution(epi_convolve_desc desc, bool correlates)
{
    const sizes s = sizes_of(&desc);
    random_source random = {(uint64_t)(product(s.n) * 100 + product(s.m))};
    void *filter = random_array(&random, desc.type, product(s.m));
    /* A large middle tap keeps every result's rounding in scale with the largest result. */
    set_element(desc.type, filter, product(s.m) / 2, 4);
    desc.filter = filter;
    desc.batch = 3;
    epi_plan *plan;
    EXPECT_OK((correlates ? epi_plan_correlate : epi_plan_convolve)(test_context(), &desc, &plan));
    epi_slot_info info = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(plan, EPI_SLOT_OUT, EPI_OUT_OF_PLACE, &info));
    ck_assert(info.rank == desc.rank + 1 && info.shape[0] == 3 &&
              info.shape[desc.rank] == s.count[2]);

    const int64_t count = desc.batch * product(s.count), size = epi_type_size(desc.type);
    guarded in = guarded_create(test_context(), IN_DEVICE, desc.batch * product(s.n) * size, 0);
    guarded out = guarded_create(test_context(), IN_DEVICE, count * size, 0);
    fill_randomly(&random, desc.type, in.data, in.bytes / size);
    guarded_send(&in);
    guarded_send(&out);
    EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), EPI_ALL_ROWS,
                      EPI_RUN(.slot = {&in.view, &out.view})));
    guarded_fetch(&out);
    double complex *expected = test_alloc(count * (int64_t)sizeof *expected);
    for (int64_t i = 0; i < count; i++)
        expected[i] = by_definition(&desc, &s, correlates, in.data, i);
    char what[100];
    snprintf(what, sizeof what, "%s of %lld with %lld in mode %d",
             correlates ? "correlation" : "convolution", (long long)product(s.n),
             (long long)product(s.m), desc.mode);
    expect_close(what, desc.type, out.data, expected, count);
    free(expected);
    free(filter);
    guarded_destroy(&in);
    guarded_destroy(&out);
    epi_plan_destroy(plan);
}

static void check_line(epi_type type, int mode, int64_t n, int64_t m, bool correlates)
{
    check_convolution(*EPI_CONVOLVE(.type = type, .mode = (epi_convolve_mode)mode, .rank = 1,
                                    .n = {n}, .filter_n = {m}),
                      correlates);
}

/* DTolm/VkFFT#156. Where each plan compiles a kernel, the quick suite takes every 21st length. */
TEST(lengths_1_to_64)
{
    const int step = compiles_kernels() && !is_full_run() ? 21 : 1;
    for (int n = 1; n <= 64; n += step)
        check_line(n % 4 < 2 ? EPI_CF32 : EPI_F32, EPI_CONVOLVE_CIRCULAR, n, n, false);
}

TEST(every_mode_with_filters_shorter_and_longer)
{
    if (compiles_kernels()) {
        check_line(EPI_F32, EPI_CONVOLVE_SAME, 100, 14, false);
        check_line(EPI_CF32, EPI_CONVOLVE_VALID, 9, 40, true);
        return;
    }
    static const epi_type types[] = {EPI_F32, EPI_CF32, EPI_F64, EPI_CF64};
    for (int n = 1; n <= 64; n++)
        for (int m = 1; m <= 64; m += m < 4 ? 1 : 13)
            for (int i = 0; i < 8; i++) check_line(types[(n + m + i) % 4], i % 4, n, m, i / 4);
}

TEST(long_rows_go_in_blocks)
{
    check_line(EPI_F32, EPI_CONVOLVE_FULL, 9001, 31, false);
    if (compiles_kernels() && !is_full_run()) return;
    check_line(EPI_CF32, EPI_CONVOLVE_SAME, 10000, 100, true);
    check_line(EPI_F32, EPI_CONVOLVE_VALID, 40 * 226 + 30, 31, false);
    check_line(EPI_F32, EPI_CONVOLVE_FULL, 9000, 1, false);
}

TEST(two_and_three_dimensions)
{
    check_convolution(*EPI_CONVOLVE(.type = EPI_F32, .mode = EPI_CONVOLVE_SAME, .rank = 2,
                                    .n = {13, 20}, .filter_n = {4, 5}),
                      false);
    for (int i = 0; i < (compiles_kernels() ? is_full_run() : 16); i++) {
        const epi_convolve_desc desc =
            *EPI_CONVOLVE(.type = i & 4 ? EPI_F32 : EPI_CF32, .mode = (epi_convolve_mode)(i % 4),
                          .rank = 3, .n = {5, 6, 7}, .filter_n = {3, 1 + i % 3, i < 8 ? 4 : 1});
        check_convolution(desc, i % 5 < 2);
    }
}

/* The analytic signal of cos(wt + p) is exp(i(wt + p)); a constant and the highest frequency stay.
 */
TEST(the_analytic_signal_of_tones)
{
    for (int n = 60; n <= (compiles_kernels() ? 60 : 61); n++) {
        float in[2 * 61], out[2 * 2 * 61];
        double complex expected[2 * 61];
        for (int i = 0; i < 2 * n; i++) {
            const int tone = i < n ? 3 : 29;
            expected[i] = 0.5 + cexp(I * (2 * M_PI * tone * i / n + 1)) +
                          (n % 2   ? 0
                           : i % 2 ? -0.25
                                   : 0.25);
            in[i] = (float)creal(expected[i]);
        }
        epi_plan *plan;
        EXPECT_OK(epi_plan_analytic(test_context(), EPI_F32, n, 2, &plan));
        EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, out));
        expect_close("the analytic signal", EPI_CF32, out, expected, 2 * n);
        epi_plan_destroy(plan);
    }
}

/* The first three values of scipy.signal.windows' symmetric windows of 6. */
TEST(windows_are_scipys)
{
    static const struct {
        epi_window_kind kind;
        double parameter, half[3];
    } known[] = {
        {EPI_WINDOW_HANN, 0, {0, 0.345491502812526, 0.904508497187474}},
        {EPI_WINDOW_HAMMING, 0, {0.0800000000000001, 0.397852182587524, 0.912147817412476}},
        {EPI_WINDOW_BLACKMAN, 0, {-0, 0.200770143262531, 0.849229856737469}},
        {EPI_WINDOW_BLACKMAN_HARRIS, 0, {6e-05, 0.103011489345664, 0.793833510654336}},
        {EPI_WINDOW_FLAT_TOP, 0, {-0.000421051, -0.0677142520762119, 0.606872152576212}},
        {EPI_WINDOW_KAISER, 8.6, {0.0013325139979024, 0.201054869545331, 0.849416189091045}},
        {EPI_WINDOW_KAISER, 0, {1, 1, 1}},
        {EPI_WINDOW_TUKEY, 0.5, {0, 0.904508497187474, 1}},
        {EPI_WINDOW_TUKEY, 0, {1, 1, 1}},
        {EPI_WINDOW_TUKEY, 1, {0, 0.345491502812526, 0.904508497187474}},
        {EPI_WINDOW_BOXCAR, 0, {1, 1, 1}},
    };
    for (int i = 0; i < COUNT_OF(known); i++) {
        double symmetric[6];
        float periodic[5], one;
        EXPECT_OK(
            epi_window(known[i].kind, known[i].parameter, EPI_SYMMETRIC, EPI_F64, 6, symmetric));
        EXPECT_OK(
            epi_window(known[i].kind, known[i].parameter, EPI_PERIODIC, EPI_F32, 5, periodic));
        EXPECT_OK(epi_window(known[i].kind, known[i].parameter, EPI_PERIODIC, EPI_F32, 1, &one));
        for (int j = 0; j < 6; j++)
            ck_assert_double_eq_tol(symmetric[j], known[i].half[j < 3 ? j : 5 - j], 1e-14);
        for (int j = 0; j < 5; j++) ck_assert_float_eq(periodic[j], (float)symmetric[j]);
        ck_assert_float_eq(one, 1);
    }
}
