/* Validation mode catches a real fault in a pipeline, and lets rounding pass. The fault is put into
 * the cpu driver's table, where it spoils one element after each piece of work. */
#include "core/device/context.h"
#include "harness.h"

#include <math.h>

enum { ROWS = 2, N = 1024, TONE = 5 };

static epi_driver sound;
static float in[ROWS][N][2], out[ROWS][N], *spoiled, spoiled_value;

static epi_status faulty_exec(const void *plan, void *queue, const epi_launch *launch)
{
    const epi_status status = sound.exec(plan, queue, launch);
    if (spoiled) *spoiled = spoiled_value;
    return status;
}

/* A transform of two tones, whose other bins hold nothing but rounding errors, and then `ops`. */
static epi_plan *plan_chain(bool goes_back, const epi_op *ops)
{
    for (int i = 0; i < ROWS * N; i++) {
        const double phase = 2 * M_PI * TONE * i / N;
        in[i / N][i % N][0] = (float)(cos(phase + 1) + 0.01 * cos(3 * phase));
        in[i / N][i % N][1] = (float)(sin(phase + 1) + 0.01 * sin(3 * phase));
    }
    epi_context *context;
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "cpu", .validate = EPI_ON), &context));
    sound = context->driver;
    context->driver.exec = faulty_exec;

    epi_pipeline *p;
    epi_plan *plan;
    EXPECT_OK(epi_pipeline_create(context, ROWS, &p));
    epi_value x = epi_pipe_load(p, EPI_PIPE_ARRAY(.type = EPI_CF32, .rank = 1, .n = {N}));
    x = epi_pipe_fft(p, EPI_FORWARD, x, NULL);
    if (goes_back) {
        x = epi_pipe_binary(p, EPI_OP_MUL, x, epi_pipe_number(p, EPI_F32, 1.0 / N, 0));
        x = epi_pipe_fft(p, EPI_INVERSE, x, NULL);
    }
    for (; *ops; ops++) x = epi_pipe_unary(p, *ops, x);
    epi_pipe_store(p, x, EPI_PIPE_ARRAY(.slot = 1));
    EXPECT_OK(epi_pipeline_plan(p, 0, &plan));
    epi_pipeline_destroy(p);
    epi_context_destroy(context);
    return plan;
}

static epi_status run_spoiling(const epi_plan *plan, float *element, float value)
{
    spoiled = element;
    spoiled_value = value;
    return epi_exec_host(plan, EPI_FORWARD, in, out);
}

TEST(decibels_are_checked_where_there_is_a_signal)
{
    epi_plan *plan = plan_chain(false, (epi_op[]){EPI_OP_POWER, EPI_OP_DECIBELS, 0});
    EXPECT_OK(run_spoiling(plan, NULL, 0));
    const float weak = out[1][3 * TONE];
    EXPECT_OK(run_spoiling(plan, &out[1][99], -INFINITY));
    EXPECT_ERROR(run_spoiling(plan, &out[1][3 * TONE], weak + 0.01f), EPI_ERROR_VALIDATION,
                 "index [1, 15] of slot 1");
    EXPECT_ERROR(run_spoiling(plan, &out[0][TONE], NAN), EPI_ERROR_VALIDATION, "index [0, 5]");
    /* An empty bin may read anything below the rounding errors, and nothing far above them. */
    EXPECT_ERROR(run_spoiling(plan, &out[1][99], -20), EPI_ERROR_VALIDATION, "index [1, 99]");
    epi_plan_destroy(plan);
}

TEST(phases_are_checked_where_there_is_a_signal)
{
    epi_plan *plan = plan_chain(false, (epi_op[]){EPI_OP_PHASE, 0});
    EXPECT_OK(run_spoiling(plan, &out[0][99], 3));
    EXPECT_ERROR(run_spoiling(plan, &out[0][TONE], 1.0001f), EPI_ERROR_VALIDATION, "index [0, 5]");
    EXPECT_ERROR(run_spoiling(plan, &out[0][99], 10), EPI_ERROR_VALIDATION, "index [0, 99]");
    epi_plan_destroy(plan);
}

TEST(the_bound_stays_tight_through_two_transforms)
{
    epi_plan *plan = plan_chain(true, (epi_op[]){EPI_OP_REAL, 0});
    EXPECT_OK(run_spoiling(plan, NULL, 0));
    EXPECT_ERROR(run_spoiling(plan, &out[1][7], in[1][7][0] + 0.0005f), EPI_ERROR_VALIDATION,
                 "index [1, 7]");
    epi_plan_destroy(plan);
}
