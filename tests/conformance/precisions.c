/* Storage types apart from the arithmetic's, and half-precision arithmetic. */
#include "transform_case.h"

#include "reference/element.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    epi_kind kind;
    epi_type precision, in, out;
    int64_t n;
} mixtures[] = {
    {EPI_C2C, EPI_F32, EPI_F16, EPI_F16, 256},  {EPI_R2C, EPI_F32, EPI_BF16, EPI_F32, 45},
    {EPI_C2R, EPI_F32, EPI_F32, EPI_BF16, 101}, {EPI_C2R, EPI_F64, EPI_F32, EPI_F16, 30},
    {EPI_C2C, EPI_F32, EPI_F64, EPI_F64, 19},   {EPI_C2C, EPI_F32, EPI_F16, EPI_F32, 100000},
};

TEST_EACH(storage_differs_from_arithmetic, COUNT_OF(mixtures))
{
    transform_case spec = line_case(mixtures[_i].kind, mixtures[_i].precision, mixtures[_i].n);
    spec.desc.in = EPI_LAYOUT(.storage = mixtures[_i].in);
    spec.desc.out = EPI_LAYOUT(.storage = mixtures[_i].out);
    spec.is_misaligned = _i % 2;
    check_transform(spec);
}

/* The sum after the first axis is far past the largest half, and the result is not. */
TEST(values_between_passes_keep_the_arithmetics_range)
{
    enum { N = 64 };
    static uint16_t data[N][N][2];
    for (int i = 0; i < N * N; i++) element_write(EPI_F16, data[i / N][i % N], 30000);
    const epi_layout *halves = EPI_LAYOUT(.storage = EPI_F16);
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(test_context(),
                           &EPI_FFT(.rank = 2, .n = {N, N}, .batch = 1,
                                    .scaling = EPI_SCALE_FORWARD, .in = halves, .out = halves),
                           &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, data, data));
    ck_assert_double_eq((double)element_read(EPI_F16, data[0][0]), 30000);
    ck_assert_double_eq_tol((double)element_read(EPI_F16, data[1][0]), 0, 0.01);
    epi_plan_destroy(plan);
}

static const int64_t half_lengths[] = {64, 1000, 127, 65536};

TEST_EACH(half_arithmetic, COUNT_OF(half_lengths))
{
    transform_case spec = line_case((epi_kind)(_i % 3), EPI_F16, half_lengths[_i]);
    spec.desc.scaling = EPI_SCALE_ORTHO;
    check_transform(spec);
}

/* A chirp gathers its energy halfway through a transform, and spreads it out again by the end. */
static const struct {
    epi_kind kind;
    int64_t n[2];
    double amplitude;
} chirps[] = {
    {EPI_C2C, {65536}, 5000}, {EPI_C2C, {1024}, 65000}, {EPI_C2C, {64, 64}, 65000},
    {EPI_C2C, {3000}, 60000}, {EPI_R2C, {4096}, 40000},
};

TEST_EACH(half_arithmetic_holds_a_chirp_whose_spectrum_fits, COUNT_OF(chirps))
{
    const int64_t *n = chirps[_i].n, points = n[0] * (n[1] ? n[1] : 1);
    const int parts = chirps[_i].kind == EPI_C2C ? 2 : 1;
    const int64_t results = parts == 2 ? 2 * points : points + 2;
    uint16_t *in = test_alloc(2 * points * 2), *out = test_alloc(results * 2);
    double *wide = test_alloc(2 * points * 8), *expected = test_alloc(results * 8);
    for (int64_t i = 0; i < points * parts; i++) {
        const int64_t t = i / parts, turns = n[1] ? 2 * (t / n[1]) * (t % n[1]) * n[0] : t * t;
        const double angle = M_PI * (double)(turns % (2 * points)) / (double)points;
        element_write(EPI_F16, &in[i], chirps[_i].amplitude * (i % parts ? sin : cos)(angle));
        wide[i] = (double)element_read(EPI_F16, &in[i]);
    }
    epi_fft_desc desc = EPI_FFT(.kind = chirps[_i].kind, .precision = EPI_F16, .rank = n[1] ? 2 : 1,
                                .n = {n[0], n[1]}, .batch = 1, .scaling = EPI_SCALE_ORTHO);
    epi_plan *plan, *exact;
    EXPECT_OK(epi_plan_fft(test_context(), &desc, &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, out));
    const double bound = error_bound(&desc);
    desc.precision = EPI_F64;
    EXPECT_OK(epi_plan_fft(reference_context(), &desc, &exact));
    EXPECT_OK(epi_exec_host(exact, EPI_FORWARD, wide, expected));
    ck_assert_double_le(relative_error(EPI_F16, out, expected, results), bound);
    epi_plan_destroy(plan);
    epi_plan_destroy(exact);
    free(in);
    free(out);
    free(wide);
    free(expected);
}

/* The spectrum of noise is then so small that many values on the way to it are subnormal. */
TEST(half_arithmetic_scaled_by_the_length_keeps_its_accuracy)
{
    transform_case spec = line_case(EPI_C2C, EPI_F16, 65536);
    spec.desc.scaling = EPI_SCALE_FORWARD;
    check_transform(spec);
}

/* Unscaled, the sum of these values is 131072, which is past the largest half. */
TEST(half_arithmetic_does_not_overflow_midway)
{
    enum { N = 64, COUNT = N * N * N, SPECTRUM = N * N * (N + 2) };
    uint16_t *in = test_alloc(COUNT * sizeof *in), *out = test_alloc(SPECTRUM * sizeof *out);
    double *wide = test_alloc(COUNT * sizeof *wide),
           *expected = test_alloc(SPECTRUM * sizeof *expected);
    random_source random = {1};
    for (int i = 0; i < COUNT; i++) {
        element_write(EPI_F16, &in[i], fabs(random_unit(&random)));
        wide[i] = (double)element_read(EPI_F16, &in[i]);
    }
    epi_fft_desc desc = EPI_FFT(.kind = EPI_R2C, .precision = EPI_F16, .rank = 3, .n = {N, N, N},
                                .batch = 1, .scaling = EPI_SCALE_FORWARD);
    epi_plan *plan, *judge;
    EXPECT_OK(epi_plan_fft(test_context(), &desc, &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, out));
    double bound = error_bound(&desc);
    desc.precision = EPI_F64;
    EXPECT_OK(epi_plan_fft(reference_context(), &desc, &judge));
    EXPECT_OK(epi_exec_host(judge, EPI_FORWARD, wide, expected));
    ck_assert_double_le(relative_error(EPI_F16, out, expected, SPECTRUM), bound);
    epi_plan_destroy(plan);
    epi_plan_destroy(judge);
    free(in);
    free(out);
    free(wide);
    free(expected);
}
