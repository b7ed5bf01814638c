/* Recordings: queues that add their work to the caller's command buffer, and hold what it uses. */
#include "vulkan/module.h"

#include <stdlib.h>

#define POOL_LAUNCHES 32

typedef struct descriptor_pool {
    VkDescriptorPool handle;
    int launches;
    struct descriptor_pool *next;
} descriptor_pool;

typedef struct vulkan_recording {
    vulkan_queue_base base;
    VkCommandBuffer commands;
    gpu_references used;
    descriptor_pool *pools;
    vulkan_memory *words; /* NULL until a launch needs it */
} vulkan_recording;

epi_status vulkan_recording_create(vulkan_device *device, VkCommandBuffer commands, void **created)
{
    vulkan_recording *recording = malloc(sizeof *recording);
    if (!recording) return FAIL(EPI_ERROR_MEMORY, "out of host memory making a recording");
    *recording = (vulkan_recording){.base = {.gpu = {.device = &device->gpu}, .is_recording = true},
                                    .commands = commands};
    *created = recording;
    return EPI_OK;
}

epi_status vulkan_queue_is_recording(void *handle, int *recording)
{
    *recording = vulkan_is_recording(handle);
    return EPI_OK;
}

epi_status vulkan_recording_restart(void *handle, const void *native)
{
    vulkan_recording *recording = handle;
    vulkan_device *device = vulkan_device_of(recording);
    for (descriptor_pool *pool = recording->pools; pool; pool = pool->next) {
        TRY(VULKAN_CALL(device, vkResetDescriptorPool, device->handle, pool->handle, 0));
        pool->launches = 0;
    }
    gpu_references_clear(&device->gpu, &recording->used);
    recording->commands = *(const VkCommandBuffer *)native;
    return EPI_OK;
}

void vulkan_recording_destroy(void *handle)
{
    vulkan_recording *recording = handle;
    vulkan_device *device = vulkan_device_of(recording);
    for (descriptor_pool *pool = recording->pools, *next; pool; pool = next) {
        next = pool->next;
        device->vk.vkDestroyDescriptorPool(device->handle, pool->handle, NULL);
        free(pool);
    }
    gpu_references_clear(&device->gpu, &recording->used);
    free(recording->used.counted);
    if (recording->words) vulkan_memory_destroy(device, recording->words);
    free(recording);
}

/* Takes room for one launch's set. */
static epi_status find_pool(vulkan_recording *recording, VkDescriptorPool *found)
{
    descriptor_pool **link = &recording->pools;
    while (*link && (*link)->launches == POOL_LAUNCHES) link = &(*link)->next;
    if (!*link) {
        descriptor_pool *added = calloc(1, sizeof *added);
        if (!added) return FAIL(EPI_ERROR_MEMORY, "out of host memory recording work");
        epi_status status = vulkan_create_descriptor_pool(vulkan_device_of(recording),
                                                          POOL_LAUNCHES, &added->handle);
        if (status != EPI_OK) {
            free(added);
            return status;
        }
        *link = added;
    }
    (*link)->launches++;
    *found = (*link)->handle;
    return EPI_OK;
}

epi_status vulkan_recording_launch(void *handle, vulkan_kernel *kernel, const int64_t groups[3],
                                   const gpu_binding *buffers, const uint32_t *parameters)
{
    vulkan_recording *recording = handle;
    vulkan_device *device = vulkan_device_of(recording);
    TRY(gpu_retain_launch(&recording->used, kernel, buffers, kernel->buffer_count));
    if (!vulkan_pushes_words(kernel) && !recording->words)
        TRY(vulkan_create_words(device, &recording->words));
    vulkan_commands to = {device, recording->commands, .words = recording->words};
    TRY(find_pool(recording, &to.descriptors));
    return vulkan_add_launch(&to, kernel, groups, buffers, parameters);
}

epi_status vulkan_recording_copy(void *handle, epi_ref to, epi_ref from, int64_t bytes)
{
    vulkan_recording *recording = handle;
    TRY(gpu_retain(&recording->used, to.memory));
    TRY(gpu_retain(&recording->used, from.memory));
    return vulkan_add_copy(vulkan_device_of(recording), recording->commands, to, from, bytes);
}
