/* Data too large to compare with the reference backend, and so checked by known answers. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK (1 << 22)

static void fill_with_ones(epi_buffer *buffer, float *chunk)
{
    for (int i = 0; i < CHUNK; i++) chunk[i] = 1;
    int64_t size = epi_buffer_size(buffer), step = CHUNK * sizeof *chunk;
    for (int64_t at = 0; at < size; at += step)
        EXPECT_OK(epi_upload(epi_context_queue(test_context()), buffer, at, chunk,
                             size - at < step ? size - at : step));
}

/* Each row of `row` floats starts with `used` that must equal `value`, to within `tolerance`. */
static void expect_all(const epi_buffer *buffer, float *chunk, int64_t row, int64_t used,
                       float value, float tolerance)
{
    int64_t count = epi_buffer_size(buffer) / 4, step = CHUNK / row * row;
    for (int64_t at = 0; at < count; at += step) {
        int64_t taken = count - at < step ? count - at : step;
        EXPECT_OK(
            epi_download(epi_context_queue(test_context()), chunk, buffer, 4 * at, 4 * taken));
        for (int64_t start = 0; start < taken; start += row)
            for (int64_t i = start; i < start + used; i++)
                EXPECT(fabsf(chunk[i] - value) <= tolerance, "value %lld is %g",
                       (long long)(at + i), chunk[i]);
    }
}

/* Returns false if the device refused, naming its limit. */
static bool round_trip_of_ones(epi_fft_desc desc)
{
    int64_t n = desc.n[desc.rank - 1], row = 2 * (n / 2 + 1);
    epi_plan *forward, *inverse;
    desc.kind = EPI_R2C;
    desc.scaling = EPI_SCALE_INVERSE;
    epi_status status = epi_plan_fft(test_context(), &desc, &forward);
    if (status != EPI_OK) {
        EXPECT_ERROR(status, EPI_ERROR_LIMIT, " bytes");
        return false;
    }
    desc.kind = EPI_C2R;
    EXPECT_OK(epi_plan_fft(test_context(), &desc, &inverse));
    epi_slot_info spectrum = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_layout(forward, EPI_SLOT_OUT, EPI_IN_PLACE, &spectrum));
    epi_buffer *data;
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, spectrum.bytes, &data));
    float *chunk = test_alloc(CHUNK * sizeof *chunk), last_row[2];
    fill_with_ones(data, chunk);
    epi_queue *queue = epi_context_queue(test_context());
    EXPECT_OK(epi_exec(forward, queue, EPI_FORWARD, data, data));
    /* Ones left alone would pass the last check, so see that the far end was transformed. */
    EXPECT_OK(epi_download(queue, last_row, data, spectrum.bytes - 8, 8));
    ck_assert_float_lt(fabsf(last_row[0]), 0.5f);
    EXPECT_OK(epi_exec(inverse, queue, EPI_INVERSE, data, data));
    expect_all(data, chunk, row, n, 1, 1e-4f);
    free(chunk);
    epi_buffer_destroy(data);
    epi_plan_destroy(forward);
    epi_plan_destroy(inverse);
    return true;
}

/* Vulkan promises only 128 MiB a binding. Rows can be split between launches; columns cannot. */
FULL_TEST_EACH(past_one_binding, 2)
{
    ck_assert(round_trip_of_ones(_i ? EPI_FFT(.rank = 3, .n = {512, 256, 256}, .batch = 1)
                                    : EPI_FFT(.rank = 1, .n = {1024}, .batch = 33000)));
}

/* openxla/xla#45009. It takes 8.6 GB, which a device may refuse. */
FULL_TEST(past_two_to_the_31_values)
{
    bool ran = round_trip_of_ones(EPI_FFT(.rank = 3, .n = {1292, 1292, 1292}, .batch = 1));
    ck_assert(ran || strcmp(test_device()->backend, "cpu") != 0);
}

TEST(what_no_device_holds_is_refused_at_planning)
{
    epi_plan *plan;
    EXPECT_ERROR(epi_plan_fft(test_context(),
                              &EPI_FFT(.rank = 1, .n = {((int64_t)1 << 40) - 87}, .batch = 1),
                              &plan),
                 EPI_ERROR_LIMIT, test_device()->name);
    ck_assert_ptr_null(plan);
}
