/* Blurs a Vulkan program's image by FFT convolution, inside the program's own command buffer. The
 * forward transform samples an 8-bit image, and the inverse writes a floating-point one. */
#include "vulkan_app.h"

#include <epicycle/epicycle.h>
#include <epicycle/vulkan.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The transform is larger than the image by at least the radius, so that no edge wraps round. */
enum { WIDTH = 100, HEIGHT = 60, CHANNELS = 4, RADIUS = 5, COLUMNS = 112, ROWS = 72 };
enum { BINS = ROWS * (COLUMNS / 2 + 1), VALUES = WIDTH * HEIGHT * CHANNELS };

typedef struct blur {
    epi_plan *forward, *inverse;
    epi_buffer *response, *spectra;
} blur;

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(EXIT_FAILURE);
}

/* A lens's blur: a disc. */
static float weight(int y, int x)
{
    return x * x + y * y <= RADIUS * RADIUS ? 1.0f / 81 : 0;
}

static epi_buffer *transform_weights(epi_context *context)
{
    static float weights[ROWS][COLUMNS];
    for (int y = -RADIUS; y <= RADIUS; y++)
        for (int x = -RADIUS; x <= RADIUS; x++)
            weights[(y + ROWS) % ROWS][(x + COLUMNS) % COLUMNS] = weight(y, x);
    epi_plan *plan;
    epi_buffer *response;
    check(epi_plan_fft(
        context, &EPI_FFT(.kind = EPI_R2C, .rank = 2, .n = {ROWS, COLUMNS}, .batch = 1), &plan));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, 2 * sizeof(float) * BINS, &response));
    check(epi_run(plan, epi_context_queue(context), EPI_ALL_ROWS,
                  EPI_RUN(.slot = {EPI_VIEW(.host = weights), EPI_VIEW(.buffer = response)})));
    epi_plan_destroy(plan);
    return response;
}

/* The batch runs over the channels. Past the image, the input is zero and the output is dropped. */
static blur plan_blur(epi_context *context)
{
    blur made = {.response = transform_weights(context)};
    const epi_layout *image = EPI_LAYOUT(.image = 1, .extent = {HEIGHT, WIDTH});
    check(epi_plan_fft(
        context,
        &EPI_FFT(.kind = EPI_R2C, .rank = 2, .n = {ROWS, COLUMNS}, .batch = CHANNELS, .in = image),
        &made.forward));
    check(epi_plan_fft(context,
                       &EPI_FFT(.kind = EPI_C2R, .rank = 2, .n = {ROWS, COLUMNS}, .batch = CHANNELS,
                                .scaling = EPI_SCALE_INVERSE, .out = image),
                       &made.inverse));
    check(epi_buffer_create(context, EPI_MEMORY_DEVICE, 2 * sizeof(float) * BINS * CHANNELS,
                            &made.spectra));
    return made;
}

static void record_blur(const blur *self, epi_queue *recording, epi_buffer *in, epi_buffer *out)
{
    const epi_view *spectra =
        EPI_VIEW(.type = EPI_CF32, .buffer = self->spectra, .rank = 2, .shape = {CHANNELS, BINS});
    const epi_view *response = EPI_VIEW(.type = EPI_CF32, .buffer = self->response, .rank = 2,
                                        .shape = {CHANNELS, BINS}, .stride = {0, 1});
    check(epi_exec(self->forward, recording, EPI_FORWARD, in, self->spectra));
    check(epi_mul(recording, spectra, response, spectra, NULL));
    check(epi_exec(self->inverse, recording, EPI_INVERSE, self->spectra, out));
}

static epi_buffer *adopt(epi_context *context, const app_image *image, VkFormat format,
                         VkImageUsageFlags usage, VkImageLayout layout)
{
    epi_buffer *adopted;
    check(epi_vulkan_adopt_image(context,
                                 EPI_VULKAN_IMAGE(.view = image->view, .format = format,
                                                  .usage = usage, .layout = layout, .width = WIDTH,
                                                  .height = HEIGHT),
                                 &adopted));
    return adopted;
}

/* Against the convolution's own definition. */
static double largest_error(const uint8_t *sharp, const float *blurred)
{
    double largest = 0;
    for (int i = 0; i < VALUES; i++) {
        int x = i / CHANNELS % WIDTH, y = i / CHANNELS / WIDTH;
        double sum = 0;
        for (int v = -RADIUS; v <= RADIUS; v++)
            for (int u = -RADIUS; u <= RADIUS; u++)
                if (y + v >= 0 && y + v < HEIGHT && x + u >= 0 && x + u < WIDTH)
                    sum += weight(v, u) * (sharp[i + (v * WIDTH + u) * CHANNELS] / 255.0);
        if (!(fabs(blurred[i] - sum) <= largest)) largest = fabs(blurred[i] - sum);
        if (isnan(largest)) break;
    }
    return largest;
}

int main(void)
{
    app vk;
    app_open(&vk);
    VkBufferUsageFlags copies = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    app_buffer pixels = app_create_buffer(&vk, VALUES, copies);
    app_buffer result = app_create_buffer(&vk, VALUES * sizeof(float), copies);
    app_image sharp =
        app_create_image(&vk, VK_FORMAT_R8G8B8A8_UNORM, WIDTH, HEIGHT, VK_IMAGE_USAGE_SAMPLED_BIT);
    app_image blurred = app_create_image(&vk, VK_FORMAT_R32G32B32A32_SFLOAT, WIDTH, HEIGHT,
                                         VK_IMAGE_USAGE_STORAGE_BIT);
    for (int i = 0; i < VALUES; i++) { /* a chequerboard of another size in each channel */
        int side = 4 + 3 * (i % CHANNELS), texel = i / CHANNELS;
        ((uint8_t *)pixels.host)[i] = (texel % WIDTH / side + texel / WIDTH / side) % 2 ? 255 : 0;
    }

    epi_context *context;
    check(epi_vulkan_adopt_device(
        EPI_VULKAN_DEVICE(.api_version = APP_VERSION,
                          .get_instance_proc_addr = vkGetInstanceProcAddr, .instance = vk.instance,
                          .physical_device = vk.physical_device, .device = vk.device,
                          .features = &vk.features, .queue = vk.queue,
                          .queue_family = vk.queue_family, .lock_queue = app_lock_queue,
                          .unlock_queue = app_unlock_queue, .user = &vk),
        NULL, &context));
    blur lens = plan_blur(context);

    /* How the library uses each image, for the program's barriers. */
    app_use read = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                    VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    app_use write = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                     VK_IMAGE_LAYOUT_GENERAL};
    epi_buffer *in =
        adopt(context, &sharp, VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_USAGE_SAMPLED_BIT, read.layout);
    epi_buffer *out = adopt(context, &blurred, VK_FORMAT_R32G32B32A32_SFLOAT,
                            VK_IMAGE_USAGE_STORAGE_BIT, write.layout);

    epi_queue *recording;
    app_begin(&vk);
    app_upload(&vk, &sharp, &pixels, read);
    app_image_barrier(&vk, &blurred, (app_use){.stages = VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT}, write);
    check(epi_vulkan_record(context, vk.commands, &recording));
    record_blur(&lens, recording, in, out);
    app_download(&vk, &result, &blurred, write);
    app_end(&vk);
    app_submit(&vk);
    epi_queue_destroy(recording); /* now that its work is done */

    double error = largest_error(pixels.host, result.host);
    printf("largest error: %.1e\n", error);

    epi_buffer_destroy(in);
    epi_buffer_destroy(out);
    epi_buffer_destroy(lens.response);
    epi_buffer_destroy(lens.spectra);
    epi_plan_destroy(lens.forward);
    epi_plan_destroy(lens.inverse);
    epi_context_destroy(context);
    app_destroy_image(&vk, sharp);
    app_destroy_image(&vk, blurred);
    app_destroy_buffer(&vk, pixels);
    app_destroy_buffer(&vk, result);
    app_close(&vk);
    return error < 2e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}
