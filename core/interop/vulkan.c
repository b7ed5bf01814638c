/* The calls of epicycle/vulkan.h. */
#include "interop/adopt.h"

#include "base/region.h"

#include <epicycle/vulkan.h>

epi_status epi_vulkan_adopt_device(const epi_vulkan_device *native,
                                   const epi_context_options *options, epi_context **context)
{
    REQUIRE(context);
    *context = NULL;
    REQUIRE(native);
    epi_vulkan_device given;
    TRY(read_struct("native", native, &given, sizeof given));
    native = &given;
    REQUIRE(native->get_instance_proc_addr);
    REQUIRE(native->instance);
    REQUIRE(native->physical_device);
    REQUIRE(native->device);
    REQUIRE(native->features);
    REQUIRE(native->queue);
    if (!native->lock_queue != !native->unlock_queue)
        return FAIL(EPI_ERROR_NULL, "set both lock_queue and unlock_queue, or neither");
    return adopt_context(EPI_NATIVE_VULKAN, native, options, context);
}

epi_status epi_vulkan_adopt_buffer(epi_context *context, const epi_vulkan_buffer *native,
                                   epi_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(context);
    REQUIRE(native);
    epi_vulkan_buffer given;
    TRY(read_struct("native", native, &given, sizeof given));
    native = &given;
    REQUIRE(native->buffer);
    if (given.offset < 0 || given.offset > MAX_BYTES || given.bytes < 1 || given.bytes > MAX_BYTES)
        return FAIL(EPI_ERROR_SIZE,
                    "native->offset is %" PRId64 " and native->bytes %" PRId64
                    "; give the range in bytes, and not VK_WHOLE_SIZE",
                    given.offset, given.bytes);
    return adopt_buffer(context, EPI_NATIVE_VULKAN, native, buffer);
}

epi_status epi_vulkan_adopt_image(epi_context *context, const epi_vulkan_image *native,
                                  epi_buffer **image)
{
    REQUIRE(image);
    *image = NULL;
    REQUIRE(context);
    REQUIRE(native);
    epi_vulkan_image given;
    TRY(read_struct("native", native, &given, sizeof given));
    native = &given;
    REQUIRE(native->view);
    if (given.width < 1 || given.height < 1)
        return FAIL(EPI_ERROR_SIZE,
                    "native->width is %" PRId32 " and native->height %" PRId32
                    "; give the view's size in texels",
                    given.width, given.height);
    return adopt_image(context, EPI_NATIVE_VULKAN, native, given.x, given.y, image);
}

epi_status epi_vulkan_record(epi_context *context, struct VkCommandBuffer_T *commands,
                             epi_queue **recording)
{
    REQUIRE(recording);
    *recording = NULL;
    REQUIRE(context);
    REQUIRE(commands);
    return adopt_queue(context, EPI_NATIVE_VULKAN, &commands, recording);
}

epi_status epi_vulkan_record_again(epi_queue *recording, struct VkCommandBuffer_T *commands)
{
    REQUIRE(recording);
    REQUIRE(commands);
    TRY(check_native_api(recording->context, EPI_NATIVE_VULKAN));
    bool is_recording;
    TRY(queue_is_recording(recording, &is_recording));
    if (!is_recording)
        return FAIL(EPI_ERROR_ARGUMENT, "recording is a queue that epi_vulkan_record did not make");
    return recording->context->driver.queue_restart(recording->lane->queue, &commands);
}

epi_status epi_vulkan_context_handle(const epi_context *context, epi_vulkan_device *native)
{
    REQUIRE(context);
    REQUIRE(native);
    epi_vulkan_device answer = {.size = sizeof answer};
    TRY(expose_context(context, EPI_NATIVE_VULKAN, &answer));
    return write_struct("native", native, &answer, sizeof answer);
}

epi_status epi_vulkan_queue_handle(const epi_queue *queue, struct VkQueue_T **native)
{
    REQUIRE(queue);
    REQUIRE(native);
    return expose_queue(queue, EPI_NATIVE_VULKAN, native);
}

epi_status epi_vulkan_buffer_handle(const epi_buffer *buffer, epi_vulkan_buffer *native)
{
    REQUIRE(buffer);
    REQUIRE(native);
    epi_vulkan_buffer answer = {.size = sizeof answer};
    TRY(expose_buffer(buffer, EPI_NATIVE_VULKAN, &answer));
    answer.offset = buffer->adopted.origin;
    answer.bytes = buffer->allocation.bytes;
    return write_struct("native", native, &answer, sizeof answer);
}
