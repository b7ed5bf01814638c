/* Opens a Vulkan device and its lanes. */
#include "vulkan/module.h"

#include <stdlib.h>

static epi_status create_handle(vulkan_device *device)
{
    const vulkan_adapter *adapter = device->adapter;
    float priorities[VULKAN_LANES];
    for (int i = 0; i < VULKAN_LANES; i++) priorities[i] = 0.5f;
    VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter->family,
                                      .queueCount = adapter->family_queues,
                                      .pQueuePriorities = priorities};
    VkDeviceCreateInfo create = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .pNext = &adapter->features11,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queues,
                                 .pEnabledFeatures = &adapter->features};
    VkDevice handle = VK_NULL_HANDLE;
    TRY(VULKAN_CALL(vkCreateDevice, adapter->handle, &create, NULL, &handle));
    device->handle = handle;
    return EPI_OK;
}

static epi_status create_lanes(vulkan_device *device)
{
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo create = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                    .pNext = &type};
    for (uint32_t i = 0; i < VULKAN_LANES; i++) {
        vulkan_lane *lane = &device->lanes[i];
        vkGetDeviceQueue(device->handle, device->adapter->family,
                         i % device->adapter->family_queues, &lane->queue);
        TRY(VULKAN_CALL(vkCreateSemaphore, device->handle, &create, NULL, &lane->timeline));
    }
    return EPI_OK;
}

epi_status vulkan_device_open(int32_t index, const epi_context_options *options, void **opened)
{
    vulkan_device *device = calloc(1, sizeof *device);
    if (!device) return FAIL(EPI_ERROR_MEMORY, "out of host memory opening a Vulkan device");
    device->adapter = vulkan_adapter_at(index);
    device->gpu.target = &vulkan_target;
    device->gpu.caps = vulkan_adapter_caps(device->adapter);
    vulkan_identify_compiler(device);
    pthread_mutex_init(&device->lock, NULL);

    epi_status status = gpu_device_init(&device->gpu, options);
    if (status == EPI_OK) status = create_handle(device);
    if (status == EPI_OK) status = create_lanes(device);
    if (status == EPI_OK)
        *opened = device;
    else
        vulkan_device_close(device);
    return status;
}

void vulkan_device_close(void *opened)
{
    vulkan_device *device = opened;
    if (device->handle) vkDeviceWaitIdle(device->handle);
    gpu_device_release(&device->gpu);
    if (device->handle) {
        for (int i = 0; i < VULKAN_LANES; i++)
            vkDestroySemaphore(device->handle, device->lanes[i].timeline, NULL);
        vkDestroyDevice(device->handle, NULL);
    }
    pthread_mutex_destroy(&device->lock);
    free(device);
}

/* Unlike vkDeviceWaitIdle, this lets other threads go on submitting. */
void vulkan_finish_all_lanes(vulkan_device *device)
{
    VkSemaphore timelines[VULKAN_LANES];
    uint64_t values[VULKAN_LANES];
    pthread_mutex_lock(&device->lock);
    for (int i = 0; i < VULKAN_LANES; i++) {
        timelines[i] = device->lanes[i].timeline;
        values[i] = device->lanes[i].submitted;
    }
    pthread_mutex_unlock(&device->lock);
    VkSemaphoreWaitInfo wait = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = VULKAN_LANES,
                                .pSemaphores = timelines,
                                .pValues = values};
    vkWaitSemaphores(device->handle, &wait, UINT64_MAX);
}
