/* Chains and runs that do not fit are refused, naming the step or the slot. */
#include "pipeline_case.h"

#include <math.h>

static epi_pipeline *p;

/* Starts a pipeline whose step 1 loads rows of 8 from slot 0. */
static epi_value start(epi_type type)
{
    p = new_pipeline(4);
    return epi_pipe_load(p, EPI_PIPE_ARRAY(.type = type, .rank = 1, .n = {8}));
}

/* Later steps give 0 too, and planning reports the first refusal. */
static void expect_refusal(epi_value last, epi_status status, const char *words)
{
    ck_assert_int_eq(last, 0);
    ck_assert_int_eq(epi_pipe_number(p, EPI_F32, 1, 0), 0);
    epi_plan *plan;
    EXPECT_ERROR(epi_pipeline_plan(p, 0, &plan), status, words);
    ck_assert_ptr_null(plan);
    epi_pipeline_destroy(p);
}

static void expect_bad_load(const epi_pipe_array *array, epi_status status, const char *words)
{
    start(EPI_F32);
    expect_refusal(epi_pipe_load(p, array), status, words);
}

static void expect_bad_store(const epi_pipe_array *array, epi_status status, const char *words)
{
    const epi_value x = start(EPI_CF32);
    expect_refusal(epi_pipe_store(p, x, array), status, words);
}

TEST(types_that_do_not_fit)
{
    epi_value x = start(EPI_CI16);
    expect_refusal(epi_pipe_fft(p, EPI_FORWARD, x, NULL), EPI_ERROR_TYPE,
                   "step 2 (fft): a has type ci16");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_fft(p, EPI_FORWARD, x, NULL), EPI_ERROR_TYPE, "choose another kind");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_unary(p, EPI_OP_POWER, x), EPI_ERROR_TYPE,
                   "step 2 (power): in has type f32");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_binary(p, EPI_OP_ADD, x, epi_pipe_number(p, EPI_I16, 1, 0)),
                   EPI_ERROR_TYPE, "step 3 (add): a has type f32, but b has i16");
    start(EPI_F32);
    expect_refusal(epi_pipe_number(p, EPI_U8, 256, 0), EPI_ERROR_ARGUMENT, "u8 cannot hold");
    start(EPI_F32);
    expect_refusal(epi_pipe_constant(p, EPI_F16, 1), EPI_ERROR_TYPE, "step 2 (constant)");
    expect_bad_store(EPI_PIPE_ARRAY(.slot = 1, .type = EPI_F32), EPI_ERROR_TYPE, "step 2 (store)");
    expect_bad_store(EPI_PIPE_ARRAY(.type = EPI_CI16), EPI_ERROR_TYPE,
                     "slot 0 holds an array of cf32");
    expect_bad_load(EPI_PIPE_ARRAY(.rank = 1, .n = {8}), EPI_ERROR_TYPE, "type is 0");
}

TEST(shapes_that_do_not_fit)
{
    epi_value x = start(EPI_F32);
    const epi_value y =
        epi_pipe_load(p, EPI_PIPE_ARRAY(.slot = 1, .type = EPI_F32, .rank = 2, .n = {2, 7}));
    expect_refusal(epi_pipe_binary(p, EPI_OP_MUL, x, y), EPI_ERROR_SIZE,
                   "step 3 (mul): a has rows of [8], and b of [2, 7]");
    x = start(EPI_CF32);
    expect_refusal(epi_pipe_fft(p, EPI_INVERSE, x, EPI_PIPE_FFT(.kind = EPI_C2R, .n = 16)),
                   EPI_ERROR_SIZE, "n is 16");
    x = start(EPI_CF32);
    expect_refusal(epi_pipe_fft(p, EPI_FORWARD, x, EPI_PIPE_FFT(.axis_count = 1, .axes = {1})),
                   EPI_ERROR_ARGUMENT, "axes[0] is 1");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_reduce(p, EPI_OP_SUM, x, -2), EPI_ERROR_ARGUMENT, "axis is -2");
    expect_bad_store(EPI_PIPE_ARRAY(.slot = 1, .rank = 1, .n = {9}), EPI_ERROR_SIZE, "[8]");
    expect_bad_store(EPI_PIPE_ARRAY(.slot = 1, .rank = 99), EPI_ERROR_SIZE, "[8]");
    expect_bad_store(EPI_PIPE_ARRAY(.slot = 1, .shared = 1), EPI_ERROR_SIZE, "has 4 rows");
    expect_bad_store(EPI_PIPE_ARRAY(.slot = 1, .first = {4}, .extent = {5}), EPI_ERROR_SIZE,
                     "within");
    expect_bad_store(EPI_PIPE_ARRAY(.slot = 1, .distance = 7), EPI_ERROR_OVERLAP,
                     "overlaps itself");
    expect_bad_store(EPI_PIPE_ARRAY(.slot = 1, .hop = 2), EPI_ERROR_ARGUMENT, "no frames");
}

#define ROW(...) EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {8}, __VA_ARGS__)

TEST(absurd_arrays)
{
    expect_bad_load(NULL, EPI_ERROR_NULL, "step 2 (load): array is NULL");
    expect_bad_load(EPI_PIPE_ARRAY(.type = EPI_F32), EPI_ERROR_SIZE, "rank is 0");
    expect_bad_load(EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 2, .n = {1LL << 40, 1LL << 40}),
                    EPI_ERROR_SIZE, "n[1]");
    expect_bad_load(ROW(.slot = EPI_MAX_SLOTS), EPI_ERROR_ARGUMENT, "slot is 16");
    expect_bad_load(ROW(.stride = {INT64_MIN}), EPI_ERROR_SIZE, "overflows");
    expect_bad_load(ROW(.distance = INT64_MAX), EPI_ERROR_SIZE, "overflows");
    expect_bad_load(ROW(.offset = INT64_MAX), EPI_ERROR_SIZE, "overflows");
    expect_bad_load(ROW(.first = {8}), EPI_ERROR_SIZE, "reach none");
    expect_bad_load(ROW(.first = {INT64_MIN}), EPI_ERROR_SIZE, "reach none");
    expect_bad_load(ROW(.hop = INT64_MAX), EPI_ERROR_SIZE, "hop is");
    expect_bad_load(ROW(.hop = 2, .distance = 8), EPI_ERROR_ARGUMENT, "leave distance at zero");
    expect_bad_load(ROW(.padding = (epi_padding)4), EPI_ERROR_ARGUMENT, "padding is 4");
    start(EPI_F32);
    expect_refusal(epi_pipe_table(p, ROW(), NULL), EPI_ERROR_NULL, "values is NULL");
}

TEST(wrong_operations_and_values)
{
    epi_value x = start(EPI_F32);
    expect_refusal(epi_pipe_unary(p, EPI_OP_ADD, x), EPI_ERROR_ARGUMENT, "operand 2 is missing");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_unary(p, EPI_OP_SUM, x), EPI_ERROR_ARGUMENT, "use epi_pipe_reduce");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_reduce(p, EPI_OP_ABS, x, 0), EPI_ERROR_ARGUMENT, "not a reduction");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_unary(p, EPI_OP_REVERSE, x), EPI_ERROR_ARGUMENT, "shape.h");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_unary(p, (epi_op)0, x), EPI_ERROR_ARGUMENT, "op is 0");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_unary(p, EPI_OP_ABS, x + 1), EPI_ERROR_ARGUMENT, "no earlier step");
    x = start(EPI_F32);
    expect_refusal(epi_pipe_accumulate(p, EPI_OP_SUM, x, EPI_PIPE_ARRAY(.slot = 1)),
                   EPI_ERROR_ARGUMENT, "EPI_OP_ADD");
    x = start(EPI_F32);
    for (int i = 0; i < EPI_MAX_PIPE_STEPS; i++) x = epi_pipe_unary(p, EPI_OP_NEG, x);
    expect_refusal(x, EPI_ERROR_LIMIT, "at most 1024 steps");

    epi_plan *plan;
    start(EPI_F32);
    EXPECT_ERROR(epi_pipeline_plan(p, 0, &plan), EPI_ERROR_ARGUMENT, "stores nothing");
    EXPECT_ERROR(epi_pipeline_plan(p, 2, &plan), EPI_ERROR_ARGUMENT, "flags");
    epi_pipeline_destroy(p);
    ck_assert_int_eq(epi_pipe_unary(NULL, EPI_OP_ABS, 1), 0);
    EXPECT_ERROR(epi_pipeline_plan(NULL, 0, &plan), EPI_ERROR_NULL, "pipeline");
    EXPECT_ERROR(epi_pipeline_create(test_context(), 0, &p), EPI_ERROR_SIZE, "batch is 0");
}

TEST(wrong_runs_write_nothing)
{
    const epi_value x = start(EPI_U8);
    epi_pipe_store(p, epi_pipe_binary(p, EPI_OP_ADD, x, epi_pipe_constant(p, EPI_U8, 2)),
                   EPI_PIPE_ARRAY(.slot = 1));
    epi_plan *plan = finish_pipeline(p, 0);
    epi_queue *queue = epi_context_queue(test_context());
    uint8_t in[64] = {0}, out[32] = {0};
    EXPECT_ERROR(epi_run(plan, queue, 4, EPI_RUN(.slot = {HOST(in), HOST(out)})), EPI_ERROR_NULL,
                 "slot 2");
    EXPECT_ERROR(epi_run(plan, queue, 4, EPI_RUN(.slot = {HOST(in), HOST(out), EPI_CONSTANT(0.5)})),
                 EPI_ERROR_ARGUMENT, "slot 2 is 0.5");
    EXPECT_ERROR(
        epi_run(plan, queue, 4, EPI_RUN(.slot = {HOST(in), HOST(in + 31), EPI_CONSTANT(1)})),
        EPI_ERROR_OVERLAP, "slot 1 overlaps slot 0");
    EXPECT_ERROR(epi_run(plan, queue, 5, EPI_RUN(.slot = {HOST(in), HOST(out), EPI_CONSTANT(1)})),
                 EPI_ERROR_SIZE, "rows is 5");
    EXPECT_ERROR(epi_exec_host(plan, EPI_FORWARD, in, out), EPI_ERROR_ARGUMENT, "epi_run");
    for (int i = 0; i < 32; i++) ck_assert(!out[i] && !in[i + 31]);
    epi_plan_destroy(plan);
}

TEST(wrong_convolutions_and_windows)
{
    epi_context *context = test_context();
    float taps[64];
    epi_plan *plan;
    EXPECT_ERROR(epi_plan_convolve(context,
                                   EPI_CONVOLVE(.rank = 1, .n = {8}, .filter_n = {2}, .batch = 1),
                                   &plan),
                 EPI_ERROR_NULL, "filter is NULL");
    EXPECT_ERROR(epi_plan_convolve(
                     context, EPI_CONVOLVE(.rank = 1, .n = {8}, .batch = 1, .filter = taps), &plan),
                 EPI_ERROR_SIZE, "filter_n is 0");
    EXPECT_ERROR(epi_plan_correlate(context, EPI_CONVOLVE(.type = EPI_I16, .filter = taps), &plan),
                 EPI_ERROR_TYPE, "type is i16");
    EXPECT_ERROR(epi_plan_convolve(context,
                                   EPI_CONVOLVE(.mode = EPI_CONVOLVE_VALID, .rank = 2, .n = {8, 2},
                                                .filter_n = {2, 8}, .batch = 1, .filter = taps),
                                   &plan),
                 EPI_ERROR_SIZE, "along every axis");
    EXPECT_ERROR(epi_plan_convolve(context,
                                   EPI_CONVOLVE(.rank = 2, .n = {1LL << 40, 1LL << 40},
                                                .filter_n = {2, 2}, .batch = 1, .filter = taps),
                                   &plan),
                 EPI_ERROR_SIZE, "2^44");
    EXPECT_ERROR(epi_plan_analytic(context, EPI_CF32, 8, 1, &plan), EPI_ERROR_TYPE,
                 "precision is cf32");
    EXPECT_ERROR(epi_window(EPI_WINDOW_TUKEY, NAN, EPI_PERIODIC, EPI_F32, 8, taps),
                 EPI_ERROR_ARGUMENT, "alpha");
    EXPECT_ERROR(epi_window(EPI_WINDOW_KAISER, 800, EPI_PERIODIC, EPI_F32, 8, taps),
                 EPI_ERROR_ARGUMENT, "beta");
    EXPECT_ERROR(epi_window(EPI_WINDOW_HANN, 0, EPI_PERIODIC, EPI_F32, 0, taps), EPI_ERROR_SIZE,
                 "n is 0");
}

TEST(wrong_streams)
{
    epi_context *context = test_context();
    epi_stream *stream;
    const double zeros[8] = {0};
    float data[16] = {0};
    EXPECT_ERROR(epi_stream_create_fir(context, EPI_FIR(.taps = data), &stream), EPI_ERROR_SIZE,
                 "tap_count is 0");
    EXPECT_ERROR(epi_stream_create_fir(
                     context, EPI_FIR(.taps = data, .tap_count = 4, .decimation = -1), &stream),
                 EPI_ERROR_SIZE, "decimation is -1");
    EXPECT_ERROR(epi_stream_create_spectral(context, EPI_SPECTRAL(.segment = 8, .hop = 9), &stream),
                 EPI_ERROR_SIZE, "hop is 9");
    EXPECT_ERROR(
        epi_stream_create_spectral(context, EPI_SPECTRAL(.segment = 8, .fft_length = 7), &stream),
        EPI_ERROR_SIZE, "fft_length is 7");
    EXPECT_ERROR(
        epi_stream_create_spectral(context, EPI_SPECTRAL(.segment = 8, .rate = -1), &stream),
        EPI_ERROR_ARGUMENT, "rate is -1");
    EXPECT_ERROR(
        epi_stream_create_spectral(context, EPI_SPECTRAL(.segment = 8, .window = zeros), &stream),
        EPI_ERROR_ARGUMENT, "the window's sum is 0");
    EXPECT_ERROR(epi_stream_create_spectral(
                     context, EPI_SPECTRAL(.kind = EPI_ISTFT, .segment = 8, .hop = 8), &stream),
                 EPI_ERROR_ARGUMENT, "no inverse");

    EXPECT_OK(epi_stream_create_spectral(context, EPI_SPECTRAL(.kind = EPI_WELCH, .segment = 8),
                                         &stream));
    epi_queue *queue = epi_context_queue(context);
    const epi_view *seven = EPI_ARRAY(EPI_F32, data, 7);
    int64_t consumed, produced;
    EXPECT_ERROR(
        epi_stream_process(stream, queue, EPI_ARRAY(EPI_I16, data, 7), NULL, &consumed, &produced),
        EPI_ERROR_TYPE, "in is i16");
    EXPECT_ERROR(epi_stream_process(stream, queue, seven, EPI_ARRAY(EPI_F32, data + 6, 7),
                                    &consumed, &produced),
                 EPI_ERROR_OVERLAP, "overlap");
    EXPECT_OK(epi_stream_process(stream, queue, seven, NULL, &consumed, &produced));
    EXPECT_ERROR(epi_stream_flush(stream, queue, seven, &produced), EPI_ERROR_SIZE,
                 "7 samples, and so is shorter than one segment of 8");
    EXPECT_OK(epi_stream_process(stream, queue, seven, NULL, &consumed, &produced));
    EXPECT_OK(epi_stream_flush(stream, queue, NULL, &produced));
    EXPECT_ERROR(epi_stream_process(stream, queue, seven, NULL, &consumed, &produced),
                 EPI_ERROR_ARGUMENT, "reset it");
    epi_stream_destroy(stream);
}
