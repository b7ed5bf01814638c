/* Sharing a Vulkan device, queue, buffers and images with the rest of a program, and recording into
 * its command buffers. epicycle.h does not include this header, and this one needs none of
 * Vulkan's: a VkDevice is a struct VkDevice_T *, and so on.
 *
 * Nothing is copied and nothing changes owner. The caller keeps each adopted handle alive until the
 * object made from it is destroyed and the work that uses it is done. A handle that the library
 * returns is valid as long as the object that it came from. Calls are thread-safe unless they say
 * otherwise.
 *
 * Barriers. The library's commands run in the COMPUTE_SHADER and TRANSFER stages, with SHADER_READ,
 * SHADER_WRITE, TRANSFER_READ and TRANSFER_WRITE access. Each is preceded by a memory barrier from
 * those two stages to themselves, so earlier dispatches and copies on the VkQueue need nothing
 * more. The caller adds a barrier to those stages after any other stage that touches the data, and
 * one from them before any later use of its own, a dispatch or copy included. The library changes
 * no image's layout, and no resource's queue family. */
#ifndef EPICYCLE_VULKAN_H
#define EPICYCLE_VULKAN_H

#include <epicycle/buffer.h>
#include <epicycle/context.h>

#ifdef __cplusplus
extern "C" {
#endif

struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkDevice_T;
struct VkQueue_T;
struct VkCommandBuffer_T;
struct VkPhysicalDeviceFeatures2;

/* VkBuffer and VkImageView, which are integers on 32-bit systems. */
#if UINTPTR_MAX > UINT32_MAX
typedef struct VkBuffer_T *epi_vk_buffer;
typedef struct VkImageView_T *epi_vk_image_view;
#else
typedef uint64_t epi_vk_buffer;
typedef uint64_t epi_vk_image_view;
#endif

/* An instance and a device of Vulkan 1.2 or later. */
typedef struct epi_vulkan_device {
    uint32_t size;
    uint32_t api_version; /* as in the instance's VkApplicationInfo */
    /* vkGetInstanceProcAddr, through which the library makes every call. */
    void (*(*get_instance_proc_addr)(struct VkInstance_T *instance, const char *name))(void);
    struct VkInstance_T *instance;
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;

    /* The enabled features, with their chain. timelineSemaphore is needed. The library also uses
     * shaderFloat64, shaderFloat16, shaderInt64, storageBuffer16BitAccess, storageBuffer8BitAccess
     * and bufferDeviceAddress where they are on. */
    const struct VkPhysicalDeviceFeatures2 *features;

    /* A compute queue. It runs the work of every epi_queue, and uploads the tables of plans. */
    struct VkQueue_T *queue;
    uint64_t queue_family;
    /* Called before and after each submission, on the thread that called the library, so do not
     * hold the lock while calling it. Both may be NULL if no other thread uses the queue. */
    void (*lock_queue)(void *user);
    void (*unlock_queue)(void *user);
    void *user;
} epi_vulkan_device;
#define EPI_VULKAN_DEVICE(...)                                                                     \
    (&(epi_vulkan_device){.size = sizeof(epi_vulkan_device), __VA_ARGS__})

/* Opens a context on the caller's device. `options` may be NULL, and its backend is ignored. */
EPI_API epi_status epi_vulkan_adopt_device(const epi_vulkan_device *native,
                                           const epi_context_options *options,
                                           epi_context **context);

/* A range of a buffer that has memory bound. */
typedef struct epi_vulkan_buffer {
    uint32_t size;
    /* Its VkBufferUsageFlags. Kernels need STORAGE_BUFFER; transfers, and a run in place whose two
     * layouts differ, TRANSFER_SRC or TRANSFER_DST; and an array that exceeds maxStorageBufferRange
     * needs SHADER_DEVICE_ADDRESS. */
    uint32_t usage;
    epi_vk_buffer buffer;
    int64_t offset, bytes; /* the range ends at a multiple of 4 */
} epi_vulkan_buffer;
#define EPI_VULKAN_BUFFER(...)                                                                     \
    (&(epi_vulkan_buffer){.size = sizeof(epi_vulkan_buffer), __VA_ARGS__})

/* The caller destroys the buffer. */
EPI_API epi_status epi_vulkan_adopt_buffer(epi_context *context, const epi_vulkan_buffer *native,
                                           epi_buffer **buffer);

/* A 2-D view of one level and layer of an image with one sample.
 * - An input has SAMPLED usage, and any format that can be sampled without a Y'CbCr conversion.
 * - An output has STORAGE usage, the layout GENERAL, and the format R, RG or RGBA of 16- or 32-bit
 *   SFLOAT. */
typedef struct epi_vulkan_image {
    uint32_t size;
    uint32_t usage; /* its VkImageUsageFlags */
    epi_vk_image_view view;
    int32_t format; /* the view's VkFormat */
    /* The VkImageLayout that it has while the library's commands run: GENERAL, or one in which
     * shaders only read, such as SHADER_READ_ONLY_OPTIMAL. */
    int32_t layout;
    int32_t width, height; /* of the view */
    int32_t x, y;          /* the first texel that a transform takes */
} epi_vulkan_image;
#define EPI_VULKAN_IMAGE(...) (&(epi_vulkan_image){.size = sizeof(epi_vulkan_image), __VA_ARGS__})

/* Makes a buffer, which the caller destroys, for a transform whose layout says `image`. */
EPI_API epi_status epi_vulkan_adopt_image(epi_context *context, const epi_vulkan_image *native,
                                          epi_buffer **image);

/* Makes a recording: a queue that adds its work to a command buffer of the context's queue family,
 * which has been begun and is outside any render pass. The caller ends and submits that, as often
 * as it likes, one submission at a time. The work replaces the compute pipeline, descriptor set 0
 * and push constants that were bound. A call that would wait, use an event, or read or write a
 * plain pointer is refused.
 *
 * The recording holds the descriptors, scratch, kernels and tables of its work, and the library's
 * own buffers among its operands. Release it with epi_queue_destroy, which does not wait, once the
 * last submission is done. */
EPI_API epi_status epi_vulkan_record(epi_context *context, struct VkCommandBuffer_T *commands,
                                     epi_queue **recording);

/* Releases a recording's work as destroying it would, and starts it again on a command buffer. It
 * keeps its scratch and pools, so that later frames allocate none. One thread at a time. */
EPI_API epi_status epi_vulkan_record_again(epi_queue *recording,
                                           struct VkCommandBuffer_T *commands);

/* The handles behind the library's objects; set native->size first. A context that opened its own
 * device spreads its queues over a few VkQueues of one family, and its one lock covers them all.
 * Its features are those that the library uses. The blocking queue and a recording have no VkQueue,
 * and wrapped memory no VkBuffer. */
EPI_API epi_status epi_vulkan_context_handle(const epi_context *context, epi_vulkan_device *native);
EPI_API epi_status epi_vulkan_queue_handle(const epi_queue *queue, struct VkQueue_T **native);
EPI_API epi_status epi_vulkan_buffer_handle(const epi_buffer *buffer, epi_vulkan_buffer *native);

#ifdef __cplusplus
}
#endif
#endif
