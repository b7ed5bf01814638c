/* What a pipeline has because it is the same graph as a transform: fused reductions, split layouts,
 * half-precision arithmetic and schedules. */
#include "chain_case.h"

#include <stdlib.h>
#include <string.h>

enum { N = 1024 };

static const epi_op fused_reductions[] = {EPI_OP_SUM,     EPI_OP_REDUCE_MAX, EPI_OP_ARGMAX,
                                          EPI_OP_NORM_L1, EPI_OP_NORM_L2,    EPI_OP_NORM_MAX,
                                          EPI_OP_STDDEV,  EPI_OP_MEAN};

TEST_EACH_IF(a_reduction_of_a_spectrum_takes_a_few_bytes_a_row, COUNT_OF(fused_reductions),
             !on_backend("reference"))
{
    const int64_t batch = 10000;
    epi_pipeline *p = new_pipeline(batch);
    epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 1, .n = {N}));
    x = epi_pipe_unary(p, EPI_OP_POWER, epi_pipe_fft(p, EPI_FORWARD, x, NULL));
    epi_pipe_store(p, epi_pipe_reduce(p, fused_reductions[_i], x, 0), EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *plan = finish_pipeline(p, 0);
    const epi_plan_info info = describe_plan(plan);
    ck_assert(info.stages == 1 && info.passes == 1);
    /* A host has besides a little scratch for each thread. */
    ck_assert_int_le(info.scratch_bytes, 32 * batch + (compiles_kernels() ? 0 : 1 << 22));

    epi_launch_info launch = EPI_LAUNCH_INFO();
    EXPECT_OK(epi_plan_launch(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, 0, &launch));
    ck_assert(launch.stage == 0 && launch.is_pass && launch.groups >= 1 && launch.threads >= 1);
    EXPECT_ERROR(epi_plan_launch(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, info.launches, &launch),
                 EPI_ERROR_RANGE, "index");
    epi_plan_destroy(plan);
}

TEST_EACH(a_pipeline_reads_and_writes_split_layouts, 2)
{
    const rows parts = random_rows(1, EPI_F32, 2, 16), out = random_rows(2, EPI_F32, 2, 16);
    float *re = parts.values, *to = out.values;
    double complex x[16];
    for (int i = 0; i < 16; i++) x[i] = re[i] + I * re[16 + i];
    epi_pipeline *p = new_pipeline(1);
    epi_value v = epi_pipe_load(
        p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 1, .n = {16}, .split = 1, .imag_slot = 2));
    v = epi_pipe_fft(p, EPI_FORWARD, v, EPI_PIPE_FFT(.half_precision = _i));
    epi_pipe_store(p, epi_pipe_unary(p, EPI_OP_CONJ, v),
                   EPI_PIPE_ARRAY(.slot = 1, .split = 1, .imag_slot = 3));
    epi_plan *plan = finish_pipeline(p, 0);
    if (!on_backend("reference")) ck_assert_int_eq(describe_plan(plan).stages, 1);
    EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), 1,
                      EPI_RUN(.slot = {HOST(re), HOST(to), HOST(re + 16), HOST(to + 16)})));
    const double roundoff = _i && test_device()->features & EPI_FEATURE_F16 ? 0x1p-11 : 0x1p-24;
    for (int k = 0; k < 16; k++)
        EXPECT(cabs(to[k] - I * to[16 + k] - dft_bin(x, 16, k)) < 64 * roundoff, "bin %d", k);
    epi_plan_destroy(plan);
    free(parts.values);
    free(out.values);
}

static void count_chains(void *count, const char *text)
{
    for (; (text = strstr(text, "chain ")); text++) ++*(int *)count;
}

TEST_IF(a_convolution_is_tuned_and_kept_as_wisdom, !on_backend("reference"))
{
    static const float taps[9] = {1};
    epi_context *context;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.cache_dir = "off"), &context));
    epi_convolve_desc desc = *EPI_CONVOLVE(.rank = 1, .n = {248}, .filter_n = {9}, .batch = 8,
                                           .filter = taps, .tune_seconds = 0.05);
    epi_schedule measured = *EPI_SCHEDULE(.radix = 0), recalled = measured;
    epi_plan *plan;
    int chains = 0;
    EXPECT_OK(epi_plan_convolve(context, &desc, &plan));
    EXPECT_OK(epi_plan_schedule(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &measured));
    epi_plan_destroy(plan);
    EXPECT_OK(epi_wisdom_export_text(context, count_chains, &chains));
    ck_assert_int_eq(chains, 1);

    desc.tune_seconds = 0;
    EXPECT_OK(epi_plan_convolve(context, &desc, &plan));
    EXPECT_OK(epi_plan_schedule(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &recalled));
    ck_assert(measured.radix > 0 && !memcmp(&measured, &recalled, sizeof measured));
    epi_plan_destroy(plan);

    desc.schedule = EPI_SCHEDULE(.radix = 4);
    EXPECT_OK(epi_plan_convolve(context, &desc, &plan));
    EXPECT_OK(epi_plan_schedule(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &recalled));
    ck_assert_int_eq(recalled.radix, 4);
    epi_plan_destroy(plan);
    desc.schedule = EPI_SCHEDULE(.radix = 1000);
    EXPECT_ERROR(epi_plan_convolve(context, &desc, &plan), EPI_ERROR_UNSUPPORTED, "radix");
    epi_context_destroy(context);
}

TEST(zero_crossings_are_counted_over_the_rows_that_run)
{
    const float in[4][2] = {{1, -1}, {-1, -1}, {1, -2}, {-1, 3}};
    int64_t counts[2];
    epi_pipeline *p = new_pipeline(4);
    const epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {2}));
    epi_pipe_store(p, epi_pipe_reduce(p, EPI_OP_ZERO_CROSSINGS, x, EPI_AXIS_BATCH),
                   EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *plan = finish_pipeline(p, 0);
    for (int64_t run = 1; run <= 4; run++) {
        EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), run,
                          EPI_RUN(.slot = {HOST(in), HOST(counts)})));
        ck_assert(counts[0] == run - 1 && counts[1] == (run == 4));
    }
    epi_plan_destroy(plan);
}
