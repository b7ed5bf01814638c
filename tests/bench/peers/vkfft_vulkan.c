/* VkFFT as the peer of vulkan. */
#include <glslang/Public/resource_limits_c.h>

#define VKFFT_BACKEND 0
#include "vkfft.h"

#define MAX_LISTED 16
#define STAGING_BYTES (INT64_C(8) << 20)

typedef struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
} buffer;

typedef struct state {
    buffer buffers[2];
    uint64_t bytes[2];
    VkFFTApplication application;
    bool planned;
} state;

static struct gpu {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
    buffer staging;
    void *staged;
    bool has_f16;
} gpu;

static const char *create_buffer(uint64_t bytes, VkMemoryPropertyFlags wanted, buffer *made)
{
    VkBufferCreateInfo description = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                      .size = bytes,
                                      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                               VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    REQUIRE(vkCreateBuffer(gpu.device, &description, NULL, &made->handle));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetBufferMemoryRequirements(gpu.device, made->handle, &needs);
    vkGetPhysicalDeviceMemoryProperties(gpu.physical, &kinds);
    for (uint32_t i = 0; i < kinds.memoryTypeCount; i++) {
        if (!(needs.memoryTypeBits >> i & 1)) continue;
        if ((kinds.memoryTypes[i].propertyFlags & wanted) != wanted) continue;
        VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           .allocationSize = needs.size,
                                           .memoryTypeIndex = i};
        REQUIRE(vkAllocateMemory(gpu.device, &allocation, NULL, &made->memory));
        REQUIRE(vkBindBufferMemory(gpu.device, made->handle, made->memory, 0));
        return NULL;
    }
    return "no memory type suits the buffer";
}

static void destroy_buffer(const buffer *gone)
{
    vkDestroyBuffer(gpu.device, gone->handle, NULL);
    vkFreeMemory(gpu.device, gone->memory, NULL);
}

static const char *find_device(const char *wanted)
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo description = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &application};
    REQUIRE(vkCreateInstance(&description, NULL, &gpu.instance));
    VkPhysicalDevice devices[MAX_LISTED];
    uint32_t count = MAX_LISTED;
    REQUIRE(vkEnumeratePhysicalDevices(gpu.instance, &count, devices));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        gpu.physical = devices[i];
        vkGetPhysicalDeviceProperties(gpu.physical, &properties);
        if (strcmp(wanted, properties.deviceName) == 0) return NULL;
    }
    return "Vulkan lists no device of that name";
}

static const char *create_device(void)
{
    VkQueueFamilyProperties families[MAX_LISTED];
    uint32_t count = MAX_LISTED, family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical, &count, families);
    while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
    if (family == count) return "the device has no compute queue";

    /* All that the device offers, but for the bounds checks, which cost time. */
    VkPhysicalDeviceVulkan12Features of_1_2 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan11Features of_1_1 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &of_1_2};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &of_1_1};
    vkGetPhysicalDeviceFeatures2(gpu.physical, &features);
    features.features.robustBufferAccess = VK_FALSE;
    gpu.has_f16 = of_1_2.shaderFloat16 && of_1_1.storageBuffer16BitAccess;
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue,
                                 .pNext = &features};
    REQUIRE(vkCreateDevice(gpu.physical, &device, NULL, &gpu.device));
    vkGetDeviceQueue(gpu.device, family, 0, &gpu.queue);

    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    REQUIRE(vkCreateCommandPool(gpu.device, &pool, NULL, &gpu.pool));
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = gpu.pool,
                                            .commandBufferCount = 1};
    REQUIRE(vkAllocateCommandBuffers(gpu.device, &commands, &gpu.commands));
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    REQUIRE(vkCreateFence(gpu.device, &fence, NULL, &gpu.fence));
    return NULL;
}

static const char *open_peer(const epi_device_info *ours, const char *folder, char *about)
{
    (void)folder;
    /* Once here, so that glslang's start-up is not counted in every plan. */
    glslang_initialize_process();
    const char *problem = find_device(ours->name);
    if (!problem) problem = create_device();
    if (!problem)
        problem = create_buffer(STAGING_BYTES,
                                VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                &gpu.staging);
    if (problem) return problem;
    REQUIRE(vkMapMemory(gpu.device, gpu.staging.memory, 0, VK_WHOLE_SIZE, 0, &gpu.staged));
    describe_vkfft(about);
    return NULL;
}

static void close_peer(void)
{
    if (gpu.device) {
        destroy_buffer(&gpu.staging);
        vkDestroyFence(gpu.device, gpu.fence, NULL);
        vkDestroyCommandPool(gpu.device, gpu.pool, NULL);
        vkDestroyDevice(gpu.device, NULL);
    }
    vkDestroyInstance(gpu.instance, NULL);
    gpu = (struct gpu){0};
    glslang_finalize_process();
}

static const char *allocate(fft_job *job)
{
    state *s = job->state;
    const char *problem = NULL;
    measure_buffers(job, s->bytes);
    for (int i = 0; i < 2 && !problem; i++)
        problem = create_buffer(s->bytes[i], VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &s->buffers[i]);
    return problem;
}

static const char *plan(fft_job *job)
{
    state *s = job->state;
    if (job->shape.precision == EPI_F16 && !gpu.has_f16) return "no f16";
    VkFFTConfiguration configuration = vkfft_configuration(&job->shape, s->bytes);
    configuration.physicalDevice = &gpu.physical;
    configuration.device = &gpu.device;
    configuration.queue = &gpu.queue;
    configuration.commandPool = &gpu.pool;
    configuration.fence = &gpu.fence;
    configuration.isCompilerInitialized = 1;
    REQUIRE(initializeVkFFT(&s->application, configuration));
    s->planned = true;
    return NULL;
}

static VkResult begin_commands(void)
{
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return vkBeginCommandBuffer(gpu.commands, &begin);
}

/* Runs what was recorded, and makes its writes visible to the host and to later commands. */
static const char *finish_commands(void)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask =
                                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(gpu.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &barrier, 0, NULL, 0, NULL);
    REQUIRE(vkEndCommandBuffer(gpu.commands));
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &gpu.commands};
    REQUIRE(vkQueueSubmit(gpu.queue, 1, &submit, gpu.fence));
    REQUIRE(vkWaitForFences(gpu.device, 1, &gpu.fence, VK_TRUE, UINT64_MAX));
    REQUIRE(vkResetFences(gpu.device, 1, &gpu.fence));
    return NULL;
}

static const char *copy(const buffer *to, int64_t to_offset, const buffer *from,
                        int64_t from_offset, size_t bytes)
{
    VkBufferCopy region = {(uint64_t)from_offset, (uint64_t)to_offset, bytes};
    REQUIRE(begin_commands());
    vkCmdCopyBuffer(gpu.commands, from->handle, to->handle, 1, &region);
    return finish_commands();
}

static size_t piece_of(int64_t bytes_left)
{
    return (size_t)(bytes_left < STAGING_BYTES ? bytes_left : STAGING_BYTES);
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    const buffer *to = &((const state *)job->state)->buffers[source_buffer(job)];
    const char *problem = NULL;
    for (int64_t done = 0; done < bytes && !problem; done += STAGING_BYTES) {
        memcpy(gpu.staged, (const char *)input + done, piece_of(bytes - done));
        problem = copy(to, offset + done, &gpu.staging, 0, piece_of(bytes - done));
    }
    return problem;
}

static const char *run(void *argument, int64_t repeats)
{
    const fft_job *job = argument;
    state *s = job->state;
    /* Given buffers while it plans, VkFFT writes its descriptors before Bluestein's tables exist.
     */
    VkFFTLaunchParams launch = {.commandBuffer = &gpu.commands,
                                .buffer = &s->buffers[VKFFT_MAIN].handle,
                                .inputBuffer = &s->buffers[VKFFT_INPUT].handle};
    REQUIRE(begin_commands());
    VkFFTResult code = VKFFT_SUCCESS;
    for (int64_t i = 0; i < repeats && code == VKFFT_SUCCESS; i++)
        code = VkFFTAppend(&s->application, vkfft_direction(job), &launch);
    const char *problem = finish_commands();
    return problem ? problem : problem_of_code("VkFFTAppend", (int)code);
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    const buffer *from = &((const state *)job->state)->buffers[result_buffer(job)];
    const char *problem = NULL;
    for (int64_t done = 0; done < bytes && !problem; done += STAGING_BYTES) {
        problem = copy(&gpu.staging, 0, from, offset + done, piece_of(bytes - done));
        memcpy((char *)output + done, gpu.staged, piece_of(bytes - done));
    }
    return problem;
}

static void release(fft_job *job)
{
    state *s = job->state;
    if (s->planned) deleteVkFFT(&s->application);
    for (int i = 0; i < 2; i++) destroy_buffer(&s->buffers[i]);
}

DEFINE_PEER("VkFFT");
