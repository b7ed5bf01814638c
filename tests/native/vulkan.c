/* A Vulkan program and the library share a device, a queue, buffers and a command buffer. The
 * validation layer, with synchronization validation, ends a test at any breach. */
#include "shared.h"
#include "vulkan_program.h"

#include <string.h>

#define STORAGE VK_BUFFER_USAGE_STORAGE_BUFFER_BIT

static app program;

static epi_context *adopt_program(const epi_context_options *options)
{
    epi_context *context;
    app_open(&program);
    epi_vulkan_device device = device_of(&program);
    EXPECT_OK(epi_vulkan_adopt_device(&device, options, &context));
    return context;
}

static epi_buffer *adopt_range(epi_context *context, app_buffer native, VkBufferUsageFlags usage,
                               int64_t offset, int64_t bytes)
{
    epi_buffer *buffer;
    EXPECT_OK(epi_vulkan_adopt_buffer(context,
                                      EPI_VULKAN_BUFFER(.usage = usage, .buffer = native.handle,
                                                        .offset = offset, .bytes = bytes),
                                      &buffer));
    return buffer;
}

/* The barrier that vulkan.h asks for before the host reads. */
static void end_for_host(void)
{
    app_barrier(&program,
                (app_use){VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                          .access = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT},
                (app_use){VK_PIPELINE_STAGE_HOST_BIT, .access = VK_ACCESS_HOST_READ_BIT});
    app_end(&program);
}

/* ---- The device ---- */

static int submissions, locks;

static void count_lock(void *user)
{
    locks++;
    app_lock_queue(user);
}

static VKAPI_ATTR VkResult VKAPI_CALL submit_if_locked(VkQueue queue, uint32_t count,
                                                       const VkSubmitInfo *work, VkFence fence)
{
    submissions++;
    ck_assert(queue == program.queue && pthread_mutex_trylock(&program.queue_lock) != 0);
    return vkQueueSubmit(queue, count, work, fence);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_in_device(VkDevice device, const char *name)
{
    return strcmp(name, "vkQueueSubmit") ? vkGetDeviceProcAddr(device, name)
                                         : (PFN_vkVoidFunction)submit_if_locked;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_in_instance(VkInstance instance,
                                                                 const char *name)
{
    return strcmp(name, "vkGetDeviceProcAddr") ? vkGetInstanceProcAddr(instance, name)
                                               : (PFN_vkVoidFunction)find_in_device;
}

TEST(the_library_submits_through_the_programs_functions_and_under_its_lock)
{
    app_open(&program);
    epi_vulkan_device device = device_of(&program);
    device.get_instance_proc_addr = find_in_instance;
    device.lock_queue = count_lock;
    epi_context *context;
    epi_queue *queue;
    VkQueue used;
    EXPECT_OK(epi_vulkan_adopt_device(&device, NULL, &context));
    EXPECT_OK(epi_queue_create(context, &queue));
    EXPECT_OK(epi_vulkan_queue_handle(queue, &used));
    ck_assert_ptr_eq(used, program.queue);

    /* The range has only its scalars' alignment, and ends where the buffer does. */
    app_buffer native = app_create_buffer(&program, 4 + BYTES, STORAGE);
    epi_buffer *data = adopt_range(context, native, STORAGE, 4, BYTES);
    float *values = (float *)native.host + 1;
    values[-1] = 7;
    fill_tone(values, POINTS, ROWS, 5);
    epi_plan *plan = plan_rows(context);
    EXPECT_OK(epi_exec(plan, queue, EPI_FORWARD, data, data));
    EXPECT_OK(epi_queue_finish(queue));
    expect_peak(values, POINTS, ROWS, 5);
    ck_assert(values[-1] == 7 && submissions > 0 && locks == submissions);

    epi_plan_destroy(plan);
    epi_buffer_destroy(data);
    epi_queue_destroy(queue);
    epi_context_destroy(context);
    app_destroy_buffer(&program, native);
    app_close(&program);
}

TEST(only_the_features_that_were_enabled_are_used)
{
    epi_context *context = adopt_program(NULL);
    epi_device_info info = EPI_DEVICE_INFO();
    epi_plan *plan;
    EXPECT_OK(epi_context_device(context, &info));
    ck_assert_uint_eq(info.features & ~EPI_FEATURE_F32_SUBNORMALS, EPI_FEATURE_IMAGES);
    ck_assert_str_eq(info.backend, "vulkan");
    EXPECT_ERROR(epi_plan_fft(context,
                              &EPI_FFT(.precision = EPI_F64, .rank = 1, .n = {8}, .batch = 1),
                              &plan),
                 EPI_ERROR_UNSUPPORTED, "no double precision");
    epi_context_destroy(context);

    epi_vulkan_device device = device_of(&program);
    device.features = &(VkPhysicalDeviceFeatures2){.sType = program.features.sType};
    EXPECT_ERROR(epi_vulkan_adopt_device(&device, NULL, &context), EPI_ERROR_UNSUPPORTED,
                 "timelineSemaphore");
    device = device_of(&program);
    device.api_version = VK_API_VERSION_1_1;
    EXPECT_ERROR(epi_vulkan_adopt_device(&device, NULL, &context), EPI_ERROR_UNSUPPORTED, "is 1.1");
    device = device_of(&program);
    device.queue_family = 99;
    EXPECT_ERROR(epi_vulkan_adopt_device(&device, NULL, &context), EPI_ERROR_ARGUMENT, "is 99");
    device.unlock_queue = NULL;
    EXPECT_ERROR(epi_vulkan_adopt_device(&device, NULL, &context), EPI_ERROR_NULL, "unlock_queue");
    app_close(&program);
}

TEST(a_second_context_adopts_what_the_first_hands_out)
{
    epi_vulkan_device *device = EPI_VULKAN_DEVICE();
    epi_vulkan_buffer *range = EPI_VULKAN_BUFFER();
    epi_device_info info = EPI_DEVICE_INFO();
    epi_context *second;
    epi_buffer *own, *adopted;
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 4, &own));
    EXPECT_OK(epi_vulkan_context_handle(test_context(), device));
    EXPECT_OK(epi_vulkan_buffer_handle(own, range));
    EXPECT_OK(epi_vulkan_adopt_device(device, NULL, &second));
    EXPECT_OK(epi_vulkan_adopt_buffer(second, range, &adopted));
    EXPECT_OK(epi_context_device(second, &info));
    ck_assert(info.features == test_device()->features && info.index == test_device()->index);
    uint32_t pattern = 0x12345678, found = 0;
    EXPECT_OK(epi_upload(epi_context_queue(second), adopted, 0, &pattern, 4));
    epi_buffer_destroy(adopted);
    epi_context_destroy(second);
    EXPECT_OK(epi_download(epi_context_queue(test_context()), &found, own, 0, 4));
    ck_assert_uint_eq(found, pattern);
    epi_buffer_destroy(own);
}

/* An image that the plan cannot read is refused with the type that it is sampled as. */
TEST(each_format_is_sampled_as_its_name_says)
{
#define KINDS(name, suffix)                                                                        \
    {VK_FORMAT_##name##_UINT##suffix, "as u32"},                                                   \
    {                                                                                              \
        VK_FORMAT_##name##_SINT##suffix, "as i32"                                                  \
    }
#define WITH_FIXED(name, suffix)                                                                   \
    KINDS(name, suffix), {VK_FORMAT_##name##_UNORM##suffix, "as f32"},                             \
    {                                                                                              \
        VK_FORMAT_##name##_SSCALED##suffix, "as f32"                                               \
    }
    static const struct {
        VkFormat format;
        const char *words;
    } formats[] = {
        WITH_FIXED(R8, ),
        WITH_FIXED(B8G8R8, ),
        WITH_FIXED(A8B8G8R8, _PACK32),
        WITH_FIXED(A2R10G10B10, _PACK32),
        WITH_FIXED(A2B10G10R10, _PACK32),
        WITH_FIXED(R16, ),
        WITH_FIXED(R16G16B16A16, ),
        KINDS(R32, ),
        KINDS(R32G32B32A32, ),
        {VK_FORMAT_B8G8R8A8_SRGB, "as f32"},
        {VK_FORMAT_R16G16_SFLOAT, "as f32"},
        {VK_FORMAT_R32G32_SFLOAT, "as f32"},
        {VK_FORMAT_D32_SFLOAT, "as f32"},
        {VK_FORMAT_BC7_UNORM_BLOCK, "as f32"},
        {VK_FORMAT_S8_UINT, "as u32"},
    };
    epi_context *context = adopt_program(NULL);
    app_image native =
        app_create_image(&program, VK_FORMAT_R8_UNORM, 1, 1, VK_IMAGE_USAGE_SAMPLED_BIT);
    for (int i = 0; i < COUNT_OF(formats); i++) {
        epi_type other = strcmp(formats[i].words, "as f32") ? EPI_F32 : EPI_U32;
        epi_buffer *image;
        epi_plan *plan;
        float out[2];
        EXPECT_OK(epi_vulkan_adopt_image(
            context,
            EPI_VULKAN_IMAGE(.usage = VK_IMAGE_USAGE_SAMPLED_BIT, .view = native.view,
                             .format = formats[i].format, .layout = VK_IMAGE_LAYOUT_GENERAL,
                             .width = 1, .height = 1),
            &image));
        EXPECT_OK(epi_plan_fft(context,
                               &EPI_FFT(.rank = 1, .n = {1}, .batch = 1,
                                        .in = EPI_LAYOUT(.image = 1, .storage = other)),
                               &plan));
        EXPECT_ERROR(epi_run(plan, epi_context_queue(context), EPI_ALL_ROWS,
                             EPI_RUN(.slot = {EPI_VIEW(.buffer = image), EPI_VIEW(.host = out)})),
                     EPI_ERROR_TYPE, formats[i].words);
        epi_plan_destroy(plan);
        epi_buffer_destroy(image);
    }
    epi_context_destroy(context);
    app_destroy_image(&program, native);
    app_close(&program);
}

/* ---- Recordings ---- */

TEST(a_recording_runs_at_each_submission_and_keeps_what_it_needs)
{
    epi_context *context =
        adopt_program(&EPI_CONTEXT_OPTIONS(.validate = EPI_ON, .log = EPI_LOG_INFO));
    app_buffer native = app_create_buffer(&program, 2 * BYTES, STORAGE | COPIES);
    float *signal = native.host, *spectrum = signal + 2 * POINTS * ROWS;
    epi_buffer *in = adopt_range(context, native, STORAGE | COPIES, 0, BYTES);
    epi_buffer *out = adopt_range(context, native, STORAGE | COPIES, BYTES, BYTES);
    epi_queue *recording;
    EXPECT_OK(epi_vulkan_record(context, program.commands, &recording));
    for (int frame = 0; frame < 2; frame++) {
        epi_plan *plan = plan_rows(context);
        epi_buffer *between;
        EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, BYTES, &between));
        memset(spectrum, 0, BYTES);
        app_begin(&program);
        EXPECT_OK(epi_vulkan_record_again(recording, program.commands));
        start_log();
        for (int i = 0; i < 40; i++) /* more than one descriptor pool holds */
            EXPECT_OK(epi_exec(plan, recording, EPI_FORWARD, in, between));
        ck_assert_ptr_nonnull(strstr(end_log(), "unchecked: it is recorded"));
        EXPECT_OK(epi_copy(recording, out, 0, between, 0, BYTES));
        end_for_host();
        epi_plan_destroy(plan);
        epi_buffer_destroy(between);
        for (int i = 0; i < 2 * POINTS * ROWS; i++) EXPECT(spectrum[i] == 0, "work ran too soon");
        for (int cycles = 1; cycles < 3; cycles++) {
            fill_tone(signal, POINTS, ROWS, cycles);
            app_submit(&program);
            expect_peak(spectrum, POINTS, ROWS, cycles);
        }
    }
    epi_buffer_destroy(in);
    epi_buffer_destroy(out);
    epi_context_destroy(context);
    epi_queue_destroy(recording);
    app_destroy_buffer(&program, native);
    app_close(&program);
}

/* So many strides do not fit in push constants, and each launch must still get its own. */
TEST(recorded_launches_keep_their_own_parameters)
{
    enum { COUNT = 256 };
    epi_context *context = adopt_program(NULL);
    app_buffer native = app_create_buffer(&program, 3 * sizeof(float) * COUNT, STORAGE);
    epi_buffer *data = adopt_range(context, native, STORAGE, 0, 3 * sizeof(float) * COUNT);
    float *values = native.host;
    for (int i = 0; i < COUNT; i++) values[i] = (float)i;
    epi_queue *recording;
    app_begin(&program);
    EXPECT_OK(epi_vulkan_record(context, program.commands, &recording));
    for (int call = 1; call <= 2; call++) {
        epi_view in = *EPI_VIEW(.type = EPI_F32, .buffer = data, .rank = 8), out = in;
        out.offset = call * (int64_t)sizeof(float) * COUNT;
        for (int d = 0; d < 8; d++) { /* reverses the bits of each index */
            in.shape[d] = out.shape[d] = 2;
            in.stride[d] = out.stride[7 - d] = 1 << d;
        }
        EXPECT_OK(epi_add(recording, &in, EPI_CONSTANT(1000 * call), &out, NULL));
    }
    end_for_host();
    app_submit(&program);
    for (int i = 0; i < 2 * COUNT; i++) {
        int expected = 1000 * (1 + i / COUNT);
        for (int bit = 0; bit < 8; bit++) expected += (i >> bit & 1) << (7 - bit);
        EXPECT(values[COUNT + i] == (float)expected, "result %d is %g", i, values[COUNT + i]);
    }
    epi_queue_destroy(recording);
    epi_buffer_destroy(data);
    epi_context_destroy(context);
    app_destroy_buffer(&program, native);
    app_close(&program);
}

/* The second needs more scratch than the first, whose own must last all the same. */
FULL_TEST(a_recording_keeps_scratch_that_it_has_outgrown)
{
    enum { N = 2048 };
    epi_context *context = adopt_program(&EPI_CONTEXT_OPTIONS(.shared_bytes = 4096));
    app_buffer native = app_create_buffer(&program, 3 * 8 * N, STORAGE);
    fill_tone(native.host, N, 3, 77);
    epi_queue *recording;
    app_begin(&program);
    EXPECT_OK(epi_vulkan_record(context, program.commands, &recording));
    for (int rows = 1; rows <= 2; rows++) {
        epi_buffer *data = adopt_range(context, native, STORAGE, (rows - 1) * 8 * N, rows * 8 * N);
        epi_plan *plan;
        int64_t scratch;
        EXPECT_OK(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {N}, .batch = rows), &plan));
        EXPECT_OK(epi_plan_scratch(plan, EPI_FORWARD, EPI_IN_PLACE, &scratch));
        ck_assert_int_eq(scratch, rows * 8 * N);
        EXPECT_OK(epi_exec(plan, recording, EPI_FORWARD, data, data));
        epi_plan_destroy(plan);
        epi_buffer_destroy(data);
    }
    end_for_host();
    app_submit(&program);
    expect_peak(native.host, N, 3, 77);
    epi_queue_destroy(recording);
    epi_context_destroy(context);
    app_destroy_buffer(&program, native);
    app_close(&program);
}

TEST(what_cannot_be_recorded_or_bound_is_refused)
{
    static float plain[2 * POINTS * ROWS];
    epi_context *context = adopt_program(NULL);
    app_buffer native = app_create_buffer(&program, 2 * BYTES, STORAGE);
    epi_buffer *low = adopt_range(context, native, STORAGE, 0, BYTES), *refused;
    epi_buffer *middle = adopt_range(context, native, STORAGE, ROW_BYTES, BYTES);
    epi_plan *plan = plan_rows(context);
    epi_queue *recording, *blocking = epi_context_queue(context);
    epi_event *event;
    VkQueue none;
    EXPECT_OK(epi_event_create(context, &event));
    app_begin(&program);
    EXPECT_OK(epi_vulkan_record(context, program.commands, &recording));

    EXPECT_ERROR(epi_queue_finish(recording), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(epi_event_record(event, recording), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(epi_queue_wait(recording, event), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(epi_upload(recording, low, 0, plain, 4), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(
        epi_sqr(recording, EPI_ARRAY(EPI_F32, plain, 4), EPI_RANGE(EPI_F32, low, 0, 4), NULL),
        EPI_ERROR_ARGUMENT, "plain or wrapped memory");
    EXPECT_ERROR(epi_vulkan_queue_handle(recording, &none), EPI_ERROR_ARGUMENT, "recording");
    EXPECT_ERROR(epi_vulkan_record_again(blocking, program.commands), EPI_ERROR_ARGUMENT,
                 "did not make");
    EXPECT_ERROR(epi_exec(plan, recording, EPI_FORWARD, low, middle), EPI_ERROR_OVERLAP,
                 "overlaps");
    EXPECT_ERROR(epi_download(blocking, plain, low, 0, 4), EPI_ERROR_ARGUMENT, "TRANSFER_SRC");
    EXPECT_ERROR(epi_vulkan_adopt_buffer(
                     context, EPI_VULKAN_BUFFER(.buffer = native.handle, .bytes = 6), &refused),
                 EPI_ERROR_ALIGNMENT, "multiple of 4");
    EXPECT_ERROR(epi_vulkan_adopt_buffer(
                     context,
                     EPI_VULKAN_BUFFER(.buffer = native.handle, .bytes = (int64_t)VK_WHOLE_SIZE),
                     &refused),
                 EPI_ERROR_SIZE, "VK_WHOLE_SIZE");
    app_end(&program);

    epi_queue_destroy(recording);
    epi_event_destroy(event);
    epi_plan_destroy(plan);
    epi_buffer_destroy(low);
    epi_buffer_destroy(middle);
    epi_context_destroy(context);
    app_destroy_buffer(&program, native);
    app_close(&program);
}
