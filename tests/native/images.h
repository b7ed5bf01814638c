/* What the tests of images need of an API. opencl_images.c and vulkan_images.c each provide it. */
#ifndef EPICYCLE_TESTS_NATIVE_IMAGES_H
#define EPICYCLE_TESTS_NATIVE_IMAGES_H

#include "harness.h"

/* R, RG or RGBA. An 8-bit scalar is normalized, and a 16-bit integer is not. */
typedef struct texel_format {
    int channels;
    epi_type scalar; /* EPI_U8, EPI_U16, EPI_I16, EPI_F16 or EPI_F32 */
} texel_format;

typedef struct test_image test_image;

epi_context *open_for_images(epi_context_options options);
void close_for_images(epi_context *context);

/* An image of that context that kernels only read, or only write; NULL if the device lacks the
 * format. Texels are packed. */
test_image *image_create(epi_context *context, texel_format format, int width, int height,
                         bool is_output, const void *texels);
epi_status image_adopt(epi_context *context, const test_image *image, int x, int y,
                       epi_buffer **adopted);
void image_read_and_destroy(epi_context *context, test_image *image, void *texels);

#endif
