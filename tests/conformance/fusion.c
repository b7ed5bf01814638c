/* The chains that programs run most are one stage, and on a GPU one launch. */
#include "pipeline_case.h"

#include <string.h>

/* Reference takes every chain in turn. Destroys the plan. */
static void expect_fused(epi_plan *plan, int stages, int launches)
{
    if (strcmp(test_device()->backend, "reference") == 0) {
        ck_assert_int_gt(describe_plan(plan).stages, stages);
    } else {
        ck_assert_int_eq(describe_plan(plan).stages, stages);
        if (compiles_kernels() && launches)
            ck_assert_int_eq(describe_plan(plan).launches, launches);
    }
    epi_plan_destroy(plan);
}

/* Complex i16, window, transform over every axis, power. */
static epi_value add_power(epi_pipeline *p, int rank, int64_t n)
{
    const epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CI16, .rank = rank, .n = {n, n}));
    const epi_value window = epi_pipe_load(
        p, EPI_PIPE_ARRAY(.slot = 2, .type = EPI_F32, .rank = 1, .n = {n}, .shared = 1));
    const epi_value windowed =
        epi_pipe_binary(p, EPI_OP_MUL, epi_pipe_convert(p, x, EPI_CF32), window);
    return epi_pipe_unary(
        p, EPI_OP_POWER,
        epi_pipe_fft(p, EPI_FORWARD, windowed, EPI_PIPE_FFT(.axis_count = rank, .axes = {0, 1})));
}

TEST(a_windowed_power_spectrum_is_one_launch)
{
    epi_pipeline *p = new_pipeline(64);
    epi_pipe_store(p, add_power(p, 1, 1024), EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *in_turn;
    EXPECT_OK(epi_pipeline_plan(p, EPI_STEPS_IN_TURN, &in_turn));
    ck_assert_int_eq(describe_plan(in_turn).stages, 4);
    epi_plan_destroy(in_turn);
    expect_fused(finish_pipeline(p, 0), 1, 1);
}

TEST(convolving_rows_of_2048_is_one_launch)
{
    static const float filter[2 * 255] = {1};
    for (int i = 0; i < 4; i++) {
        epi_plan *plan;
        EXPECT_OK(epi_plan_convolve(
            test_context(),
            EPI_CONVOLVE(.type = i & 1 ? EPI_F32 : EPI_CF32,
                         .mode = i & 2 ? EPI_CONVOLVE_SAME : EPI_CONVOLVE_CIRCULAR, .rank = 1,
                         .n = {2048}, .filter_n = {255}, .batch = 64, .filter = filter),
            &plan));
        expect_fused(plan, 1, 1);
    }
}

/* Several passes, Bluestein's algorithm in one and in several, and several axes. */
TEST(steps_ride_on_the_passes_of_every_algorithm)
{
    static const int64_t ranks_and_lengths[][2] = {{1, 1 << 19}, {1, 1009}, {1, 65539}, {2, 200}};
    for (int i = 0; i < COUNT_OF(ranks_and_lengths); i++) {
        const int rank = (int)ranks_and_lengths[i][0];
        const int64_t n = ranks_and_lengths[i][1];
        epi_plan *plain;
        EXPECT_OK(
            epi_plan_fft(test_context(), &EPI_FFT(.rank = rank, .n = {n, n}, .batch = 2), &plain));
        epi_pipeline *p = new_pipeline(2);
        epi_pipe_store(p, add_power(p, rank, n), EPI_PIPE_ARRAY(.slot = 1));
        expect_fused(finish_pipeline(p, 0), 1, describe_plan(plain).launches);
        epi_plan_destroy(plain);
    }
}

TEST(a_chain_with_no_transform_is_one_launch)
{
    epi_pipeline *p = new_pipeline(64);
    epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CU8, .rank = 1, .n = {1000}));
    x = epi_pipe_binary(p, EPI_OP_SUB, epi_pipe_convert(p, x, EPI_CF32),
                        epi_pipe_constant(p, EPI_CF32, 2));
    x = epi_pipe_unary(p, EPI_OP_DECIBELS, epi_pipe_unary(p, EPI_OP_POWER, x));
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1, .type = EPI_I8));
    expect_fused(finish_pipeline(p, 0), 1, 1);
}

TEST(reductions_share_the_transform_and_then_one_small_stage)
{
    epi_pipeline *p = new_pipeline(64);
    const epi_value power = add_power(p, 1, 1024);
    const epi_value mean = epi_pipe_reduce(p, EPI_OP_MEAN, power, EPI_AXIS_BATCH);
    epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_DECIBELS, mean), EPI_PIPE_ARRAY(.slot = 3));
    epi_pipe_accumulate(p, EPI_OP_MAX, epi_pipe_reduce(p, EPI_OP_REDUCE_MAX, power, EPI_AXIS_BATCH),
                        EPI_PIPE_ARRAY(.slot = 4));
    epi_pipe_store(p, power, EPI_PIPE_ARRAY(.slot = 1));
    expect_fused(finish_pipeline(p, 0), 2, 0);
}
