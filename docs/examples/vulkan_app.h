/* What any Vulkan program has before it meets Epicycle: a device, buffers, images and a command
 * buffer. Each function exits if Vulkan fails. */
#ifndef VULKAN_APP_H
#define VULKAN_APP_H

#include <pthread.h>
#include <vulkan/vulkan_core.h>

typedef struct app {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkPhysicalDeviceFeatures2 features; /* as enabled: timeline semaphores alone */
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline;
    uint32_t queue_family;
    VkQueue queue;
    pthread_mutex_t queue_lock;
    VkCommandPool pool;
    VkCommandBuffer commands;
} app;

#define APP_VERSION VK_API_VERSION_1_2

void app_open(app *self);
void app_create_commands(app *self); /* the last step of app_open */
void app_close(app *self);
void app_lock_queue(void *self);
void app_unlock_queue(void *self);

/* The command buffer is begun, ended, and then submitted and waited for, once or more. */
void app_begin(app *self);
void app_end(app *self);
void app_submit(app *self);

/* Mapped and coherent. */
typedef struct app_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *host;
} app_buffer;

app_buffer app_create_buffer(const app *self, VkDeviceSize bytes, VkBufferUsageFlags usage);
void app_destroy_buffer(const app *self, app_buffer buffer);

/* Can be copied to and from, besides its own usage. */
typedef struct app_image {
    VkImage handle;
    VkImageView view;
    VkDeviceMemory memory;
    uint32_t width, height;
} app_image;

app_image app_create_image(const app *self, VkFormat format, uint32_t width, uint32_t height,
                           VkImageUsageFlags usage);
void app_destroy_image(const app *self, app_image image);

/* One side of a barrier. */
typedef struct app_use {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
    VkImageLayout layout;
} app_use;

/* These add commands. An upload leaves the image ready for `next`; a download takes it from
 * `earlier`, and leaves the buffer ready for the host. */
void app_barrier(const app *self, app_use earlier, app_use next);
void app_image_barrier(const app *self, const app_image *image, app_use earlier, app_use next);
void app_upload(const app *self, const app_image *to, const app_buffer *from, app_use next);
void app_download(const app *self, const app_buffer *to, const app_image *from, app_use earlier);

#endif
