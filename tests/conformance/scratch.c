/* How much scratch a plan may ask for. */
#include "harness.h"

#include <string.h>
#include <sys/resource.h>

/* `padded` is the longest axis's length in Bluestein's convolution, or 0 if it needs none. */
static const struct {
    epi_fft_desc desc;
    int64_t padded;
} cases[] = {
    {{.kind = EPI_C2C, .rank = 1, .n = {1024}, .batch = 1000}, 0},
    {{.kind = EPI_C2C, .rank = 1, .n = {1 << 22}, .batch = 1}, 0},
    {{.kind = EPI_R2C, .precision = EPI_F64, .rank = 1, .n = {1000000}, .batch = 3}, 0},
    {{.kind = EPI_C2R, .rank = 1, .n = {1 << 22}, .batch = 1}, 0},
    {{.kind = EPI_C2C, .rank = 3, .n = {128, 128, 128}, .batch = 1}, 0},
    {{.kind = EPI_C2R, .rank = 2, .n = {1024, 1024}, .batch = 2}, 0},
    {{.kind = EPI_C2C, .rank = 1, .n = {1000003}, .batch = 1}, 1 << 21},
};

TEST_EACH(at_most_the_datas_size, COUNT_OF(cases))
{
    need_type(cases[_i].desc.precision);
    epi_context *context;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.threads = 1), &context));
    epi_fft_desc desc = cases[_i].desc;
    desc.size = sizeof desc;
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(context, &desc, &plan));
    epi_slot_info spectrum = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(plan, desc.kind == EPI_C2R ? EPI_SLOT_IN : EPI_SLOT_OUT,
                              EPI_OUT_OF_PLACE, &spectrum));
    int64_t allowed =
        cases[_i].padded ? 2 * cases[_i].padded * epi_type_size(spectrum.type) : spectrum.bytes;
    /* The reference backend computes in long double, on whole rows, with room for two more. */
    if (!strcmp(test_device()->backend, "reference")) allowed *= 24;
    allowed += test_device()->kind == EPI_DEVICE_HOST ? 1 << 20 : 256;
    for (int placement = EPI_OUT_OF_PLACE; placement <= EPI_IN_PLACE; placement++) {
        int64_t bytes;
        EXPECT_OK(epi_plan_scratch(plan, desc.kind == EPI_C2R ? EPI_INVERSE : EPI_FORWARD,
                                   (epi_placement)placement, &bytes));
        ck_assert_int_le(bytes, allowed);
        if (_i == 0 && compiles_kernels()) ck_assert_int_eq(bytes, 0);
    }
    epi_plan_destroy(plan);
    epi_context_destroy(context);
}

static long page_faults(void)
{
    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_minflt;
}

/* The first run brings the code into memory. The second has a new queue, and so over 100 new pages
 * of scratch. */
TEST_IF(a_prepared_run_meets_no_fresh_page_of_scratch, on_backend("cpu"))
{
    enum { N = 30011 };
    static float data[2 * N];
    epi_plan *plan;
    epi_queue *queue;
    EXPECT_OK(epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {N}, .batch = 1), &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, data, data));
    EXPECT_OK(epi_queue_create(test_context(), &queue));
    EXPECT_OK(epi_prepare(plan, queue, EPI_FORWARD, EPI_IN_PLACE));
    const long before = page_faults();
    EXPECT_OK(epi_run(plan, queue, EPI_ALL_ROWS,
                      EPI_RUN(.slot = {EPI_VIEW(.host = data), EPI_VIEW(.host = data)})));
    ck_assert_int_lt(page_faults() - before, 10);
    epi_queue_destroy(queue);
    epi_plan_destroy(plan);
}
