/* The module h100: the GPU planner with an H100's capabilities and no device behind them.
 *
 * It plans and explains, and refuses whatever would give a result. Since a pipeline stores its
 * tables as it is planned, memory can be made and written, but holds nothing. */
#include "h100/caps.h"
#include "h100/ptxas.h"

#include <stdio.h>
#include <stdlib.h>

static epi_status refuse(void)
{
    return FAIL(EPI_ERROR_UNSUPPORTED,
                "the backend h100 only plans and explains; use cuda to run on a GPU");
}

static epi_status device_count(int32_t *count)
{
    *count = 1;
    return EPI_OK;
}

static epi_status device_info(int32_t index, epi_device_info *info)
{
    (void)index;
    info->kind = EPI_DEVICE_DISCRETE_GPU;
    info->features =
        EPI_FEATURE_F64 | EPI_FEATURE_F16 | EPI_FEATURE_F32_SUBNORMALS | EPI_FEATURE_F64_SUBNORMALS;
    info->memory_bytes = H100_MEMORY_BYTES;
    snprintf(info->name, sizeof info->name,
             "the capabilities of an NVIDIA H100, for planning only");
    snprintf(info->version, sizeof info->version, "sm_90");
    return EPI_OK;
}

static void device_close(void *device)
{
    gpu_device_release(device);
    free(device);
}

static epi_status device_open(int32_t index, const epi_context_options *options, void **opened)
{
    (void)index;
    static const gpu_target target = {.explain = h100_explain_kernel};
    gpu_device *device = malloc(sizeof *device);
    if (!device) return FAIL(EPI_ERROR_MEMORY, "out of host memory opening a device");
    *device = (gpu_device){.target = &target, .caps = h100_caps()};
    epi_status status = gpu_device_init(device, options);
    if (status == EPI_OK)
        *opened = device;
    else
        device_close(device);
    return status;
}

/* ---- What has nothing to do: the device itself stands for each of its objects ---- */

static epi_status create(void *device, void **object)
{
    *object = device;
    return EPI_OK;
}

static void destroy(void *object)
{
    (void)object;
}

static epi_status memory_create(void *device, epi_allocation *allocation)
{
    return allocation->kind == EPI_ALLOCATE_DEVICE ? create(device, &allocation->memory) : refuse();
}

static void memory_destroy(void *device, void *memory)
{
    (void)device, (void)memory;
}

static epi_status upload(void *queue, epi_ref to, const void *from, int64_t bytes)
{
    (void)queue, (void)to, (void)from, (void)bytes;
    return EPI_OK;
}

static epi_status finish(void *object)
{
    (void)object;
    return EPI_OK;
}

static epi_status order(void *first, void *second)
{
    (void)first, (void)second;
    return EPI_OK;
}

static epi_status event_poll(void *event, int *complete)
{
    (void)event;
    *complete = 1;
    return EPI_OK;
}

/* ---- What is refused ---- */

static epi_status prepare(void *plan)
{
    (void)plan;
    return refuse();
}

static epi_status exec(const void *plan, void *queue, const epi_launch *launch)
{
    (void)plan, (void)queue, (void)launch;
    return refuse();
}

static epi_status download(void *queue, void *to, epi_ref from, int64_t bytes)
{
    (void)queue, (void)to, (void)from, (void)bytes;
    return refuse();
}

static epi_status copy(void *queue, epi_ref to, epi_ref from, int64_t bytes)
{
    (void)queue, (void)to, (void)from, (void)bytes;
    return refuse();
}

static const epi_driver driver = {
    .abi = EPI_DRIVER_ABI,
    .size = sizeof(epi_driver),
    .device_count = device_count,
    .device_info = device_info,
    .device_open = device_open,
    .device_close = device_close,
    .plan = gpu_plan,
    .prepare = prepare,
    .exec = exec,
    .explain = gpu_explain,
    .plan_destroy = gpu_plan_destroy,
    .schedule = gpu_schedule,
    .memory_create = memory_create,
    .memory_destroy = memory_destroy,
    .upload = upload,
    .download = download,
    .copy = copy,
    .queue_create = create,
    .queue_destroy = destroy,
    .queue_finish = finish,
    .queue_wait = order,
    .event_create = create,
    .event_destroy = destroy,
    .event_record = order,
    .event_wait = finish,
    .event_poll = event_poll,
    .launches = gpu_launches,
    .state_bytes = gpu_state_bytes,
    .longest_direct_fir = gpu_longest_direct_fir,
};

const epi_driver *epicycle_driver(const epi_services *services)
{
    support_init(services);
    return &driver;
}
