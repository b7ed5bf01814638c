/* What any Vulkan program has before it meets Epicycle. */
#include "vulkan_app.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

static const VkImageSubresourceRange whole_image = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

static void check(VkResult result, const char *call)
{
    if (result >= VK_SUCCESS) return;
    fprintf(stderr, "%s failed with %d\n", call, (int)result);
    exit(EXIT_FAILURE);
}

/* The first device, and its first queue that can compute. */
static void create_device(app *self)
{
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(self->instance, &count, &self->physical_device));
    CHECK(count ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER);
    VkQueueFamilyProperties families[16];
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(self->physical_device, &count, families);
    while (self->queue_family + 1 < count &&
           !(families[self->queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        self->queue_family++;

    self->timeline.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES;
    self->timeline.timelineSemaphore = VK_TRUE;
    self->features.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    self->features.pNext = &self->timeline;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = self->queue_family, .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &self->features,
                                 .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    CHECK(vkCreateDevice(self->physical_device, &device, NULL, &self->device));
    vkGetDeviceQueue(self->device, self->queue_family, 0, &self->queue);
}

void app_create_commands(app *self)
{
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = self->queue_family};
    CHECK(vkCreateCommandPool(self->device, &pool, NULL, &self->pool));
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = self->pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(self->device, &one, &self->commands));
}

void app_open(app *self)
{
    *self = (app){.queue_lock = PTHREAD_MUTEX_INITIALIZER};
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = APP_VERSION};
    VkInstanceCreateInfo instance = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
    CHECK(vkCreateInstance(&instance, NULL, &self->instance));
    create_device(self);
    app_create_commands(self);
}

void app_close(app *self)
{
    vkDestroyCommandPool(self->device, self->pool, NULL);
    vkDestroyDevice(self->device, NULL);
    vkDestroyInstance(self->instance, NULL);
}

void app_lock_queue(void *self)
{
    pthread_mutex_lock(&((app *)self)->queue_lock);
}

void app_unlock_queue(void *self)
{
    pthread_mutex_unlock(&((app *)self)->queue_lock);
}

void app_begin(app *self)
{
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CHECK(vkResetCommandPool(self->device, self->pool, 0));
    CHECK(vkBeginCommandBuffer(self->commands, &begin));
}

void app_end(app *self)
{
    CHECK(vkEndCommandBuffer(self->commands));
}

void app_submit(app *self)
{
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBuffers = &self->commands};
    app_lock_queue(self);
    CHECK(vkQueueSubmit(self->queue, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(self->queue));
    app_unlock_queue(self);
}

/* ---- Buffers and images ---- */

static VkDeviceMemory allocate(const app *self, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags flags)
{
    VkPhysicalDeviceMemoryProperties has;
    vkGetPhysicalDeviceMemoryProperties(self->physical_device, &has);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           (has.memoryTypes[type].propertyFlags & flags) != flags)
        type++;
    VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type};
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(self->device, &request, NULL, &memory));
    return memory;
}

app_buffer app_create_buffer(const app *self, VkDeviceSize bytes, VkBufferUsageFlags usage)
{
    app_buffer made;
    VkMemoryRequirements needs;
    VkBufferCreateInfo create = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes,
                                 .usage = usage};
    CHECK(vkCreateBuffer(self->device, &create, NULL, &made.handle));
    vkGetBufferMemoryRequirements(self->device, made.handle, &needs);
    made.memory = allocate(
        self, needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(self->device, made.handle, made.memory, 0));
    CHECK(vkMapMemory(self->device, made.memory, 0, VK_WHOLE_SIZE, 0, &made.host));
    return made;
}

void app_destroy_buffer(const app *self, app_buffer buffer)
{
    vkDestroyBuffer(self->device, buffer.handle, NULL);
    vkFreeMemory(self->device, buffer.memory, NULL);
}

app_image app_create_image(const app *self, VkFormat format, uint32_t width, uint32_t height,
                           VkImageUsageFlags usage)
{
    app_image made = {.width = width, .height = height};
    VkMemoryRequirements needs;
    VkImageCreateInfo create = {
        VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = format,
        .extent = {width, height, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    };
    CHECK(vkCreateImage(self->device, &create, NULL, &made.handle));
    vkGetImageMemoryRequirements(self->device, made.handle, &needs);
    made.memory = allocate(self, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    CHECK(vkBindImageMemory(self->device, made.handle, made.memory, 0));
    VkImageViewCreateInfo view = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = made.handle,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format,
                                  .subresourceRange = whole_image};
    CHECK(vkCreateImageView(self->device, &view, NULL, &made.view));
    return made;
}

void app_destroy_image(const app *self, app_image image)
{
    vkDestroyImageView(self->device, image.view, NULL);
    vkDestroyImage(self->device, image.handle, NULL);
    vkFreeMemory(self->device, image.memory, NULL);
}

/* ---- Commands ---- */

void app_barrier(const app *self, app_use earlier, app_use next)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, earlier.access, next.access};
    vkCmdPipelineBarrier(self->commands, earlier.stages, next.stages, 0, 1, &barrier, 0, NULL, 0,
                         NULL);
}

void app_image_barrier(const app *self, const app_image *image, app_use earlier, app_use next)
{
    VkImageMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = earlier.access,
        .dstAccessMask = next.access,
        .oldLayout = earlier.layout,
        .newLayout = next.layout,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image->handle,
        .subresourceRange = whole_image,
    };
    vkCmdPipelineBarrier(self->commands, earlier.stages, next.stages, 0, 0, NULL, 0, NULL, 1,
                         &barrier);
}

static VkBufferImageCopy all_of(const app_image *image)
{
    return (VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                               .imageExtent = {image->width, image->height, 1}};
}

void app_upload(const app *self, const app_image *to, const app_buffer *from, app_use next)
{
    app_use copy = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                    VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL};
    VkBufferImageCopy region = all_of(to);
    app_image_barrier(self, to, (app_use){.stages = VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT}, copy);
    vkCmdCopyBufferToImage(self->commands, from->handle, to->handle, copy.layout, 1, &region);
    app_image_barrier(self, to, copy, next);
}

void app_download(const app *self, const app_buffer *to, const app_image *from, app_use earlier)
{
    app_use copy = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                    VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    VkBufferImageCopy region = all_of(from);
    app_image_barrier(self, from, earlier, copy);
    vkCmdCopyImageToBuffer(self->commands, from->handle, copy.layout, to->handle, 1, &region);
    app_barrier(self, (app_use){copy.stages, .access = VK_ACCESS_TRANSFER_WRITE_BIT},
                (app_use){VK_PIPELINE_STAGE_HOST_BIT, .access = VK_ACCESS_HOST_READ_BIT});
}
