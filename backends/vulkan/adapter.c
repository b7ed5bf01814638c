/* The process's Vulkan instance, and what a physical device of it, or of the caller's, can do. */
#include "gpu/runtime/vendor.h"
#include "vulkan/module.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_ADAPTERS 32
#define MAX_FAMILIES 16
#define NOMINAL_COMPUTE_UNITS 64 /* of a GPU: Vulkan has no query */

/* Constant once an adapter is found. */
static struct {
    pthread_mutex_t lock;
    VkInstance instance;
    int count;
    vulkan_adapter adapters[MAX_ADAPTERS];
} found = {.lock = PTHREAD_MUTEX_INITIALIZER};

static epi_device_kind kind_of(const VkPhysicalDeviceProperties *properties)
{
    switch (properties->deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return EPI_DEVICE_DISCRETE_GPU;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return EPI_DEVICE_INTEGRATED_GPU;
    default: return EPI_DEVICE_SOFTWARE;
    }
}

static uint32_t version_of(const vulkan_adapter *adapter)
{
    return (uint32_t)min_i64(adapter->instance_version, adapter->properties.apiVersion);
}

/* The compute family with the most queues. Any compute queue also takes transfers. */
static void choose_family(vulkan_adapter *adapter)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    adapter->vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t queues = (uint32_t)min_i64(families[i].queueCount, VULKAN_TIMELINES);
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
    if (version_of(adapter) >= VK_API_VERSION_1_3) adapter->properties12.pNext = &maintenance;
    adapter->properties11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES;
    adapter->properties11.pNext = &adapter->properties12;
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &adapter->properties11};
    adapter->vk.vkGetPhysicalDeviceProperties2(adapter->handle, &all);
    adapter->properties12.pNext = NULL;
    adapter->vk.vkGetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);

    uint64_t most = adapter->properties11.maxMemoryAllocationSize;
    if (maintenance.maxBufferSize && maintenance.maxBufferSize < most)
        most = maintenance.maxBufferSize;
    if (most > INT64_MAX) most = INT64_MAX;
    adapter->max_buffer_bytes = (int64_t)(most - most % GPU_MEMORY_GRAIN);
}

/* A program enables a feature through the struct of the version that has it, or through its own. */
#define TAKE(type, feature, own) (own).feature |= ((const VkPhysicalDevice##type *)link)->feature

static void take_link(vulkan_adapter *adapter, const VkBaseInStructure *link)
{
    VkPhysicalDeviceVulkan12Features *own = &adapter->features12;
    switch (link->sType) {
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES:
        TAKE(Vulkan11Features, storageBuffer16BitAccess, adapter->features11);
        break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
        TAKE(Vulkan12Features, storageBuffer8BitAccess, *own);
        TAKE(Vulkan12Features, shaderFloat16, *own);
        TAKE(Vulkan12Features, shaderInt8, *own);
        TAKE(Vulkan12Features, timelineSemaphore, *own);
        TAKE(Vulkan12Features, bufferDeviceAddress, *own);
        break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES:
        TAKE(16BitStorageFeatures, storageBuffer16BitAccess, adapter->features11);
        break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES:
        TAKE(8BitStorageFeatures, storageBuffer8BitAccess, *own);
        break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES:
        TAKE(ShaderFloat16Int8Features, shaderFloat16, *own);
        TAKE(ShaderFloat16Int8Features, shaderInt8, *own);
        break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES:
        TAKE(TimelineSemaphoreFeatures, timelineSemaphore, *own);
        break;
    case VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES:
        TAKE(BufferDeviceAddressFeatures, bufferDeviceAddress, *own);
        break;
    default: break;
    }
}

/* Keeps only what kernels may use, as a chain ready for vkCreateDevice. */
static void take_features(vulkan_adapter *adapter, const VkPhysicalDeviceFeatures2 *given)
{
    adapter->features10 =
        (VkPhysicalDeviceFeatures2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                    &adapter->features11,
                                    {.shaderFloat64 = given->features.shaderFloat64,
                                     .shaderInt64 = given->features.shaderInt64,
                                     .shaderInt16 = given->features.shaderInt16}};
    adapter->features11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    adapter->features11.pNext = &adapter->features12;
    adapter->features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    for (const VkBaseInStructure *link = given->pNext; link; link = link->pNext)
        take_link(adapter, link);
}

static void query_features(vulkan_adapter *adapter)
{
    VkPhysicalDeviceVulkan12Features has12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceVulkan11Features has11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &has12};
    VkPhysicalDeviceFeatures2 has = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     .pNext = &has11};
    adapter->vk.vkGetPhysicalDeviceFeatures2(adapter->handle, &has);
    take_features(adapter, &has);
}

/* Lists an instance's devices of Vulkan 1.2 or later: discrete GPUs first and software devices
 * last, so that device 0 is the best. `model` has the instance and its functions. */
static epi_status list_devices(const vulkan_adapter *model, VkPhysicalDevice listed[MAX_ADAPTERS],
                               int *count)
{
    VkPhysicalDevice handles[MAX_ADAPTERS];
    uint32_t total = MAX_ADAPTERS;
    *count = 0;
    VkResult result = model->vk.vkEnumeratePhysicalDevices(model->instance, &total, handles);
    /* The loader says that initialisation failed where no driver has a device. */
    if (result == VK_ERROR_INITIALIZATION_FAILED) return EPI_OK;
    if (result < 0) return vulkan_check(result, "vkEnumeratePhysicalDevices");
    for (int kind = EPI_DEVICE_DISCRETE_GPU; kind >= EPI_DEVICE_SOFTWARE; kind--)
        for (uint32_t i = 0; i < total; i++) {
            VkPhysicalDeviceProperties properties;
            model->vk.vkGetPhysicalDeviceProperties(handles[i], &properties);
            if (properties.apiVersion >= VK_API_VERSION_1_2 && (int)kind_of(&properties) == kind)
                listed[(*count)++] = handles[i];
        }
    return EPI_OK;
}

static void add_adapter(const vulkan_adapter *model, VkPhysicalDevice handle)
{
    vulkan_adapter *adapter = &found.adapters[found.count];
    *adapter = *model;
    adapter->handle = handle;
    adapter->vk.vkGetPhysicalDeviceProperties(handle, &adapter->properties);
    query_properties(adapter);
    query_features(adapter);
    choose_family(adapter);
    if (adapter->family_queues > 0 && adapter->features12.timelineSemaphore) found.count++;
}

static epi_status find_adapters(void *unused)
{
    (void)unused;
    /* The highest version that we use: 1.3 only to ask for the largest buffer. */
    vulkan_adapter model = {vkGetInstanceProcAddr, .instance_version = VK_API_VERSION_1_3};
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "Epicycle",
                                     .apiVersion = model.instance_version};
    VkInstanceCreateInfo create = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
    model.instance = found.instance;
    VkResult result =
        model.instance ? VK_SUCCESS : vkCreateInstance(&create, NULL, &model.instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return FAIL(EPI_ERROR_NO_DEVICE,
                    "no Vulkan driver is installed: install the GPU vendor's Vulkan driver");
    TRY(vulkan_check(result, "vkCreateInstance"));
    found.instance = model.instance;
    TRY(vulkan_find_instance_functions(vkGetInstanceProcAddr, model.instance, &model.vk));
    VkPhysicalDevice handles[MAX_ADAPTERS];
    int count;
    TRY(list_devices(&model, handles, &count));
    for (int i = 0; i < count; i++) add_adapter(&model, handles[i]);
    if (found.count) return EPI_OK;
    return FAIL(EPI_ERROR_NO_DEVICE, "no device has Vulkan 1.2 and a compute queue");
}

static epi_status adopt_family(vulkan_adapter *adapter, uint64_t family)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    adapter->vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    if (family >= count || !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "native->queue_family is %" PRIu64 ", which is not one that can compute",
                    family);
    adapter->family = (uint32_t)family;
    adapter->family_queues = 1;
    return EPI_OK;
}

epi_status vulkan_adapter_adopt(const epi_vulkan_device *native, vulkan_adapter *adapter,
                                int32_t *index)
{
    *adapter = (vulkan_adapter){native->get_instance_proc_addr, native->instance,
                                native->api_version, .handle = native->physical_device};
    if (native->api_version < VK_API_VERSION_1_2)
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "native->api_version is %u.%u; create the instance for Vulkan 1.2 or later",
                    VK_API_VERSION_MAJOR(native->api_version),
                    VK_API_VERSION_MINOR(native->api_version));
    TRY(vulkan_find_instance_functions(native->get_instance_proc_addr, native->instance,
                                       &adapter->vk));
    VkPhysicalDevice handles[MAX_ADAPTERS];
    int count;
    TRY(list_devices(adapter, handles, &count));
    for (*index = 0; *index < count && handles[*index] != adapter->handle;) ++*index;
    if (*index == count)
        return FAIL(EPI_ERROR_NO_DEVICE,
                    "native->physical_device is not a device of the instance with Vulkan 1.2");
    adapter->vk.vkGetPhysicalDeviceProperties(adapter->handle, &adapter->properties);
    query_properties(adapter);
    take_features(adapter, native->features);
    if (!adapter->features12.timelineSemaphore)
        return FAIL(EPI_ERROR_UNSUPPORTED, "native->features lacks timelineSemaphore; enable it "
                                           "when creating the device");
    return adopt_family(adapter, native->queue_family);
}

const vulkan_adapter *vulkan_adapter_at(int32_t index)
{
    int32_t count;
    (void)vulkan_device_count(&count); /* which has succeeded, if the library gave the index */
    return &found.adapters[index];
}

/* A failure is tried afresh each time. */
epi_status vulkan_device_count(int32_t *count)
{
    pthread_mutex_lock(&found.lock);
    epi_status status = found.count ? EPI_OK : gpu_call_vendor(find_adapters, NULL);
    *count = found.count;
    pthread_mutex_unlock(&found.lock);
    return status;
}

/* The widths, among those in use, for which a mode can be set. A device may need one setting for
 * all widths, or for 16 and 64 bits together. */
static unsigned settable(unsigned used, bool f16, bool f32, bool f64,
                         VkShaderFloatControlsIndependence independence)
{
    unsigned offered = (f16 ? VULKAN_F16 : 0) | (f32 ? VULKAN_F32 : 0) | (f64 ? VULKAN_F64 : 0);
    unsigned tied = independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL ? 0
                    : independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE
                        ? used
                        : used & ~VULKAN_F32;
    return used & offered & (tied & ~offered ? ~tied : ~0u);
}

static vulkan_float_modes float_modes_for(const VkPhysicalDeviceVulkan12Properties *has,
                                          unsigned used)
{
#define OFFERED(mode) has->mode##16, has->mode##32, has->mode##64
    return (vulkan_float_modes){
        .keeps_specials = settable(used, OFFERED(shaderSignedZeroInfNanPreserveFloat),
                                   VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL),
        .rounds_to_nearest =
            settable(used, OFFERED(shaderRoundingModeRTEFloat), has->roundingModeIndependence),
        .keeps_subnormals =
            settable(used, OFFERED(shaderDenormPreserveFloat), has->denormBehaviorIndependence),
    };
}

/* f16 has so little range that a scaled transform loses 17 dB where subnormals are flushed. On such
 * a device it is not used, and the library computes in f32. */
vulkan_float_modes vulkan_adapter_float_modes(const vulkan_adapter *adapter)
{
    unsigned used = VULKAN_F32 | (adapter->features10.features.shaderFloat64 ? VULKAN_F64 : 0);
    vulkan_float_modes with_f16 = float_modes_for(&adapter->properties12, used | VULKAN_F16);
    if (adapter->features12.shaderFloat16 && with_f16.keeps_subnormals & VULKAN_F16)
        return with_f16;
    return float_modes_for(&adapter->properties12, used);
}

gpu_caps vulkan_adapter_caps(const vulkan_adapter *adapter)
{
    const VkPhysicalDeviceLimits *limits = &adapter->properties.limits;
    bool on_cpu = kind_of(&adapter->properties) == EPI_DEVICE_SOFTWARE;
    gpu_caps caps = {
        .dialect = GPU_GLSL,
        .has_f64 = adapter->features10.features.shaderFloat64,
        .has_f16 = vulkan_adapter_float_modes(adapter).keeps_subnormals & VULKAN_F16,
        .has_i64 = adapter->features10.features.shaderInt64,
        .has_8bit_storage = adapter->features12.storageBuffer8BitAccess,
        .has_16bit_storage = adapter->features11.storageBuffer16BitAccess,
        .has_addresses =
            adapter->features12.bufferDeviceAddress && adapter->features10.features.shaderInt64,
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

void vulkan_adapter_info(const vulkan_adapter *adapter, epi_device_info *info)
{
    info->kind = kind_of(&adapter->properties);
    unsigned subnormals = vulkan_adapter_float_modes(adapter).keeps_subnormals;
    info->features = (adapter->features10.features.shaderFloat64 ? EPI_FEATURE_F64 : 0) |
                     (subnormals & VULKAN_F16 ? EPI_FEATURE_F16 : 0) |
                     (subnormals & VULKAN_F32 ? EPI_FEATURE_F32_SUBNORMALS : 0) |
                     (subnormals & VULKAN_F64 ? EPI_FEATURE_F64_SUBNORMALS : 0) |
                     EPI_FEATURE_IMAGES;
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
}

epi_status vulkan_device_info(int32_t index, epi_device_info *info)
{
    vulkan_adapter_info(vulkan_adapter_at(index), info);
    return EPI_OK;
}
