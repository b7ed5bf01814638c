/* Vulkan buffers, each with an allocation of its own, on the device or mapped on the host. */
#include "vulkan/module.h"

#include <inttypes.h>
#include <stdlib.h>

#define LOCAL VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
#define MAPPED (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define CACHED VK_MEMORY_PROPERTY_HOST_CACHED_BIT

/* Vulkan lists the types with fewer other flags, and the faster ones, first. */
static int find_type(const vulkan_adapter *adapter, uint32_t allowed, VkMemoryPropertyFlags flags)
{
    for (uint32_t i = 0; i < adapter->memory.memoryTypeCount; i++)
        if ((allowed >> i & 1) && (adapter->memory.memoryTypes[i].propertyFlags & flags) == flags)
            return (int)i;
    return -1;
}

static epi_status choose_type(const vulkan_adapter *adapter, const VkMemoryRequirements *needs,
                              bool pinned, uint32_t *chosen)
{
    int type = find_type(adapter, needs->memoryTypeBits, pinned ? MAPPED | CACHED : LOCAL);
    if (type < 0) type = find_type(adapter, needs->memoryTypeBits, MAPPED);
    if (type < 0) return FAIL(EPI_ERROR_DRIVER, "the Vulkan device has no memory for buffers");
    uint64_t heap = adapter->memory.memoryHeaps[adapter->memory.memoryTypes[type].heapIndex].size;
    if (needs->size > heap)
        return FAIL(EPI_ERROR_MEMORY,
                    "a buffer of %" PRIu64 " bytes is larger than the device's heap of %" PRIu64,
                    (uint64_t)needs->size, heap);
    *chosen = type;
    return EPI_OK;
}

VkDeviceAddress vulkan_address_of(const vulkan_device *device, VkBuffer buffer)
{
    VkBufferDeviceAddressInfo which = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = buffer};
    return device->vk.vkGetBufferDeviceAddress(device->handle, &which);
}

static epi_status allocate(const vulkan_device *device, epi_allocation *request,
                           vulkan_memory *memory)
{
    bool pinned = request->kind == EPI_ALLOCATE_PINNED;
    bool addressed = device->gpu.caps.has_addresses;
    VkBufferCreateInfo create = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = memory->bytes,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 (addressed ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0),
    };
    TRY(VULKAN_CREATE(device, memory->buffer, vkCreateBuffer, &create));
    memory->usage = create.usage;
    VkMemoryRequirements needs;
    device->vk.vkGetBufferMemoryRequirements(device->handle, memory->buffer, &needs);

    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo size = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = addressed ? &flags : NULL,
                                 .allocationSize = needs.size};
    TRY(choose_type(device->adapter, &needs, pinned, &size.memoryTypeIndex));
    TRY(VULKAN_CREATE(device, memory->allocation, vkAllocateMemory, &size));
    TRY(VULKAN_CALL(device, vkBindBufferMemory, device->handle, memory->buffer, memory->allocation,
                    0));
    if (addressed) memory->address = vulkan_address_of(device, memory->buffer);
    if (!pinned) return EPI_OK;
    return VULKAN_CALL(device, vkMapMemory, device->handle, memory->allocation, 0, VK_WHOLE_SIZE, 0,
                       &request->host);
}

static void forget(gpu_device *gpu, gpu_held *memory)
{
    (void)gpu;
    free(memory);
}

static void release(gpu_device *gpu, gpu_held *held)
{
    vulkan_device *device = (vulkan_device *)gpu;
    vulkan_memory *memory = (vulkan_memory *)held;
    device->vk.vkDestroyBuffer(device->handle, memory->buffer, NULL);
    device->vk.vkFreeMemory(device->handle, memory->allocation, NULL);
    device->allocations--;
    free(memory);
}

epi_status vulkan_memory_start(vulkan_memory **memory)
{
    *memory = malloc(sizeof **memory);
    if (!*memory) return FAIL(EPI_ERROR_MEMORY, "out of host memory making a buffer");
    **memory = (vulkan_memory){.held = {1, forget}};
    return EPI_OK;
}

epi_status vulkan_memory_create(void *opened, epi_allocation *allocation)
{
    vulkan_device *device = opened;
    if (allocation->kind == EPI_ALLOCATE_WRAP)
        return FAIL(EPI_ERROR_UNSUPPORTED, "Vulkan cannot pin the caller's memory");
    if (allocation->bytes > device->gpu.caps.max_buffer_bytes)
        return FAIL(EPI_ERROR_LIMIT,
                    "a buffer of %" PRId64 " bytes is past this Vulkan device's limit of %" PRId64,
                    allocation->bytes, device->gpu.caps.max_buffer_bytes);
    vulkan_memory *memory;
    TRY(vulkan_memory_start(&memory));
    memory->held.destroy = release;
    memory->bytes = round_up(allocation->bytes, GPU_MEMORY_GRAIN);

    uint32_t most = device->adapter->properties.limits.maxMemoryAllocationCount;
    epi_status status =
        device->allocations++ < most
            ? allocate(device, allocation, memory)
            : FAIL(EPI_ERROR_LIMIT, "this Vulkan device holds at most %u buffers and tables", most);
    if (status == EPI_OK)
        allocation->memory = memory;
    else
        release(&device->gpu, &memory->held);
    return status;
}

void vulkan_memory_destroy(void *opened, void *handle)
{
    if (((vulkan_memory *)handle)->was_queued) vulkan_finish_all_lanes(opened);
    gpu_let_go(opened, handle);
}
