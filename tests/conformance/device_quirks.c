/* Inputs on which one vendor's compiler or arithmetic has gone wrong. */
#include "transform_case.h"

#include <float.h>
#include <math.h>

static void expect_doubles(const char *name, const double *in, const double *actual,
                           double (*function)(double), int count)
{
    for (int i = 0; i < count; i++) {
        const double expected = function(in[i]);
        EXPECT(actual[i] == expected && !signbit(actual[i]) == !signbit(expected),
               "%s of %.17g is %.17g, not %.17g", name, in[i], actual[i], expected);
    }
}

/* Lavapipe, on a host without AVX-512, leaves doubles past 2^24 unrounded. */
TEST(doubles_are_rounded_to_integers_at_every_magnitude)
{
    need_type(EPI_F64);
    enum { COUNT = 4 * 64 + 2 };
    double in[COUNT] = {1767000000.75, -0.3}, out[COUNT];
    int32_t integers[COUNT];
    for (int i = 2; i < COUNT; i++)
        in[i] = (ldexp(1, i / 4 - 4) + 0.25 * (i % 4)) * (i % 3 ? 1 : -1);
    epi_queue *queue = epi_context_queue(test_context());
    const epi_view *from = EPI_ARRAY(EPI_F64, in, COUNT), *to = EPI_ARRAY(EPI_F64, out, COUNT);
    EXPECT_OK(epi_trunc(queue, from, to, NULL));
    expect_doubles("trunc", in, out, trunc, COUNT);
    EXPECT_OK(epi_round(queue, from, to, NULL));
    expect_doubles("round", in, out, round, COUNT);
    EXPECT_OK(epi_floor(queue, from, to, NULL));
    expect_doubles("floor", in, out, floor, COUNT);
    EXPECT_OK(epi_ceil(queue, from, to, NULL));
    expect_doubles("ceil", in, out, ceil, COUNT);
    EXPECT_OK(epi_convert(queue, from, EPI_ARRAY(EPI_I32, integers, COUNT),
                          EPI_OP_OPTIONS(.rounding = EPI_ROUND_EVEN)));
    for (int i = 0; i < COUNT; i++)
        EXPECT(integers[i] == fmax(INT32_MIN, fmin(rint(in[i]), INT32_MAX)), "%.17g becomes %d",
               in[i], integers[i]);
}

/* AMD's GPUs multiply by the reciprocal, which is subnormal or infinite here. */
TEST_EACH(a_divisor_at_either_end_of_the_range_gives_the_quotient, 2)
{
    const epi_type type = _i ? EPI_F64 : EPI_F32;
    need_type(type);
    const int count = keeps_subnormals(type) ? 4 : 3;
    double wide[2][4] = {{1e308, -DBL_MAX, DBL_MIN, 0x1p-1060}};
    float narrow[2][4] = {{1e38f, -FLT_MAX, FLT_MIN, 0x1p-140f}};
    const epi_view *in = EPI_ARRAY(type, _i ? (void *)wide[0] : narrow[0], count);
    EXPECT_OK(epi_div(epi_context_queue(test_context()), in, in,
                      EPI_ARRAY(type, _i ? (void *)wide[1] : narrow[1], count), NULL));
    for (int i = 0; i < count; i++)
        ck_assert_double_eq_tol(_i ? wide[1][i] : narrow[1][i], 1,
                                4 * (_i ? DBL_EPSILON : FLT_EPSILON));
}

/* SwiftShader rounds these twice. */
TEST(large_unsigned_integers_become_the_nearest_float)
{
    uint32_t in[] = {0xffffff73, 0x80000080, 0x80000081, 0x8000017f, 0xffffffff};
    float out[COUNT_OF(in)];
    EXPECT_OK(epi_convert(epi_context_queue(test_context()), EPI_ARRAY(EPI_U32, in, COUNT_OF(in)),
                          EPI_ARRAY(EPI_F32, out, COUNT_OF(in)), NULL));
    for (int i = 0; i < COUNT_OF(in); i++) ck_assert_float_eq(out[i], (float)in[i]);
}

/* Intel's OpenCL for CPUs merges two negations of a twiddle here, and loses the value at a barrier.
 */
TEST_IF(a_real_inverse_of_a_prime_length_in_groups_of_a_gpu, compiles_kernels())
{
    transform_case spec = line_case(EPI_C2R, EPI_F32, 101);
    spec.desc.batch = 41;
    epi_context_options options = EPI_CONTEXT_OPTIONS(.subgroup_size = 32, .shared_bytes = 65536);
    if (epi_context_create(&options, &spec.context) != EPI_OK) {
        options.shared_bytes = 0; /* the device has less */
        EXPECT_OK(epi_context_create(&options, &spec.context));
    }
    check_transform(spec);
    epi_context_destroy(spec.context);
}
