/* Inputs that broke other libraries. Each comment names the public report. */
#include "transform_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* DTolm/VkFFT#58 */
TEST_EACH(one_bad_length, 3)
{
    static const int64_t lengths[] = {3146, 3718, 4394};
    check_transform(line_case(EPI_C2C, EPI_F64, lengths[_i]));
}

/* DTolm/VkFFT#99 */
TEST(where_the_algorithm_changes)
{
    check_transform(line_case(EPI_R2C, EPI_F64, 6298));
}

/* DTolm/VkFFT#44 */
TEST_EACH(awkward_and_in_place, 2)
{
    check_transform((transform_case){.desc = {.kind = EPI_C2R, .rank = 2, .n = {512, 510}},
                                     .placement = (epi_placement)_i});
}

/* vincefn/pyvkfft#32 */
TEST(every_row_of_small_batches)
{
    transform_case spec = line_case(EPI_R2C, EPI_F32, 13000);
    for (spec.desc.batch = 1; spec.desc.batch <= 5; spec.desc.batch++) check_transform(spec);
}

/* DTolm/VkFFT#101 */
FULL_TEST(padded_stride)
{
    transform_case spec = line_case(EPI_C2C, EPI_F64, 4096);
    spec.desc.batch = 1024;
    spec.desc.in = spec.desc.out = EPI_LAYOUT(.stride = {1028}, .distance = 1);
    spec.placement = EPI_IN_PLACE;
    check_transform(spec);
}

/* FFTW/fftw3#233 */
TEST_EACH(odd_distance, 2)
{
    transform_case spec = line_case(EPI_R2C, EPI_F64, 20);
    spec.desc.batch = 150;
    spec.desc.in = EPI_LAYOUT(.distance = 51);
    spec.desc.out = EPI_LAYOUT(.distance = 26);
    spec.placement = (epi_placement)_i;
    check_transform(spec);
}

/* cupy/cupy#9229 */
TEST(doubles_at_8_modulo_16)
{
    check_transform((transform_case){
        .desc = {.kind = EPI_R2C, .precision = EPI_F64, .rank = 3, .n = {35, 35, 35}},
        .is_misaligned = true});
}

/* vincefn/pyvkfft#34 */
TEST(an_axis_of_length_1)
{
    float in[24], with[24], without[24];
    random_source random = {1};
    for (int i = 0; i < 24; i++) in[i] = (float)random_between(&random, -99, 99);
    epi_fft_desc descs[] = {
        EPI_FFT(.rank = 4, .n = {3, 1, 2, 2}, .batch = 1, .axis_count = 2, .axes = {2, 3}),
        EPI_FFT(.rank = 2, .n = {2, 2}, .batch = 3)};
    for (int i = 0; i < 2; i++) {
        epi_plan *plan;
        EXPECT_OK(epi_plan_fft(test_context(), &descs[i], &plan));
        EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, i ? without : with));
        epi_plan_destroy(plan);
    }
    ck_assert_float_eq(with[16], in[16] + in[18] + in[20] + in[22]);
    for (int i = 0; i < 24; i++) ck_assert_float_eq(with[i], without[i]);
}

/* pytorch/pytorch#58724. An impulse of height h has h in every bin. */
TEST(a_plan_used_on_two_pairs_of_buffers)
{
    enum { N = 5999, BYTES = N * 8 };
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {N}, .batch = 1), &plan));
    guarded in[2], out[2];
    for (int i = 0; i < 2; i++) {
        in[i] = guarded_create(test_context(), IN_DEVICE, BYTES, 0);
        out[i] = guarded_create(test_context(), IN_DEVICE, BYTES, 0);
        *(float *)memset(in[i].data, 0, BYTES) = (float)(i + 1);
        guarded_send(&in[i]);
        guarded_send(&out[i]);
        EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), EPI_ALL_ROWS,
                          EPI_RUN(.slot = {&in[i].view, &out[i].view})));
    }
    for (int i = 0; i < 2; i++) {
        guarded_fetch(&out[i]);
        const float *bins = (const float *)out[i].data;
        for (int k = 0; k < 2 * N; k++)
            EXPECT(fabsf(bins[k] - (float)(k % 2 ? 0 : i + 1)) < 1e-5f, "run %d, scalar %d", i, k);
        guarded_destroy(&in[i]);
        guarded_destroy(&out[i]);
    }
    epi_plan_destroy(plan);
}

/* arrayfire/arrayfire#2518 */
TEST(c2r_leaves_its_input_alone)
{
    check_transform((transform_case){.desc = {.kind = EPI_C2R, .rank = 2, .n = {2, 4}}});
}

/* pytorch/pytorch#154496 */
TEST(c2r_of_a_spectrum_that_is_not_hermitian)
{
    enum { N = 8192 };
    static float spectrum[N + 2] = {N, 100}, signal[N];
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(
        test_context(),
        &EPI_FFT(.kind = EPI_C2R, .rank = 1, .n = {N}, .batch = 1, .scaling = EPI_SCALE_INVERSE),
        &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_INVERSE, spectrum, signal));
    for (int i = 0; i < N; i++) EXPECT(signal[i] == 1, "sample %d is %.9g", i, signal[i]);
    epi_plan_destroy(plan);
}

/* tracel-ai/cubek#235. The last has more groups than one axis of its grid may. */
TEST_EACH(a_batch_past_the_grid_limit, 3)
{
    transform_case spec = line_case(EPI_R2C, EPI_F32, 2);
    spec.desc.batch = _i == 1 ? 1000003 : 65536;
    if (_i == 2)
        EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.grid_limit = 3), &spec.context));
    check_transform(spec);
    epi_context_destroy(spec.context);
}
