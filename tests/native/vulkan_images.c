/* The tests' Vulkan images, made by a program on the device that the library opened and handed out.
 */
#include "images.h"
#include "vulkan_program.h"

#include <stdlib.h>
#include <string.h>

struct test_image {
    app_image native;
    app_buffer texels;
    size_t bytes;
    app_use use;
    epi_vulkan_image description;
};

static app program;

epi_context *open_for_images(epi_context_options options)
{
    epi_context *context;
    epi_vulkan_device *lent = EPI_VULKAN_DEVICE();
    options.backend = "vulkan";
    EXPECT_OK(epi_context_create(&options, &context));
    EXPECT_OK(epi_vulkan_context_handle(context, lent));
    program = (app){lent->instance,       lent->physical_device,
                    lent->device,         .queue_family = (uint32_t)lent->queue_family,
                    .queue = lent->queue, .queue_lock = PTHREAD_MUTEX_INITIALIZER};
    app_create_commands(&program);
    return context;
}

void close_for_images(epi_context *context)
{
    vkDestroyCommandPool(program.device, program.pool, NULL);
    epi_context_destroy(context);
}

test_image *image_create(epi_context *context, texel_format format, int width, int height,
                         bool is_output, const void *texels)
{
#define FORMATS(bits, kind)                                                                        \
    {                                                                                              \
        VK_FORMAT_R##bits##_##kind, VK_FORMAT_R##bits##G##bits##_##kind,                           \
            VK_FORMAT_R##bits##G##bits##B##bits##A##bits##_##kind                                  \
    }
    static const VkFormat formats[][3] = {[EPI_U8] = FORMATS(8, UNORM),
                                          [EPI_U16] = FORMATS(16, UINT),
                                          [EPI_I16] = FORMATS(16, SINT),
                                          [EPI_F16] = FORMATS(16, SFLOAT),
                                          [EPI_F32] = FORMATS(32, SFLOAT)};
    (void)context;
    VkFormat chosen = formats[format.scalar][format.channels / 2];
    VkFormatProperties has;
    vkGetPhysicalDeviceFormatProperties(program.physical_device, chosen, &has);
    if (is_output && !(has.optimalTilingFeatures & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT))
        return NULL;

    VkImageUsageFlags usage = is_output ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT;
    test_image *made = test_alloc(sizeof *made);
    made->bytes = (size_t)width * height * format.channels * epi_type_size(format.scalar);
    made->native = app_create_image(&program, chosen, width, height, usage);
    made->texels = app_create_buffer(&program, made->bytes, COPIES);
    made->use =
        (app_use){VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                  is_output ? VK_ACCESS_SHADER_WRITE_BIT : VK_ACCESS_SHADER_READ_BIT,
                  is_output ? VK_IMAGE_LAYOUT_GENERAL : VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    made->description =
        *EPI_VULKAN_IMAGE(.usage = usage, .view = made->native.view, .format = chosen,
                          .layout = made->use.layout, .width = width, .height = height);
    memcpy(made->texels.host, texels, made->bytes);
    app_begin(&program);
    app_upload(&program, &made->native, &made->texels, made->use);
    app_end(&program);
    app_submit(&program);
    return made;
}

epi_status image_adopt(epi_context *context, const test_image *image, int x, int y,
                       epi_buffer **adopted)
{
    epi_vulkan_image part = image->description;
    part.x = x;
    part.y = y;
    return epi_vulkan_adopt_image(context, &part, adopted);
}

void image_read_and_destroy(epi_context *context, test_image *image, void *texels)
{
    (void)context;
    app_begin(&program);
    app_download(&program, &image->texels, &image->native, image->use);
    app_end(&program);
    app_submit(&program);
    memcpy(texels, image->texels.host, image->bytes);
    app_destroy_image(&program, image->native);
    app_destroy_buffer(&program, image->texels);
    free(image);
}
