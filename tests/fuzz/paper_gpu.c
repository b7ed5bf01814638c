/* A driver module whose GPUs exist on paper. It plans and writes kernels as the real ones do, but
 * its memory is only a size, and a launch only checks that it stays within that. */
#include "fuzz.h"
#include "gpu/slots.h"
#include "gpu_caps.h"

#include <inttypes.h>

static const struct {
    const char *name;
    gpu_caps (*caps)(void);
} models[] = {
    {"H100", h100_caps}, {"least Vulkan", least_vulkan}, {"PoCL", pocl}, {"lavapipe", lavapipe}};

static const gpu_target target;

static epi_status device_count(int32_t *count)
{
    *count = COUNT_OF(models);
    return EPI_OK;
}

static epi_status device_info(int32_t index, epi_device_info *info)
{
    gpu_caps caps = models[index].caps();
    info->kind = EPI_DEVICE_SOFTWARE;
    info->features = (caps.has_f64 ? EPI_FEATURE_F64 : 0) | (caps.has_f16 ? EPI_FEATURE_F16 : 0);
    info->max_buffer_bytes = (uint64_t)caps.max_buffer_bytes;
    snprintf(info->name, sizeof info->name, "%s", models[index].name);
    snprintf(info->version, sizeof info->version, "1");
    return EPI_OK;
}

static void device_close(void *device)
{
    gpu_device_release(device);
    free(device);
}

static epi_status device_open(int32_t index, const epi_context_options *options, void **device)
{
    gpu_device *made = malloc(sizeof *made);
    HOLDS(made, "out of memory");
    *made = (gpu_device){.target = &target, .caps = models[index].caps()};
    epi_status status = gpu_device_init(made, options);
    if (status == EPI_OK)
        *device = made;
    else
        device_close(made);
    return status;
}

static epi_status memory_create(void *device, epi_allocation *allocation)
{
    (void)device;
    if (allocation->kind != EPI_ALLOCATE_DEVICE) return EPI_ERROR_UNSUPPORTED;
    int64_t *bytes = allocation->memory = malloc(sizeof *bytes);
    HOLDS(bytes, "out of memory");
    *bytes = round_up(allocation->bytes, GPU_MEMORY_GRAIN);
    return EPI_OK;
}

static void memory_destroy(void *device, void *memory)
{
    (void)device;
    free(memory);
}

static epi_status touch(epi_ref at, int64_t low, int64_t high)
{
    int64_t bytes = *(const int64_t *)at.memory;
    HOLDS(low <= high && at.offset + low >= 0 && at.offset + high <= bytes,
          "bytes %" PRId64 " to %" PRId64 " of %" PRId64 " are used", at.offset + low,
          at.offset + high, bytes);
    return EPI_OK;
}

static epi_status upload(void *queue, epi_ref to, const void *from, int64_t bytes)
{
    (void)queue, (void)from;
    return touch(to, 0, bytes);
}

static epi_status download(void *queue, void *to, epi_ref from, int64_t bytes)
{
    memset(to, 0, (size_t)bytes);
    return upload(queue, from, to, bytes);
}

static epi_status copy(void *queue, epi_ref to, epi_ref from, int64_t bytes)
{
    (void)queue;
    touch(from, 0, bytes);
    return touch(to, 0, bytes);
}

/* Serves for events too. */
static epi_status queue_create(void *device, void **queue)
{
    gpu_queue *made = *queue = calloc(1, sizeof *made);
    HOLDS(made, "out of memory");
    made->device = device;
    return EPI_OK;
}

static epi_status wait_for(void *object)
{
    (void)object;
    return EPI_OK;
}

static epi_status order(void *first, void *second)
{
    (void)second;
    return wait_for(first);
}

static epi_status event_poll(void *event, int *complete)
{
    *complete = 1;
    return wait_for(event);
}

/* A kernel is its number of buffers. */
static epi_status kernel_create(gpu_device *device, const gpu_source *source,
                                const gpu_binary *binary, void **kernel)
{
    (void)device, (void)binary;
    int *buffer_count = *kernel = malloc(sizeof *buffer_count);
    HOLDS(buffer_count && source->group_size > 0, "no memory, or no threads");
    *buffer_count = source->buffer_count;
    return EPI_OK;
}

static void kernel_destroy(gpu_device *device, void *kernel)
{
    memory_destroy(device, kernel);
}

static epi_status launch(void *queue, void *kernel, const int64_t groups[3],
                         const gpu_binding *buffers, const uint32_t *parameters)
{
    (void)queue, (void)groups, (void)parameters;
    for (int i = 0; i < *(const int *)kernel; i++)
        touch(buffers[i].origin, buffers[i].low, buffers[i].high);
    return EPI_OK;
}

static const epi_driver driver = {
    .abi = EPI_DRIVER_ABI,
    .size = sizeof(epi_driver),
    .device_count = device_count,
    .device_info = device_info,
    .device_open = device_open,
    .device_close = device_close,
    GPU_WORK_SLOTS,
    .memory_create = memory_create,
    .memory_destroy = memory_destroy,
    .upload = upload,
    .download = download,
    .copy = copy,
    .queue_create = queue_create,
    .queue_destroy = free,
    .queue_finish = wait_for,
    .queue_wait = order,
    .event_create = queue_create,
    .event_destroy = free,
    .event_record = order,
    .event_wait = wait_for,
    .event_poll = event_poll,
};

static const gpu_target target = {.driver = &driver,
                                  .kernel_create = kernel_create,
                                  .kernel_destroy = kernel_destroy,
                                  .launch = launch};

const epi_driver *epicycle_driver(const epi_services *services)
{
    support_init(services);
    return &driver;
}
