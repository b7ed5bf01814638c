/* Makes compute pipelines, and records their launches in a command buffer. */
#include "vulkan/module.h"

#include <stdlib.h>
#include <string.h>

static bool is_bound(const vulkan_kernel *kernel, int buffer)
{
    return !(kernel->by_address >> buffer & 1);
}

static bool pushes_words(const vulkan_kernel *kernel)
{
    return kernel->word_bytes <= VULKAN_PUSH_BYTES;
}

static epi_status create_layout(VkDevice device, vulkan_kernel *kernel)
{
    VkDescriptorSetLayoutBinding bindings[GPU_MAX_BUFFERS + 1];
    uint32_t count = 0;
    for (int i = 0; i < kernel->buffer_count + !pushes_words(kernel); i++)
        if (is_bound(kernel, i))
            bindings[count++] = (VkDescriptorSetLayoutBinding){
                .binding = i,
                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            };
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = count,
        .pBindings = bindings,
    };
    TRY(VULKAN_CALL(vkCreateDescriptorSetLayout, device, &set, NULL, &kernel->set_layout));

    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kernel->word_bytes};
    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &kernel->set_layout,
        .pushConstantRangeCount = pushes_words(kernel),
        .pPushConstantRanges = &range,
    };
    return VULKAN_CALL(vkCreatePipelineLayout, device, &layout, NULL, &kernel->layout);
}

static epi_status create_pipeline(VkDevice device, const gpu_binary *binary, vulkan_kernel *kernel)
{
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = binary->bytes,
                                     .pCode = binary->data};
    VkComputePipelineCreateInfo create = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = kernel->layout,
    };
    TRY(VULKAN_CALL(vkCreateShaderModule, device, &code, NULL, &create.stage.module));
    epi_status status = VULKAN_CALL(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1, &create,
                                    NULL, &kernel->pipeline);
    vkDestroyShaderModule(device, create.stage.module, NULL);
    return status;
}

epi_status vulkan_kernel_create(gpu_device *gpu, const gpu_source *source, const gpu_binary *binary,
                                void **created)
{
    VkDevice device = ((vulkan_device *)gpu)->handle;
    vulkan_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel) return FAIL(EPI_ERROR_MEMORY, "out of host memory building a kernel");
    kernel->holders = 1;
    kernel->buffer_count = source->buffer_count;
    kernel->parameter_count = source->parameter_count;
    kernel->by_address = source->by_address;
    kernel->word_bytes =
        sizeof(uint32_t) *
        (source->buffer_count + __builtin_popcount(source->by_address) + source->parameter_count);

    epi_status status = create_layout(device, kernel);
    if (status == EPI_OK) status = create_pipeline(device, binary, kernel);
    if (status == EPI_OK)
        *created = kernel;
    else
        vulkan_kernel_release(gpu, kernel);
    return status;
}

void vulkan_kernel_release(gpu_device *gpu, void *handle)
{
    VkDevice device = ((vulkan_device *)gpu)->handle;
    vulkan_kernel *kernel = handle;
    if (--kernel->holders > 0) return;
    vkDestroyPipeline(device, kernel->pipeline, NULL);
    vkDestroyPipelineLayout(device, kernel->layout, NULL);
    vkDestroyDescriptorSetLayout(device, kernel->set_layout, NULL);
    free(kernel);
}

void vulkan_record_barrier(VkCommandBuffer commands)
{
    VkPipelineStageFlags stages =
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes,
        .dstAccessMask = writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
    };
    vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

/* The bytes that a kernel touches, widened to what a descriptor may start and end at. */
static VkDescriptorBufferInfo bound_range(const gpu_binding *binding)
{
    const vulkan_memory *memory = binding->origin.memory;
    int64_t low = max_i64(0, min_i64(binding->origin.offset + binding->low, memory->bytes - 1));
    int64_t high = max_i64(low + 1, min_i64(binding->origin.offset + binding->high, memory->bytes));
    low -= low % VULKAN_BINDING_ALIGNMENT;
    return (VkDescriptorBufferInfo){memory->buffer, low, round_up(high, GPU_MEMORY_GRAIN) - low};
}

/* `ranges` has an entry for each binding number, with no buffer where there is no binding. */
static epi_status bind_ranges(const vulkan_recording *recording, const vulkan_kernel *kernel,
                              const VkDescriptorBufferInfo *ranges)
{
    VkDescriptorSetAllocateInfo allocate = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = recording->descriptors,
        .descriptorSetCount = 1,
        .pSetLayouts = &kernel->set_layout,
    };
    VkDescriptorSet set = VK_NULL_HANDLE;
    TRY(VULKAN_CALL(vkAllocateDescriptorSets, recording->device, &allocate, &set));

    VkWriteDescriptorSet writes[GPU_MAX_BUFFERS + 1];
    uint32_t count = 0;
    for (int i = 0; i <= kernel->buffer_count; i++)
        if (ranges[i].buffer)
            writes[count++] = (VkWriteDescriptorSet){
                .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                .dstSet = set,
                .dstBinding = i,
                .descriptorCount = 1,
                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .pBufferInfo = &ranges[i],
            };
    vkUpdateDescriptorSets(recording->device, count, writes, 0, NULL);
    vkCmdBindDescriptorSets(recording->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, 0,
                            1, &set, 0, NULL);
    return EPI_OK;
}

epi_status vulkan_record_launch(const vulkan_recording *recording, const vulkan_kernel *kernel,
                                const int64_t groups[3], const gpu_binding *buffers,
                                const uint32_t *parameters)
{
    VkDescriptorBufferInfo ranges[GPU_MAX_BUFFERS + 1] = {0};
    uint32_t words[VULKAN_MAX_WORDS], *word = words;
    for (int i = 0; i < kernel->buffer_count; i++) {
        epi_ref origin = buffers[i].origin;
        if (is_bound(kernel, i)) {
            ranges[i] = bound_range(&buffers[i]);
            *word++ = (uint32_t)(origin.offset - ranges[i].offset);
        } else {
            uint64_t address = ((const vulkan_memory *)origin.memory)->address + origin.offset;
            *word++ = (uint32_t)address;
            *word++ = (uint32_t)(address >> 32);
        }
    }
    memcpy(word, parameters, kernel->parameter_count * sizeof *word);

    VkCommandBuffer commands = recording->commands;
    if (pushes_words(kernel)) {
        vkCmdPushConstants(commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           kernel->word_bytes, words);
    } else {
        vulkan_record_barrier(commands);
        vkCmdUpdateBuffer(commands, recording->words, 0, kernel->word_bytes, words);
        ranges[kernel->buffer_count] =
            (VkDescriptorBufferInfo){recording->words, 0, kernel->word_bytes};
    }
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
    TRY(bind_ranges(recording, kernel, ranges));
    vulkan_record_barrier(commands);
    vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
    return EPI_OK;
}
