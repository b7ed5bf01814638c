/* The tests' OpenCL images, made in the context that the library opened and handed out. */
#define CL_TARGET_OPENCL_VERSION 120
#include "images.h"

#include <CL/cl.h>
#include <epicycle/opencl.h>
#include <stdlib.h>

struct test_image {
    cl_mem handle;
    size_t size[3];
};

epi_context *open_for_images(epi_context_options options)
{
    epi_context *context;
    options.backend = "opencl";
    EXPECT_OK(epi_context_create(&options, &context));
    return context;
}

void close_for_images(epi_context *context)
{
    epi_context_destroy(context);
}

static bool has_format(cl_context context, cl_mem_flags access, cl_image_format wanted)
{
    cl_image_format formats[256];
    cl_uint count = 0;
    ck_assert_int_eq(clGetSupportedImageFormats(context, access, CL_MEM_OBJECT_IMAGE2D,
                                                COUNT_OF(formats), formats, &count),
                     CL_SUCCESS);
    for (int i = 0; i < (int)count && i < COUNT_OF(formats); i++)
        if (formats[i].image_channel_order == wanted.image_channel_order &&
            formats[i].image_channel_data_type == wanted.image_channel_data_type)
            return true;
    return false;
}

test_image *image_create(epi_context *context, texel_format format, int width, int height,
                         bool is_output, const void *texels)
{
    static const cl_channel_order orders[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};
    static const cl_channel_type types[] = {[EPI_U8] = CL_UNORM_INT8,
                                            [EPI_U16] = CL_UNSIGNED_INT16,
                                            [EPI_I16] = CL_SIGNED_INT16,
                                            [EPI_F16] = CL_HALF_FLOAT,
                                            [EPI_F32] = CL_FLOAT};
    cl_context native;
    cl_device_id device;
    EXPECT_OK(epi_opencl_context_handle(context, &native, &device));
    cl_image_format texel = {orders[format.channels], types[format.scalar]};
    cl_mem_flags access = is_output ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY;
    if (!has_format(native, access, texel)) return NULL;
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
    cl_int code = CL_SUCCESS;
    test_image *made = test_alloc(sizeof *made);
    *made = (test_image){
        clCreateImage(native, access | CL_MEM_COPY_HOST_PTR, &texel, &shape, (void *)texels, &code),
        {width, height, 1}};
    ck_assert_int_eq(code, CL_SUCCESS);
    return made;
}

epi_status image_adopt(epi_context *context, const test_image *image, int x, int y,
                       epi_buffer **adopted)
{
    return epi_opencl_adopt_image(context, image->handle, x, y, adopted);
}

void image_read_and_destroy(epi_context *context, test_image *image, void *texels)
{
    epi_queue *queue;
    cl_command_queue native;
    EXPECT_OK(epi_queue_create(context, &queue));
    EXPECT_OK(epi_opencl_queue_handle(queue, &native));
    ck_assert_int_eq(clEnqueueReadImage(native, image->handle, CL_TRUE, (size_t[3]){0}, image->size,
                                        0, 0, texels, 0, NULL, NULL),
                     CL_SUCCESS);
    epi_queue_destroy(queue);
    clReleaseMemObject(image->handle);
    free(image);
}
