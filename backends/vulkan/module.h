/* What the files of the Vulkan module share. */
#ifndef EPICYCLE_VULKAN_MODULE_H
#define EPICYCLE_VULKAN_MODULE_H

#include <pthread.h>
#include <stdatomic.h>
#include <vulkan/vulkan_core.h>

#include "gpu/target.h"

#define VULKAN_LANES 4
#define VULKAN_PUSH_BYTES 128
#define VULKAN_MAX_WORDS (2 * GPU_MAX_BUFFERS + GPU_MAX_PARAMETERS)
#define VULKAN_BINDING_ALIGNMENT 256 /* the most that minStorageBufferOffsetAlignment may be */

/* A physical device, and the features that we use where it has them. */
typedef struct vulkan_adapter {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceVulkan11Properties properties11;
    VkPhysicalDeviceVulkan12Properties properties12;
    VkPhysicalDeviceFeatures features;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t family, family_queues;
    int64_t max_buffer_bytes;
} vulkan_adapter;

/* Our queues take lanes in turn, and lanes take the device's queues in turn. A lane's timeline
 * counts its submissions. Only submitted values are ever waited for, so no wait can hold back the
 * work that it waits for, even where all lanes have one VkQueue. */
typedef struct vulkan_lane {
    VkQueue queue;
    VkSemaphore timeline;
    uint64_t submitted;
} vulkan_lane;

typedef struct vulkan_device {
    gpu_device gpu;
    const vulkan_adapter *adapter;
    VkDevice handle;
    pthread_mutex_t lock; /* of every VkQueue and every `submitted` */
    vulkan_lane lanes[VULKAN_LANES];
    atomic_uint queues_made, allocations;
} vulkan_device;

typedef struct vulkan_memory {
    VkBuffer buffer;
    VkDeviceMemory allocation;
    VkDeviceAddress address; /* 0 without the feature */
    int64_t bytes;
} vulkan_memory;

typedef struct vulkan_kernel {
    atomic_int holders; /* the cache, and each recorded launch */
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    int buffer_count, parameter_count;
    uint32_t by_address, word_bytes;
} vulkan_kernel;

/* Where a queue wants its next command recorded. */
typedef struct vulkan_recording {
    VkDevice device;
    VkCommandBuffer commands;
    VkDescriptorPool descriptors; /* has room for one launch's set */
    VkBuffer words;               /* holds VULKAN_MAX_WORDS, for one launch at a time */
} vulkan_recording;

/* EPI_OK for VK_SUCCESS; else sets the error message, which names `call`. */
epi_status vulkan_check(VkResult result, const char *call);
#define VULKAN_CALL(function, ...) vulkan_check(function(__VA_ARGS__), #function)

/* adapter.c */
const vulkan_adapter *vulkan_adapter_at(int32_t index);
gpu_caps vulkan_adapter_caps(const vulkan_adapter *adapter);
epi_status vulkan_device_count(int32_t *count);
epi_status vulkan_device_info(int32_t index, epi_device_info *info);

/* device.c */
epi_status vulkan_device_open(int32_t index, const epi_context_options *options, void **opened);
void vulkan_device_close(void *opened);
void vulkan_finish_all_lanes(vulkan_device *device);

/* compile.c */
void vulkan_identify_compiler(vulkan_device *device);
epi_status vulkan_compile(const gpu_device *gpu, const gpu_source *source, gpu_binary *binary);

/* kernel.c */
epi_status vulkan_kernel_create(gpu_device *gpu, const gpu_source *source, const gpu_binary *binary,
                                void **created);
void vulkan_kernel_release(gpu_device *gpu, void *handle);
/* Orders all later dispatches and transfers of a VkQueue after all earlier ones. */
void vulkan_record_barrier(VkCommandBuffer commands);
epi_status vulkan_record_launch(const vulkan_recording *recording, const vulkan_kernel *kernel,
                                const int64_t groups[3], const gpu_binding *buffers,
                                const uint32_t *parameters);

/* memory.c */
epi_status vulkan_memory_create(void *opened, epi_allocation *allocation);
void vulkan_memory_destroy(void *opened, void *handle);

/* queue.c */
epi_status vulkan_queue_create(void *opened, void **created);
void vulkan_queue_destroy(void *handle);
epi_status vulkan_queue_submit(void *handle);
epi_status vulkan_queue_finish(void *handle);
epi_status vulkan_queue_wait(void *handle, void *event);
epi_status vulkan_launch(void *handle, void *kernel, const int64_t groups[3],
                         const gpu_binding *buffers, const uint32_t *parameters);
epi_status vulkan_copy(void *handle, epi_ref to, epi_ref from, int64_t bytes);
epi_status vulkan_event_create(void *opened, void **event);
epi_status vulkan_event_record(void *event, void *handle);
epi_status vulkan_event_wait(void *event);
epi_status vulkan_event_poll(void *event, int *complete);

/* driver.c */
extern const gpu_target vulkan_target;

#endif
