/* The structs of vulkan.h, as an older program and a newer one have them. */
#include "harness.h"

#include "struct_sizes.h"
#include "vulkan_app.h"

#include <epicycle/vulkan.h>

static epi_buffer *own;

static epi_status describe_device(void *native)
{
    return epi_vulkan_context_handle(test_context(), native);
}

static epi_status describe_buffer(void *native)
{
    return epi_vulkan_buffer_handle(own, native);
}

static epi_status adopt_device(void *native)
{
    epi_context *context;
    epi_status status = epi_vulkan_adopt_device(native, NULL, &context);
    ck_assert((status == EPI_OK) == (context != NULL));
    epi_context_destroy(context);
    return status;
}

static epi_status adopt_buffer(void *native)
{
    epi_buffer *buffer;
    epi_status status = epi_vulkan_adopt_buffer(test_context(), native, &buffer);
    ck_assert_int_eq(epi_buffer_size(buffer), status == EPI_OK ? 64 : 0);
    epi_buffer_destroy(buffer);
    return status;
}

static epi_status adopt_image(void *native)
{
    epi_buffer *image;
    epi_status status = epi_vulkan_adopt_image(test_context(), native, &image);
    ck_assert((status == EPI_OK) == (image != NULL));
    epi_buffer_destroy(image);
    return status;
}

TEST(devices_and_images)
{
    CHECK_OUTPUT(epi_vulkan_device, describe_device);
    epi_vulkan_device *lent = EPI_VULKAN_DEVICE();
    EXPECT_OK(describe_device(lent));
    CHECK_INPUT(epi_vulkan_device, adopt_device, .api_version = lent->api_version,
                .get_instance_proc_addr = lent->get_instance_proc_addr, .instance = lent->instance,
                .physical_device = lent->physical_device, .device = lent->device,
                .features = lent->features, .queue = lent->queue,
                .queue_family = lent->queue_family);

    const app program = {.physical_device = lent->physical_device, .device = lent->device};
    const app_image image =
        app_create_image(&program, VK_FORMAT_R32_SFLOAT, 4, 4, VK_IMAGE_USAGE_SAMPLED_BIT);
    CHECK_INPUT(epi_vulkan_image, adopt_image, .usage = VK_IMAGE_USAGE_SAMPLED_BIT,
                .view = image.view, .format = VK_FORMAT_R32_SFLOAT,
                .layout = VK_IMAGE_LAYOUT_GENERAL, .width = 4, .height = 4);
    app_destroy_image(&program, image);
}

TEST(buffers)
{
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 256, &own));
    CHECK_OUTPUT(epi_vulkan_buffer, describe_buffer);
    epi_vulkan_buffer *lent = EPI_VULKAN_BUFFER();
    EXPECT_OK(describe_buffer(lent));
    CHECK_INPUT(epi_vulkan_buffer, adopt_buffer, .usage = lent->usage, .buffer = lent->buffer,
                .offset = lent->offset, .bytes = 64);
    epi_buffer_destroy(own);
}
