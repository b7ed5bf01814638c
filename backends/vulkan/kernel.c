/* Makes compute pipelines. */
#include "vulkan/module.h"

#include <stdlib.h>

VkDescriptorType vulkan_binding_type(const vulkan_kernel *kernel, int binding)
{
    if (kernel->read_images >> binding & 1) return VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    return kernel->written_images >> binding & 1 ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                                 : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

static epi_status create_layout(const vulkan_device *device, vulkan_kernel *kernel)
{
    VkDescriptorSetLayoutBinding bindings[GPU_MAX_BUFFERS + 1];
    uint32_t count = 0;
    for (int i = 0; i < kernel->buffer_count + !vulkan_pushes_words(kernel); i++)
        if (vulkan_is_bound(kernel, i))
            bindings[count++] = (VkDescriptorSetLayoutBinding){
                .binding = i,
                .descriptorType = vulkan_binding_type(kernel, i),
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            };
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = count,
        .pBindings = bindings,
    };
    TRY(VULKAN_CREATE(device, kernel->set_layout, vkCreateDescriptorSetLayout, &set));

    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kernel->word_bytes};
    VkPipelineLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &kernel->set_layout,
        .pushConstantRangeCount = vulkan_pushes_words(kernel),
        .pPushConstantRanges = &range,
    };
    return VULKAN_CREATE(device, kernel->layout, vkCreatePipelineLayout, &layout);
}

static epi_status create_pipeline(const vulkan_device *device, const gpu_binary *binary,
                                  vulkan_kernel *kernel)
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
    TRY(VULKAN_CREATE(device, create.stage.module, vkCreateShaderModule, &code));
    epi_status status = VULKAN_CREATE(device, kernel->pipeline, vkCreateComputePipelines,
                                      VK_NULL_HANDLE, 1, &create);
    device->vk.vkDestroyShaderModule(device->handle, create.stage.module, NULL);
    return status;
}

static void destroy(gpu_device *gpu, gpu_counted *held)
{
    const vulkan_device *device = (vulkan_device *)gpu;
    vulkan_kernel *kernel = (vulkan_kernel *)held;
    device->vk.vkDestroyPipeline(device->handle, kernel->pipeline, NULL);
    device->vk.vkDestroyPipelineLayout(device->handle, kernel->layout, NULL);
    device->vk.vkDestroyDescriptorSetLayout(device->handle, kernel->set_layout, NULL);
    free(kernel);
}

epi_status vulkan_kernel_create(gpu_device *gpu, const gpu_source *source, const gpu_binary *binary,
                                void **created)
{
    const vulkan_device *device = (vulkan_device *)gpu;
    vulkan_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel) return FAIL(EPI_ERROR_MEMORY, "out of host memory building a kernel");
    int words =
        source->buffer_count + __builtin_popcount(source->by_address) + source->parameter_count;
    *kernel = (vulkan_kernel){
        .counted = {1, destroy},
        .buffer_count = source->buffer_count,
        .parameter_count = source->parameter_count,
        .by_address = source->by_address,
        .read_images = source->read_images,
        .written_images = source->written_images,
        .word_bytes = words * sizeof(uint32_t),
    };
    epi_status status = create_layout(device, kernel);
    if (status == EPI_OK) status = create_pipeline(device, binary, kernel);
    if (status == EPI_OK)
        *created = kernel;
    else
        destroy(gpu, &kernel->counted);
    return status;
}
