/* The process's Vulkan instance, and what each of its physical devices can do. */
#include "vulkan/module.h"

#include <stdio.h>
#include <unistd.h>

#define MAX_ADAPTERS 32
#define MAX_FAMILIES 16
#define NOMINAL_COMPUTE_UNITS 64 /* of a GPU: Vulkan has no query */

static struct {
    pthread_once_t once;
    VkResult result;
    VkInstance instance;
    int count;
    vulkan_adapter adapters[MAX_ADAPTERS];
} found = {.once = PTHREAD_ONCE_INIT};

static epi_device_kind kind_of(const VkPhysicalDeviceProperties *properties)
{
    switch (properties->deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return EPI_DEVICE_DISCRETE_GPU;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return EPI_DEVICE_INTEGRATED_GPU;
    default: return EPI_DEVICE_SOFTWARE;
    }
}

/* The compute family with the most queues. Any compute queue also takes transfers. */
static void choose_family(vulkan_adapter *adapter)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t queues = (uint32_t)min_i64(families[i].queueCount, VULKAN_LANES);
        if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) && queues > adapter->family_queues) {
            adapter->family = i;
            adapter->family_queues = queues;
        }
    }
}

static void query_properties(vulkan_adapter *adapter)
{
    VkPhysicalDeviceMaintenance4Properties maintenance = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
    adapter->properties12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES;
    if (adapter->properties.apiVersion >= VK_API_VERSION_1_3)
        adapter->properties12.pNext = &maintenance;
    adapter->properties11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES;
    adapter->properties11.pNext = &adapter->properties12;
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &adapter->properties11};
    vkGetPhysicalDeviceProperties2(adapter->handle, &all);
    adapter->properties12.pNext = NULL;
    vkGetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);

    uint64_t most = adapter->properties11.maxMemoryAllocationSize;
    if (maintenance.maxBufferSize && maintenance.maxBufferSize < most)
        most = maintenance.maxBufferSize;
    if (most > INT64_MAX) most = INT64_MAX;
    adapter->max_buffer_bytes = (int64_t)(most - most % GPU_MEMORY_GRAIN);
}

/* Keeps only what kernels may use, as a chain ready for vkCreateDevice. */
static void query_features(vulkan_adapter *adapter)
{
    VkPhysicalDeviceVulkan12Features has12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan11Features has11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &has12};
    VkPhysicalDeviceFeatures2 has = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &has11};
    vkGetPhysicalDeviceFeatures2(adapter->handle, &has);
    adapter->features = (VkPhysicalDeviceFeatures){
        .shaderFloat64 = has.features.shaderFloat64,
        .shaderInt64 = has.features.shaderInt64,
        .shaderInt16 = has.features.shaderInt16,
    };
    adapter->features11 = (VkPhysicalDeviceVulkan11Features){
        .sType = has11.sType,
        .pNext = &adapter->features12,
        .storageBuffer16BitAccess = has11.storageBuffer16BitAccess,
    };
    adapter->features12 = (VkPhysicalDeviceVulkan12Features){
        .sType = has12.sType,
        .storageBuffer8BitAccess = has12.storageBuffer8BitAccess,
        .shaderFloat16 = has12.shaderFloat16,
        .shaderInt8 = has12.shaderInt8,
        .timelineSemaphore = has12.timelineSemaphore,
        .bufferDeviceAddress = has12.bufferDeviceAddress,
    };
}

static void add_adapter(VkPhysicalDevice handle, epi_device_kind kind)
{
    vulkan_adapter *adapter = &found.adapters[found.count];
    *adapter = (vulkan_adapter){.handle = handle};
    vkGetPhysicalDeviceProperties(handle, &adapter->properties);
    if (adapter->properties.apiVersion < VK_API_VERSION_1_2) return;
    if (kind_of(&adapter->properties) != kind) return;
    query_properties(adapter);
    query_features(adapter);
    choose_family(adapter);
    if (adapter->family_queues > 0 && adapter->features12.timelineSemaphore) found.count++;
}

/* Discrete GPUs come first and software devices last, so that device 0 is the best. */
static void find_adapters(void)
{
    /* The highest version that we use: 1.3 only to ask for the largest buffer. */
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "Epicycle",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo create = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
    found.result = vkCreateInstance(&create, NULL, &found.instance);
    if (found.result != VK_SUCCESS) return;

    VkPhysicalDevice handles[MAX_ADAPTERS];
    uint32_t count = MAX_ADAPTERS;
    if (vkEnumeratePhysicalDevices(found.instance, &count, handles) < 0) return;
    for (int kind = EPI_DEVICE_DISCRETE_GPU; kind >= EPI_DEVICE_SOFTWARE; kind--)
        for (uint32_t i = 0; i < count && found.count < MAX_ADAPTERS; i++)
            add_adapter(handles[i], kind);
}

const vulkan_adapter *vulkan_adapter_at(int32_t index)
{
    pthread_once(&found.once, find_adapters);
    return &found.adapters[index];
}

epi_status vulkan_device_count(int32_t *count)
{
    pthread_once(&found.once, find_adapters);
    if (found.result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return FAIL(EPI_ERROR_NO_DEVICE,
                    "no Vulkan driver is installed: install the GPU vendor's Vulkan driver");
    TRY(vulkan_check(found.result, "vkCreateInstance"));
    if (found.count == 0)
        return FAIL(EPI_ERROR_NO_DEVICE, "no device has Vulkan 1.2 and a compute queue");
    *count = found.count;
    return EPI_OK;
}

gpu_caps vulkan_adapter_caps(const vulkan_adapter *adapter)
{
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    bool on_cpu = kind_of(&adapter->properties) == EPI_DEVICE_SOFTWARE;
    gpu_caps caps = {
        .dialect = GPU_GLSL,
        .has_f64 = adapter->features.shaderFloat64,
        .has_f16 = adapter->features12.shaderFloat16,
        .has_i64 = adapter->features.shaderInt64,
        .has_8bit_storage = adapter->features12.storageBuffer8BitAccess,
        .has_16bit_storage = adapter->features11.storageBuffer16BitAccess,
        .has_addresses = adapter->features12.bufferDeviceAddress && adapter->features.shaderInt64,
        .runs_on_cpu = on_cpu,
        .compute_units =
            on_cpu ? (int)max_i64(1, sysconf(_SC_NPROCESSORS_ONLN)) : NOMINAL_COMPUTE_UNITS,
        .subgroup_size = (int)adapter->properties11.subgroupSize,
        .max_group_size = (int)min_i64(limits->maxComputeWorkGroupInvocations,
                                       limits->maxComputeWorkGroupSize[0]),
        /* One descriptor is kept for words that do not fit in push constants. */
        .max_buffers =
            (int)min_i64(limits->maxPerStageDescriptorStorageBuffers - 1, GPU_MAX_BUFFERS),
        .shared_bytes = limits->maxComputeSharedMemorySize,
        /* Offsets in a binding stay within 31 bits, and each of its ends is rounded outward. */
        .binding_bytes =
            min_i64(limits->maxStorageBufferRange, (int64_t)1 << 31) - 2 * VULKAN_BINDING_ALIGNMENT,
        .max_buffer_bytes = adapter->max_buffer_bytes,
    };
    for (int axis = 0; axis < 3; axis++)
        caps.max_groups[axis] = min_i64(limits->maxComputeWorkGroupCount[axis], INT32_MAX);
    return caps;
}

epi_status vulkan_device_info(int32_t index, epi_device_info *info)
{
    const vulkan_adapter *adapter = vulkan_adapter_at(index);
    info->kind = kind_of(&adapter->properties);
    info->features = (adapter->features.shaderFloat64 ? EPI_FEATURE_F64 : 0) |
                     (adapter->features12.shaderFloat16 ? EPI_FEATURE_F16 : 0);
    info->memory_bytes = 0;
    for (uint32_t i = 0; i < adapter->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &adapter->memory.memoryHeaps[i];
        if ((heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) && heap->size > info->memory_bytes)
            info->memory_bytes = heap->size;
    }
    info->max_buffer_bytes = adapter->max_buffer_bytes;
    snprintf(info->name, sizeof info->name, "%.127s", adapter->properties.deviceName);
    snprintf(info->version, sizeof info->version, "%.46s %.80s", adapter->properties12.driverName,
             adapter->properties12.driverInfo);
    return EPI_OK;
}
