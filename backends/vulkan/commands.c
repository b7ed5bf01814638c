/* Adds launches and copies, with their barriers, to a command buffer: ours or the caller's. */
#include "vulkan/module.h"

#include <string.h>

epi_status vulkan_create_descriptor_pool(const vulkan_device *device, uint32_t launches,
                                         VkDescriptorPool *pool)
{
    const VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, launches * (GPU_MAX_BUFFERS + 1)},
        {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, launches},
        {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, launches},
    };
    VkDescriptorPoolCreateInfo create = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                         .maxSets = launches,
                                         .poolSizeCount = COUNT_OF(sizes),
                                         .pPoolSizes = sizes};
    return VULKAN_CREATE(device, *pool, vkCreateDescriptorPool, &create);
}

epi_status vulkan_create_words(vulkan_device *device, vulkan_memory **words)
{
    epi_allocation allocation = {.bytes = VULKAN_MAX_WORDS * sizeof(uint32_t)};
    TRY(vulkan_memory_create(device, &allocation));
    *words = allocation.memory;
    return EPI_OK;
}

static void add_barrier(const vulkan_device *device, VkCommandBuffer commands)
{
    VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes,
        .dstAccessMask = writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
    };
    device->vk.vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

#define CHECK_USAGE(memory, name) check_usage(memory, VK_BUFFER_USAGE_##name##_BIT, #name)

static epi_status check_usage(const vulkan_memory *memory, VkBufferUsageFlags usage,
                              const char *name)
{
    if (memory->usage & usage) return EPI_OK;
    return FAIL(EPI_ERROR_ARGUMENT, "this needs a VkBuffer with VK_BUFFER_USAGE_%s_BIT", name);
}

epi_status vulkan_add_copy(const vulkan_device *device, VkCommandBuffer commands, epi_ref to,
                           epi_ref from, int64_t bytes)
{
    const vulkan_memory *source = from.memory, *target = to.memory;
    TRY(CHECK_USAGE(source, TRANSFER_SRC));
    TRY(CHECK_USAGE(target, TRANSFER_DST));
    VkBufferCopy region = {.srcOffset = from.offset, .dstOffset = to.offset, .size = bytes};
    add_barrier(device, commands);
    device->vk.vkCmdCopyBuffer(commands, source->buffer, target->buffer, 1, &region);
    return EPI_OK;
}

/* ---- Launches ---- */

/* What a launch binds, by binding number, and the words that tell its kernel where origins lie. */
typedef struct bindings {
    VkDescriptorBufferInfo range[GPU_MAX_BUFFERS + 1];
    uint32_t word[VULKAN_MAX_WORDS];
    int word_count;
} bindings;

/* The bytes that a kernel touches, widened to what a descriptor may start at, and to whole words.
 */
static VkDescriptorBufferInfo bound_range(const gpu_binding *binding)
{
    const vulkan_memory *memory = binding->origin.memory;
    int64_t low = max_i64(0, min_i64(binding->origin.offset + binding->low, memory->bytes - 1));
    int64_t high = max_i64(low + 1, binding->origin.offset + binding->high);
    low -= low % VULKAN_BINDING_ALIGNMENT;
    high = min_i64(round_up(high, GPU_MEMORY_GRAIN), memory->bytes);
    return (VkDescriptorBufferInfo){memory->buffer, low, high - low};
}

static epi_status place_binding(const vulkan_kernel *kernel, int number, const gpu_binding *binding,
                                bindings *bound)
{
    const vulkan_memory *memory = binding->origin.memory;
    if (memory->image.imageView) {
        bound->word[bound->word_count++] = 0;
    } else if (vulkan_is_bound(kernel, number)) {
        TRY(CHECK_USAGE(memory, STORAGE_BUFFER));
        bound->range[number] = bound_range(binding);
        bound->word[bound->word_count++] =
            (uint32_t)(binding->origin.offset - bound->range[number].offset);
    } else {
        TRY(CHECK_USAGE(memory, SHADER_DEVICE_ADDRESS));
        if (memory->address % GPU_MEMORY_GRAIN)
            return FAIL(EPI_ERROR_ALIGNMENT, "bind so large a VkBuffer at a multiple of %d bytes",
                        GPU_MEMORY_GRAIN);
        uint64_t address = memory->address + binding->origin.offset;
        bound->word[bound->word_count++] = (uint32_t)address;
        bound->word[bound->word_count++] = (uint32_t)(address >> 32);
    }
    return EPI_OK;
}

static epi_status write_set(const vulkan_commands *to, const vulkan_kernel *kernel,
                            const gpu_binding *buffers, const bindings *bound, VkDescriptorSet *set)
{
    const vulkan_device *device = to->device;
    VkDescriptorSetAllocateInfo allocate = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = to->descriptors,
        .descriptorSetCount = 1,
        .pSetLayouts = &kernel->set_layout,
    };
    TRY(VULKAN_CALL(device, vkAllocateDescriptorSets, device->handle, &allocate, set));

    VkWriteDescriptorSet writes[GPU_MAX_BUFFERS + 1];
    uint32_t count = 0;
    for (int i = 0; i < kernel->buffer_count + !vulkan_pushes_words(kernel); i++) {
        if (!vulkan_is_bound(kernel, i)) continue;
        const vulkan_memory *memory =
            i < kernel->buffer_count ? buffers[i].origin.memory : to->words;
        writes[count++] = (VkWriteDescriptorSet){
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = *set,
            .dstBinding = i,
            .descriptorCount = 1,
            .descriptorType = vulkan_binding_type(kernel, i),
            .pImageInfo = memory->image.imageView ? &memory->image : NULL,
            .pBufferInfo = memory->image.imageView ? NULL : &bound->range[i],
        };
    }
    device->vk.vkUpdateDescriptorSets(device->handle, count, writes, 0, NULL);
    return EPI_OK;
}

epi_status vulkan_add_launch(const vulkan_commands *to, const vulkan_kernel *kernel,
                             const int64_t groups[3], const gpu_binding *buffers,
                             const uint32_t *parameters)
{
    bindings bound;
    bound.word_count = 0;
    for (int i = 0; i < kernel->buffer_count; i++)
        TRY(place_binding(kernel, i, &buffers[i], &bound));
    memcpy(bound.word + bound.word_count, parameters, kernel->parameter_count * sizeof *parameters);
    if (!vulkan_pushes_words(kernel))
        bound.range[kernel->buffer_count] =
            (VkDescriptorBufferInfo){to->words->buffer, 0, kernel->word_bytes};
    VkDescriptorSet set = VK_NULL_HANDLE;
    TRY(write_set(to, kernel, buffers, &bound, &set));

    const vulkan_device_functions *vk = &to->device->vk;
    if (vulkan_pushes_words(kernel)) {
        vk->vkCmdPushConstants(to->buffer, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               kernel->word_bytes, bound.word);
    } else {
        add_barrier(to->device, to->buffer);
        vk->vkCmdUpdateBuffer(to->buffer, to->words->buffer, 0, kernel->word_bytes, bound.word);
    }
    vk->vkCmdBindPipeline(to->buffer, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
    vk->vkCmdBindDescriptorSets(to->buffer, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, 0, 1,
                                &set, 0, NULL);
    add_barrier(to->device, to->buffer);
    vk->vkCmdDispatch(to->buffer, groups[0], groups[1], groups[2]);
    return EPI_OK;
}
