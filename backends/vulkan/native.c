/* Adopts a caller's Vulkan buffers, images and command buffers, and hands out our handles. */
#include "vulkan/module.h"

#include <inttypes.h>

static epi_status adopt_buffer(const vulkan_device *device, const epi_vulkan_buffer *native,
                               epi_adopted *made)
{
    /* Kernels may reach 8- and 16-bit values through the word that holds them. */
    int64_t end = native->offset + native->bytes;
    if (end % (int64_t)sizeof(uint32_t))
        return FAIL(EPI_ERROR_ALIGNMENT,
                    "native->offset and native->bytes add up to %" PRId64
                    "; end the range at a multiple of 4",
                    end);
    vulkan_memory *memory;
    TRY(vulkan_memory_start(&memory));
    memory->buffer = native->buffer;
    memory->usage = native->usage;
    memory->bytes = end;
    if (device->gpu.caps.has_addresses && native->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        memory->address = vulkan_address_of(device, native->buffer);
    *made = (epi_adopted){
        memory, (uint64_t)native->buffer, native->offset, native->bytes,
        .flags = native->usage & VK_BUFFER_USAGE_TRANSFER_SRC_BIT ? 0 : EPI_ADOPTED_NO_DOWNLOAD};
    return EPI_OK;
}

/* What a shader gets from the format; 0 if it cannot fetch from it. Core Vulkan numbers its formats
 * in runs of the same few kinds, in which each SINT follows its UINT. */
static epi_type sampled_type(VkFormat format)
{
    static const struct {
        VkFormat first_unsigned, last;
        int period;
    } runs[] = {
        {VK_FORMAT_R8_UINT, VK_FORMAT_A8B8G8R8_SINT_PACK32, 7},
        {VK_FORMAT_A2R10G10B10_UINT_PACK32, VK_FORMAT_A2B10G10R10_SINT_PACK32, 6},
        {VK_FORMAT_R16_UINT, VK_FORMAT_R16G16B16A16_SINT, 7},
        {VK_FORMAT_R32_UINT, VK_FORMAT_R32G32B32A32_SINT, 3},
        {VK_FORMAT_S8_UINT, VK_FORMAT_S8_UINT, 1},
    };
    if (format >= VK_FORMAT_R64_UINT && format <= VK_FORMAT_R64G64B64A64_SFLOAT) return 0;
    for (int i = 0; i < COUNT_OF(runs); i++) {
        if (format < runs[i].first_unsigned || format > runs[i].last) continue;
        int kind = (int)(format - runs[i].first_unsigned) % runs[i].period;
        if (kind < 2) return kind ? EPI_I32 : EPI_U32;
    }
    return EPI_F32;
}

static void describe_storage(VkFormat format, epi_adopted *made)
{
    static const VkFormat formats[][3] = {
        {VK_FORMAT_R16_SFLOAT, VK_FORMAT_R16G16_SFLOAT, VK_FORMAT_R16G16B16A16_SFLOAT},
        {VK_FORMAT_R32_SFLOAT, VK_FORMAT_R32G32_SFLOAT, VK_FORMAT_R32G32B32A32_SFLOAT},
    };
    for (int is_single = 0; is_single < 2; is_single++)
        for (int i = 0; i < 3; i++) {
            if (formats[is_single][i] != format) continue;
            made->written_as = is_single ? EPI_F32 : EPI_F16;
            made->channels = 1 << i;
        }
}

static bool shaders_can_read(VkImageLayout layout)
{
    switch (layout) {
    case VK_IMAGE_LAYOUT_GENERAL:
    case VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL:
    case VK_IMAGE_LAYOUT_READ_ONLY_OPTIMAL:
    case VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL:
    case VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_OPTIMAL:
    case VK_IMAGE_LAYOUT_STENCIL_READ_ONLY_OPTIMAL:
    case VK_IMAGE_LAYOUT_DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL:
    case VK_IMAGE_LAYOUT_DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL: return true;
    default: return false;
    }
}

static epi_status adopt_image(const epi_vulkan_image *native, epi_adopted *made)
{
    if (native->format <= VK_FORMAT_UNDEFINED)
        return FAIL(EPI_ERROR_TYPE, "native->format is %" PRId32 "; give the view's VkFormat",
                    native->format);
    if (!shaders_can_read((VkImageLayout)native->layout))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "native->layout is %" PRId32 ", in which kernels cannot use an image; give the "
                    "one that it has when they run, such as VK_IMAGE_LAYOUT_GENERAL",
                    native->layout);
    vulkan_memory *memory;
    TRY(vulkan_memory_start(&memory));
    memory->image = (VkDescriptorImageInfo){VK_NULL_HANDLE, native->view, native->layout};
    *made = (epi_adopted){memory, (uint64_t)native->view, .width = native->width,
                          .height = native->height};
    if (native->usage & VK_IMAGE_USAGE_SAMPLED_BIT) made->read_as = sampled_type(native->format);
    if (native->usage & VK_IMAGE_USAGE_STORAGE_BIT && native->layout == VK_IMAGE_LAYOUT_GENERAL)
        describe_storage(native->format, made);
    return EPI_OK;
}

epi_status vulkan_adopt(void *opened, epi_native_kind kind, const void *native, epi_adopted *made)
{
    if (kind == EPI_NATIVE_QUEUE)
        return vulkan_recording_create(opened, *(const VkCommandBuffer *)native, &made->handle);
    return kind == EPI_NATIVE_IMAGE ? adopt_image(native, made)
                                    : adopt_buffer(opened, native, made);
}

static epi_vulkan_device describe_device(vulkan_device *device)
{
    const vulkan_adapter *adapter = device->adapter;
    return (epi_vulkan_device){
        .size = sizeof(epi_vulkan_device),
        .api_version = adapter->instance_version,
        .get_instance_proc_addr = adapter->get_instance_proc_addr,
        .instance = adapter->instance,
        .physical_device = adapter->handle,
        .device = device->handle,
        .features = &adapter->features10,
        .queue = device->timelines[0].queue,
        .queue_family = adapter->family,
        .lock_queue = vulkan_lock_queues,
        .unlock_queue = vulkan_unlock_queues,
        .user = device,
    };
}

epi_status vulkan_expose(epi_native_kind kind, void *handle, void *native)
{
    if (kind == EPI_NATIVE_DEVICE) {
        *(epi_vulkan_device *)native = describe_device(handle);
    } else if (kind == EPI_NATIVE_QUEUE) {
        if (vulkan_is_recording(handle))
            return FAIL(EPI_ERROR_ARGUMENT, "queue is a recording, which has no VkQueue");
        *(VkQueue *)native = vulkan_queue_handle(handle);
    } else {
        const vulkan_memory *memory = handle;
        ((epi_vulkan_buffer *)native)->buffer = memory->buffer;
        ((epi_vulkan_buffer *)native)->usage = memory->usage;
    }
    return EPI_OK;
}
