/* Each kind of GPU stage against the reference, with the threads that a real GPU would have, and
 * cut into many launches by small limits. Software devices have other layouts by default. */
#include "pipeline_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A low-pass and a narrow resonator, whose coefficients f32 holds exactly. */
static const double sections[] = {0.25, 0.5, 0.25, 1, -0.5, 0.25, 1, 0, -1, 1, -1.875, 255.0 / 256};

static epi_value taps(epi_pipeline *p, int64_t count)
{
    float *values = random_array(&(random_source){1}, EPI_F32, count);
    epi_value table =
        epi_pipe_table(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {count}), values);
    free(values);
    return table;
}

static epi_value power_spectrum(epi_pipeline *p, epi_value x)
{
    return epi_pipe_unary(p, EPI_OP_POWER,
                          epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.kind = EPI_R2C)));
}

/* A chain takes rows of f32, and an operation or a count. */
typedef epi_value chain(epi_pipeline *p, epi_value x, int argument);

static epi_value reduce_rows(epi_pipeline *p, epi_value x, int op)
{
    return epi_pipe_reduce(p, (epi_op)op, x, -1);
}

static epi_value reduce_columns(epi_pipeline *p, epi_value x, int op)
{
    return epi_pipe_reduce(p, (epi_op)op, x, EPI_AXIS_BATCH);
}

static epi_value reduce_spectra(epi_pipeline *p, epi_value x, int op)
{
    return reduce_rows(p, power_spectrum(p, x), op);
}

static epi_value reduce_bins(epi_pipeline *p, epi_value x, int op)
{
    return reduce_columns(p, power_spectrum(p, x), op);
}

static epi_value find(epi_pipeline *p, epi_value x, int most)
{
    x = epi_pipe_binary(p, EPI_OP_GREATER, x, epi_pipe_number(p, EPI_F32, 0.9, 0));
    return epi_pipe_find(p, x, -1, most);
}

static epi_value greatest(epi_pipeline *p, epi_value x, int count)
{
    return epi_pipe_take(p, x, epi_pipe_top(p, x, -1, count), -1);
}

static epi_value roll(epi_pipeline *p, epi_value x, int shift)
{
    return epi_pipe_roll(p, x, -1, shift);
}

static epi_value filter(epi_pipeline *p, epi_value x, int count)
{
    return epi_pipe_upfirdn(p, x, EPI_PIPE_FIR(.taps = taps(p, count), .method = EPI_FIR_DIRECT));
}

static epi_value mix_and_decimate(epi_pipeline *p, epi_value x, int down)
{
    return epi_pipe_fir(p, epi_pipe_mix(p, x, 0.123), taps(p, 5 * down), 1, down);
}

static epi_value resample(epi_pipeline *p, epi_value x, int up)
{
    return epi_pipe_fir(p, x, taps(p, 4 * up + 3), up, up - 13);
}

static epi_value cascade(epi_pipeline *p, epi_value x, int count)
{
    return epi_pipe_iir(p, x, EPI_IIR(.section_count = count, .sections = sections));
}

static epi_value fold_and_transform(epi_pipeline *p, epi_value x, int channels)
{
    epi_value_info frames = EPI_VALUE_INFO();
    x = epi_pipe_frame(p, x, 4 * channels, channels);
    EXPECT_OK(epi_pipe_describe(p, x, &frames));
    const int64_t shape[] = {frames.n[0], 4, channels};
    x = epi_pipe_binary(p, EPI_OP_MUL, epi_pipe_reshape(p, x, 3, shape),
                        epi_pipe_reshape(p, taps(p, 4 * channels), 2, shape + 1));
    x = epi_pipe_reduce(p, EPI_OP_SUM, x, 1);
    return epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.kind = EPI_R2C));
}

static epi_value log_mel(epi_pipeline *p, epi_value x, int bands)
{
    x = epi_pipe_mel(
        p, x,
        EPI_MEL(.bands = EPI_MEL_DESIGN(.rate = 16000, .fft_length = 400, .bands = bands),
                .hop = 160));
    return epi_pipe_unary(p, EPI_OP_LOG, x);
}

static const struct {
    chain *build;
    int argument;
    int64_t rows, n;
    int launches;
    bool fits_small_bindings;
} cases[] = {
    {reduce_rows, EPI_OP_STDDEV, 5, 1028, 1, true},
    {reduce_rows, EPI_OP_ARGMAX, 1, 70001, 2, true},
    {reduce_columns, EPI_OP_NORM_L2, 700, 40, 2, true},
    {reduce_rows, EPI_OP_CUMSUM, 2, 9000, 2, true},
    {reduce_spectra, EPI_OP_ARGMAX, 5, 512, 1, false},
    {reduce_spectra, EPI_OP_MEAN, 2, 32768, 3, false},
    {reduce_bins, EPI_OP_STDDEV, 9, 64, 2, false},
    {find, 300, 2, 5000, 2, true},
    {greatest, 20, 2, 500, 3, false},
    {roll, 1234, 2, 5000, 1, true},
    {filter, 40, 2, 3300, 1, true},
    {mix_and_decimate, 4, 1, 5000, 1, true},
    {resample, 160, 2, 3000, 1, true},
    {cascade, 2, 2, 3000, 3, true},
    {fold_and_transform, 16, 1, 1600, 1, false},
    {log_mel, 20, 1, 2000, 1, false},
};

static epi_context *open_gpu(bool is_small)
{
    epi_context *context;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.subgroup_size = 32, .shared_bytes = 32 << 10,
                                                      .binding_bytes = is_small ? 8192 : 0,
                                                      .grid_limit = is_small ? 3 : 0),
                                 &context));
    return context;
}

/* Gives the results as cf32, which holds the indices too. The caller frees them. */
static float complex *run_case(epi_context *context, int which, const float *in, int64_t *count,
                               int64_t *launches)
{
    epi_pipeline *p;
    EXPECT_OK(epi_pipeline_create(context, cases[which].rows, &p));
    epi_value x =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {cases[which].n}));
    x = epi_pipe_store(p, cases[which].build(p, x, cases[which].argument),
                       EPI_PIPE_ARRAY(.slot = 1));
    epi_value_info value = EPI_VALUE_INFO();
    EXPECT_OK(epi_pipe_describe(p, x, &value));
    *count = value.shared ? 1 : cases[which].rows;
    for (int d = 0; d < value.rank; d++) *count *= value.n[d];

    epi_plan *plan = finish_pipeline(p, 0);
    epi_plan_info info = EPI_PLAN_INFO();
    EXPECT_OK(epi_plan_describe(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &info));
    *launches = info.launches;
    float complex *out = test_alloc(*count * (int64_t)sizeof *out);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, out));
    for (int64_t i = *count - 1; i >= 0; i--)
        out[i] = (float complex)element_at(value.type, out, i);
    epi_plan_destroy(plan);
    return out;
}

/* The quick suite runs them where kernels compile fastest, and under Oclgrind. */
static bool is_tested_here(void)
{
    return compiles_kernels() &&
           (is_full_run() || on_backend("vulkan") || strstr(test_device()->name, "Oclgrind"));
}

static void check_case(int which, bool is_small)
{
    float *in = random_array(&(random_source){2}, EPI_F32, cases[which].rows * cases[which].n);
    epi_context *context = open_gpu(is_small);
    int64_t count, launches;
    float complex *expected = run_case(reference_context(), which, in, &count, &launches);
    float complex *actual = run_case(context, which, in, &count, &launches);
    if (is_small)
        ck_assert_int_gt(launches, cases[which].launches);
    else
        ck_assert_int_le(launches, cases[which].launches);

    float largest = 0;
    for (int64_t i = 0; i < count; i++) largest = fmaxf(largest, cabsf(expected[i]));
    for (int64_t i = 0; i < count; i++)
        EXPECT(cabsf(actual[i] - expected[i]) <= 1e-5f * largest, "result %d is %.9g and not %.9g",
               (int)i, crealf(actual[i]), crealf(expected[i]));
    epi_context_destroy(context);
    free(in);
    free(expected);
    free(actual);
}

TEST_EACH_IF(stages_are_right_in_few_launches, COUNT_OF(cases), is_tested_here())
{
    check_case(_i, false);
}

TEST_EACH_IF(stages_are_right_in_small_bindings, COUNT_OF(cases),
             is_tested_here() && cases[_i].fits_small_bindings)
{
    check_case(_i, true);
}

static void stream_in_blocks(epi_stream *stream, epi_queue *queue, const float *in, int64_t n,
                             int64_t block, float *out)
{
    EXPECT_OK(epi_stream_reset(stream));
    for (int64_t done = 0, consumed, produced; done < n; done += consumed, out += produced) {
        int64_t count = n - done < block ? n - done : block;
        EXPECT_OK(epi_stream_process(stream, queue, EPI_ARRAY(EPI_F32, in + done, count),
                                     EPI_ARRAY(EPI_F32, out, n - done), &consumed, &produced));
        ck_assert_int_eq(produced, count);
    }
}

/* The blocks end inside the IIR filter's chunks, and leave the FIR filter no whole tile. */
TEST_IF(filters_give_the_same_bits_however_the_signal_is_cut, compiles_kernels())
{
    enum { CHANNELS = 2, N = CHANNELS * 3500 };
    static float whole[N], cut[N];
    float *in = random_array(&(random_source){3}, EPI_F32, N);
    epi_context *context = open_gpu(false);
    epi_pipeline *p;
    epi_stream *stream;
    EXPECT_OK(epi_pipeline_create(context, CHANNELS, &p));
    epi_value x =
        cascade(p, filter(p, epi_pipe_signal(p, EPI_PIPE_SIGNAL(.type = EPI_F32)), 40), 2);
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
    EXPECT_OK(epi_pipeline_stream(p, &stream));
    stream_in_blocks(stream, epi_context_queue(context), in, N, N, whole);
    stream_in_blocks(stream, epi_context_queue(context), in, N, CHANNELS * 301, cut);
    ck_assert_float_ne(whole[N - 1], 0);
    ck_assert_mem_eq(cut, whole, sizeof whole);
    epi_stream_destroy(stream);
    epi_pipeline_destroy(p);
    epi_context_destroy(context);
    free(in);
}
