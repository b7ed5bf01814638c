/* Each struct that starts with its size, through each way by which the library reads it. */
#include "harness.h"

#include "struct_sizes.h"

static const float ramp[4] = {1, 2, 3, 4}; /* as two complex values, its spectrum is 4+6i, -2-2i */

#define PAIR(...) EPI_FFT(.rank = 1, .n = {2}, .batch = 1, __VA_ARGS__)
#define QUEUE epi_context_queue(test_context())

/* ---- Contexts ---- */

static epi_status open_context(void *options)
{
    epi_context *context;
    epi_device_info info = EPI_DEVICE_INFO();
    epi_status status = epi_context_create(options, &context);
    if (status == EPI_OK) status = epi_context_device(context, &info);
    if (status == EPI_OK) ck_assert_str_eq(info.backend, "reference");
    epi_context_destroy(context);
    return status;
}

static void count_device(void *count, const epi_device_info *info, const char *problem)
{
    *(int *)count += !problem && !strcmp(info->backend, "reference") ? 1 : 100;
}

static epi_status list_devices(void *options)
{
    int count = 0;
    epi_status status = epi_list_devices(options, count_device, &count);
    ck_assert_int_eq(count, status == EPI_OK);
    return status;
}

static epi_status describe_device(void *info)
{
    return epi_context_device(test_context(), info);
}

TEST(contexts)
{
    CHECK_INPUT(epi_context_options, open_context, .backend = "reference");
    CHECK_INPUT(epi_context_options, list_devices, .backend = "reference");
    CHECK_OUTPUT(epi_device_info, describe_device);
}

/* ---- Transforms ---- */

static epi_plan *plan;

/* Runs and destroys `plan`, if `planning` made it, and expects this first value of the ramp. */
static epi_status expect_first(epi_status planning, float expected)
{
    float out[16];
    if (planning != EPI_OK) return planning;
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, ramp, out));
    ck_assert_float_eq_tol(out[0], expected, 1e-5);
    epi_plan_destroy(plan);
    return EPI_OK;
}

static epi_status plan_fft(void *desc)
{
    return expect_first(epi_plan_fft(test_context(), desc, &plan), 4);
}

static epi_status plan_with_input_layout(void *layout)
{
    return plan_fft(&PAIR(.in = layout));
}

static epi_status plan_with_output_layout(void *layout)
{
    return plan_fft(&PAIR(.out = layout));
}

static epi_status plan_with_schedule(void *schedule)
{
    return plan_fft(&PAIR(.schedule = schedule));
}

static epi_status embed(void *layout)
{
    epi_status status = epi_layout_embed(1, (int64_t[]){2}, 3, 7, layout);
    if (status == EPI_OK) ck_assert_int_eq(((epi_layout *)layout)->stride[0], 3);
    return status;
}

TEST(planning)
{
    CHECK_INPUT(epi_fft_desc, plan_fft, .rank = 1, .n = {2}, .batch = 1);
    CHECK_INPUT(epi_layout, plan_with_input_layout, .storage = EPI_F32);
    CHECK_INPUT(epi_layout, plan_with_output_layout, .storage = EPI_F32);
    CHECK_INPUT(epi_layout, embed, .stride = {1});
    CHECK_INPUT(epi_schedule, plan_with_schedule, 0);
}

static float result[4];

static epi_status run(void *desc)
{
    result[1] = 0;
    epi_status status = epi_run(plan, QUEUE, EPI_ALL_ROWS, desc);
    ck_assert_float_eq(result[1], status == EPI_OK ? 6 : 0);
    return status;
}

static epi_status run_from(void *view)
{
    return run(EPI_RUN(.slot = {view, EPI_VIEW(.host = result)}));
}

static epi_status describe_slot(void *info)
{
    return epi_plan_layout(plan, EPI_SLOT_OUT, EPI_OUT_OF_PLACE, info);
}

static epi_status describe_schedule(void *schedule)
{
    return epi_plan_schedule(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, schedule);
}

static epi_status describe_plan(void *info)
{
    return epi_plan_describe(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, info);
}

static epi_status describe_launch(void *info)
{
    return epi_plan_launch(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, 0, info);
}

TEST(running)
{
    EXPECT_OK(epi_plan_fft(test_context(), &PAIR(), &plan));
    CHECK_INPUT(epi_run_desc, run, .slot = {EPI_VIEW(.host = ramp), EPI_VIEW(.host = result)});
    CHECK_INPUT(epi_view, run_from, .host = ramp);
    epi_plan_destroy(plan);
    EXPECT_OK(epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {4096}, .batch = 2), &plan));
    CHECK_OUTPUT(epi_slot_info, describe_slot);
    CHECK_OUTPUT(epi_schedule, describe_schedule);
    CHECK_OUTPUT(epi_plan_info, describe_plan);
    CHECK_OUTPUT(epi_launch_info, describe_launch);
    epi_plan_destroy(plan);
}

/* ---- Signal operations ---- */

#define RAMP EPI_ARRAY(EPI_F32, ramp, 4)
#define RESULT EPI_ARRAY(EPI_F32, result, 4)

static epi_status square(const epi_view *in, const epi_view *out, const epi_op_options *options)
{
    result[3] = 0;
    epi_status status = epi_sqr(QUEUE, in, out, options);
    ck_assert_float_eq(result[3], status == EPI_OK ? 16 : 0);
    return status;
}

static epi_status square_from(void *view)
{
    return square(view, RESULT, NULL);
}

static epi_status square_to(void *view)
{
    return square(RAMP, view, NULL);
}

static epi_status square_with(void *options)
{
    return square(RAMP, RESULT, options);
}

static epi_status describe_operation(void *info)
{
    return epi_op_describe(EPI_OP_CLAMP, info);
}

TEST(operations)
{
    CHECK_INPUT(epi_view, square_from, .type = EPI_F32, .host = ramp, .rank = 1, .shape = {4});
    CHECK_INPUT(epi_view, square_to, .type = EPI_F32, .host = result, .rank = 1, .shape = {4});
    CHECK_INPUT(epi_op_options, square_with, 0);
    CHECK_OUTPUT(epi_op_info, describe_operation);
}

/* ---- Pipelines ---- */

typedef struct chain {
    const epi_pipe_array *load, *table, *store;
    const epi_pipe_op_desc *op;
    const epi_pipe_fft_desc *fft;
} chain;

#define PAIR_ARRAY .type = EPI_CF32, .rank = 1, .n = {2}
#define SUM_OF_TWO .op = EPI_OP_ADD, .operand = {1, 2}

/* The spectrum of the input plus the ramp, with the usual struct wherever `given` has none. */
static epi_status plan_chain(chain given)
{
    epi_pipeline *p;
    EXPECT_OK(epi_pipeline_create(test_context(), 1, &p));
    epi_pipe_load(p, given.load ? given.load : EPI_PIPE_ARRAY(PAIR_ARRAY));
    epi_pipe_table(p, given.table ? given.table : EPI_PIPE_ARRAY(PAIR_ARRAY), ramp);
    epi_value sum = epi_pipe_op(p, given.op ? given.op : EPI_PIPE_OP(SUM_OF_TWO));
    epi_pipe_store(p, epi_pipe_fft(p, EPI_FORWARD, sum, given.fft),
                   given.store ? given.store : EPI_PIPE_ARRAY(.slot = 1));
    epi_status status = epi_pipeline_plan(p, 0, &plan);
    epi_pipeline_destroy(p);
    return expect_first(status, 8);
}

#define CHAIN_WITH(part)                                                                           \
    static epi_status chain_with_##part(void *given)                                               \
    {                                                                                              \
        return plan_chain((chain){.part = given});                                                 \
    }
CHAIN_WITH(load)
CHAIN_WITH(table)
CHAIN_WITH(store)
CHAIN_WITH(op)
CHAIN_WITH(fft)

static epi_status plan_convolution(void *desc)
{
    return expect_first(epi_plan_convolve(test_context(), desc, &plan), 3);
}

TEST(pipelines)
{
    CHECK_INPUT(epi_pipe_array, chain_with_load, PAIR_ARRAY);
    CHECK_INPUT(epi_pipe_array, chain_with_table, PAIR_ARRAY);
    CHECK_INPUT(epi_pipe_array, chain_with_store, .slot = 1);
    CHECK_INPUT(epi_pipe_op_desc, chain_with_op, SUM_OF_TWO);
    CHECK_INPUT(epi_pipe_fft_desc, chain_with_fft, .kind = EPI_C2C);
    CHECK_INPUT(epi_convolve_desc, plan_convolution, .rank = 1, .n = {4}, .filter_n = {2},
                .batch = 1, .filter = ramp + 2);
}

/* ---- Filter steps ---- */

static epi_pipeline *pipeline;

/* Starts `pipeline` with a row of 8 samples as value 1, and 4 taps as value 2. */
static epi_value load_row(void)
{
    EXPECT_OK(epi_pipeline_create(test_context(), 1, &pipeline));
    epi_value row = epi_pipe_load(pipeline, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {8}));
    epi_pipe_table(pipeline, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {4}), ramp);
    return row;
}

/* Destroys `pipeline`, and expects this length of the value's last axis. */
static epi_status expect_axis(epi_value value, int64_t expected)
{
    epi_value_info info = EPI_VALUE_INFO();
    epi_status status = epi_pipe_describe(pipeline, value, &info);
    if (status == EPI_OK) ck_assert_int_eq(info.n[info.rank - 1], expected);
    epi_pipeline_destroy(pipeline);
    return status;
}

#define STEP_WITH(step, length)                                                                    \
    static epi_status add_##step(void *desc)                                                       \
    {                                                                                              \
        const epi_value row = load_row();                                                          \
        return expect_axis(epi_pipe_##step(pipeline, row, desc), length);                          \
    }
STEP_WITH(upfirdn, 8 + 4 - 1)
STEP_WITH(iir, 8)
STEP_WITH(czt, 5)
STEP_WITH(mel, 2)

static epi_status add_signal(void *desc)
{
    EXPECT_OK(epi_pipeline_create(test_context(), 1, &pipeline));
    return expect_axis(epi_pipe_signal(pipeline, desc), 3);
}

static epi_status describe_value(void *info)
{
    return epi_pipe_describe(pipeline, 1, info);
}

TEST(filter_steps)
{
    static const double section[] = {1, 0, 0, 1, -0.5, 0};
    const epi_mel_design bands = {.size = sizeof bands, .rate = 8000, .fft_length = 8, .bands = 2};
    CHECK_INPUT(epi_pipe_fir_desc, add_upfirdn, .taps = 2);
    CHECK_INPUT(epi_iir_desc, add_iir, .section_count = 1, .sections = section);
    CHECK_INPUT(epi_czt_desc, add_czt, .count = 5, .ratio_angle = -0.2);
    CHECK_INPUT(epi_mel_desc, add_mel, .bands = &bands);
    CHECK_INPUT(epi_pipe_signal_desc, add_signal, .n = 3);
    load_row();
    CHECK_OUTPUT(epi_value_info, describe_value);
    epi_pipeline_destroy(pipeline);
}

/* ---- Streams ---- */

static epi_stream *stream;

/* Destroys `stream`, if `creation` made it, and expects this much output of 8 samples. */
static epi_status expect_length(epi_status creation, int64_t expected)
{
    int64_t length;
    if (creation != EPI_OK) return creation;
    EXPECT_OK(epi_stream_length(stream, 8, &length));
    ck_assert_int_eq(length, expected);
    epi_stream_destroy(stream);
    return EPI_OK;
}

static epi_status create_filter(void *desc)
{
    return expect_length(epi_stream_create_fir(test_context(), desc, &stream), 8 + 4 - 1);
}

static epi_status create_welch(void *desc)
{
    return expect_length(epi_stream_create_spectral(test_context(), desc, &stream), 8 / 2 + 1);
}

static epi_status feed(void *view)
{
    int64_t consumed = 0, produced;
    EXPECT_OK(epi_stream_reset(stream));
    epi_status status = epi_stream_process(stream, QUEUE, view, RESULT, &consumed, &produced);
    ck_assert_int_eq(consumed, status == EPI_OK ? 4 : 0);
    return status;
}

static epi_status describe_stream(void *info)
{
    return epi_stream_describe(stream, info);
}

TEST(streams)
{
    CHECK_INPUT(epi_fir_desc, create_filter, .taps = ramp, .tap_count = 4);
    CHECK_INPUT(epi_spectral_desc, create_welch, .kind = EPI_WELCH, .segment = 8);
    EXPECT_OK(
        epi_stream_create_fir(test_context(), EPI_FIR(.taps = ramp, .tap_count = 4), &stream));
    CHECK_INPUT(epi_view, feed, .type = EPI_F32, .host = ramp, .rank = 1, .shape = {4});
    CHECK_OUTPUT(epi_stream_info, describe_stream);
    epi_stream_destroy(stream);
}

/* ---- Filter design ---- */

static double coefficients[8];

static epi_status design_fir(void *design)
{
    return epi_design_fir(design, coefficients);
}

static epi_status design_sos(void *design)
{
    return epi_design_sos(design, coefficients);
}

static epi_status design_mel(void *design)
{
    return epi_design_mel(design, coefficients);
}

TEST(designs)
{
    CHECK_INPUT(epi_fir_design, design_fir, .length = 3, .edges = &(double){0.25});
    CHECK_INPUT(epi_iir_design, design_sos, .order = 2, .edges = {0.25});
    CHECK_INPUT(epi_mel_design, design_mel, .rate = 8000, .fft_length = 8, .bands = 1);
}
