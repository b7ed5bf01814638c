/* Buffers, transfers, queues and events. */
#include "guarded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { N = 256, ROWS = 64, FLOATS = 2 * N * ROWS, BYTES = 4 * FLOATS };

static epi_plan *plan_rows(epi_context *context)
{
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(
        context, &EPI_FFT(.rank = 1, .n = {N}, .batch = ROWS, .scaling = EPI_SCALE_INVERSE),
        &plan));
    return plan;
}

static epi_buffer *make_buffer(epi_memory memory, float **host)
{
    epi_buffer *buffer;
    EXPECT_OK(epi_buffer_create(test_context(), memory, BYTES, &buffer));
    if (host) EXPECT_OK(epi_buffer_host(buffer, (void **)host));
    return buffer;
}

/* Each row is an impulse, whose transform has its height in every bin. */
static void write_impulses(float *data, float height)
{
    memset(data, 0, BYTES);
    for (int row = 0; row < ROWS; row++) data[2 * N * row] = height + (float)row;
}

static void expect_flat(const float *data, float height)
{
    for (int i = 0; i < FLOATS; i++) {
        int row = i / (2 * N);
        EXPECT(fabsf(data[i] - (i % 2 ? 0 : height + (float)row)) < 1e-3f, "scalar %d is %g", i,
               data[i]);
    }
}

TEST_EACH(transfers_move_just_their_bytes, 9)
{
    guarded from = guarded_create(test_context(), (memory_kind)(_i % 3), 100, 1);
    guarded to = guarded_create(test_context(), (memory_kind)(_i / 3), 100, 3);
    guarded_send(&from);
    guarded_send(&to);
    epi_queue *queue;
    EXPECT_OK(epi_queue_create(test_context(), &queue));
    char text[] = "transfers take their turn", back[sizeof text];
    EXPECT_OK(epi_upload(queue, from.view.buffer, from.view.offset + 2, text, sizeof text));
    memset(text, 0, sizeof text);
    EXPECT_OK(epi_copy(queue, to.view.buffer, to.view.offset + 7, from.view.buffer,
                       from.view.offset + 2, sizeof text));
    EXPECT_OK(epi_upload(queue, from.view.buffer, from.view.offset + 2, text, sizeof text));
    EXPECT_OK(epi_download(queue, back, to.view.buffer, to.view.offset + 7, sizeof back));
    ck_assert_str_eq(back, "transfers take their turn");
    epi_queue_destroy(queue);
    memcpy(to.sent + to.lead + 7, back, sizeof back);
    guarded_expect_untouched(&to);
    guarded_destroy(&from);
    guarded_destroy(&to);
}

TEST(events_order_one_queue_after_another)
{
    float *in, *out;
    epi_buffer *source = make_buffer(EPI_MEMORY_PINNED, &in),
               *result = make_buffer(EPI_MEMORY_PINNED, &out);
    epi_buffer *data = make_buffer(EPI_MEMORY_DEVICE, NULL);
    epi_plan *plan = plan_rows(test_context());
    epi_queue *copier, *worker;
    epi_event *event;
    EXPECT_OK(epi_queue_create(test_context(), &copier));
    EXPECT_OK(epi_queue_create(test_context(), &worker));
    EXPECT_OK(epi_event_create(test_context(), &event));
    EXPECT_OK(epi_prepare(plan, worker, EPI_FORWARD, EPI_IN_PLACE));
    for (int round = 1; round <= 5; round++) {
        write_impulses(in, (float)round);
        EXPECT_OK(epi_copy(copier, data, 0, source, 0, BYTES));
        EXPECT_OK(epi_event_record(event, copier));
        EXPECT_OK(epi_queue_wait(worker, event));
        EXPECT_OK(epi_exec(plan, worker, EPI_FORWARD, data, data));
        EXPECT_OK(epi_event_record(event, worker));
        EXPECT_OK(epi_queue_wait(copier, event));
        EXPECT_OK(epi_copy(copier, result, 0, data, 0, BYTES));
        EXPECT_OK(epi_event_record(event, copier));
        if (round % 2) EXPECT_OK(epi_event_wait(event));
        for (int complete = 0; !complete;) EXPECT_OK(epi_event_poll(event, &complete));
        expect_flat(out, (float)round);
    }
    epi_event_destroy(event);
    epi_queue_destroy(copier);
    epi_queue_destroy(worker);
    epi_plan_destroy(plan);
    epi_buffer_destroy(source);
    epi_buffer_destroy(result);
    epi_buffer_destroy(data);
}

TEST(an_event_never_recorded_is_complete)
{
    epi_event *event;
    int complete = 0;
    EXPECT_OK(epi_event_create(test_context(), &event));
    EXPECT_OK(epi_event_poll(event, &complete));
    ck_assert_int_eq(complete, 1);
    EXPECT_OK(epi_event_wait(event));
    epi_event_destroy(event);
}

TEST(objects_may_be_destroyed_in_any_order_with_work_queued)
{
    epi_context *context;
    epi_queue *queue;
    epi_buffer *in, *out;
    float *data = test_alloc(BYTES);
    EXPECT_OK(epi_context_create(NULL, &context));
    EXPECT_OK(epi_queue_create(context, &queue));
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, BYTES, &in));
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, BYTES, &out));
    epi_plan *plan = plan_rows(context);
    epi_context_destroy(context);
    write_impulses(data, 3);
    EXPECT_OK(epi_upload(queue, in, 0, data, BYTES));
    for (int i = 0; i < 4; i++) EXPECT_OK(epi_exec(plan, queue, EPI_FORWARD, in, out));
    epi_plan_destroy(plan);
    epi_buffer_destroy(in);
    EXPECT_OK(epi_download(queue, data, out, 0, BYTES));
    expect_flat(data, 3);
    epi_queue_destroy(queue);
    epi_buffer_destroy(out);
    free(data);
}

TEST(a_run_of_no_rows_writes_nothing)
{
    epi_plan *plan = plan_rows(test_context());
    guarded data = guarded_create(test_context(), IN_DEVICE, 8, 0);
    guarded_send(&data);
    EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), 0,
                      EPI_RUN(.slot = {&data.view, &data.view})));
    guarded_expect_untouched(&data);
    guarded_destroy(&data);
    epi_plan_destroy(plan);
}

TEST(a_plain_pointer_may_point_into_a_pinned_buffer)
{
    float *host;
    epi_buffer *pinned = make_buffer(EPI_MEMORY_PINNED, &host);
    epi_plan *plan = plan_rows(test_context());
    write_impulses(host, 7);
    EXPECT_OK(epi_run(plan, epi_context_queue(test_context()), EPI_ALL_ROWS,
                      EPI_RUN(.slot = {EPI_VIEW(.buffer = pinned), EPI_VIEW(.host = host)})));
    expect_flat(host, 7);
    epi_plan_destroy(plan);
    epi_buffer_destroy(pinned);
}

TEST(validation_mode_passes_a_right_result)
{
    epi_context *context;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.validate = EPI_ON), &context));
    epi_plan *plan = plan_rows(context);
    float *data = test_alloc(BYTES);
    write_impulses(data, 2);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, data, data));
    expect_flat(data, 2);
    data[0] = NAN;
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, data, data));
    free(data);
    epi_plan_destroy(plan);
    epi_context_destroy(context);
}
