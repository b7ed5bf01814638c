/* The library works with a driver whose table is shorter than its own, or longer. */
#include "harness.h"

static const char *const backends[] = {"shorter", "longer"};

/* In validation mode, `reference` checks each call as well. */
static epi_context *open_backend(const char *name)
{
    epi_context *context;
    epi_device_info info = EPI_DEVICE_INFO();
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = name, .validate = EPI_ON), &context));
    EXPECT_OK(epi_context_device(context, &info));
    ck_assert_str_eq(info.name, "the radix-2 example");
    return context;
}

TEST_EACH(transforms_of_plain_pointers, COUNT_OF(backends))
{
    epi_context *context = open_backend(backends[_i]);
    epi_plan *plan;
    epi_fft_desc desc = EPI_FFT(.rank = 1, .n = {4}, .batch = 2, .scaling = EPI_SCALE_INVERSE,
                                .in = EPI_LAYOUT(.stride = {2}, .distance = 1), .tune_seconds = 1);
    EXPECT_OK(epi_plan_fft(context, &desc, &plan));
    float in[16] = {[6] = 4}, out[16]; /* element 1 of row 1 */
    EXPECT_OK(epi_exec_host(plan, EPI_INVERSE, in, out));
    const float expected[16] = {[8] = 1, [11] = 1, [12] = -1, [15] = -1};
    for (int i = 0; i < 16; i++) ck_assert_float_eq_tol(out[i], expected[i], 1e-6);
    epi_plan_destroy(plan);
    desc.kind = EPI_DCT2;
    EXPECT_ERROR(epi_plan_fft(context, &desc, &plan), EPI_ERROR_UNSUPPORTED, "radix2 has C2C");
    epi_context_destroy(context);
}

TEST_EACH(buffers_queues_and_operations, COUNT_OF(backends))
{
    epi_context *context = open_backend(backends[_i]);
    epi_queue *queue;
    epi_event *event;
    epi_buffer *device, *pinned;
    void *host;
    int complete;
    EXPECT_OK(epi_queue_create(context, &queue));
    EXPECT_OK(epi_event_create(context, &event));
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, 12, &device));
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_PINNED, 8, &pinned));
    EXPECT_OK(epi_upload(queue, device, 4, (float[]){1, 2}, 8));
    const epi_view *pair = EPI_RANGE(EPI_F32, device, 1, 2);
    EXPECT_OK(epi_add(queue, EPI_CONSTANT(10), pair, pair, NULL));
    EXPECT_OK(epi_copy(queue, pinned, 0, device, 4, 8));
    EXPECT_OK(epi_event_record(event, queue));
    EXPECT_OK(epi_queue_wait(queue, event));
    EXPECT_OK(epi_event_wait(event));
    EXPECT_OK(epi_event_poll(event, &complete));
    ck_assert_int_eq(complete, 1);
    EXPECT_OK(epi_buffer_host(pinned, &host));
    ck_assert(((float *)host)[0] == 11 && ((float *)host)[1] == 12);
    epi_buffer_destroy(device);
    epi_buffer_destroy(pinned);
    epi_event_destroy(event);
    epi_queue_destroy(queue);
    epi_context_destroy(context);
}
