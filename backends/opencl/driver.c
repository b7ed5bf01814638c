/* The OpenCL module's tables, its entry point, and the meaning of OpenCL's errors. */
#include "gpu/runtime/vendor.h"
#include "gpu/slots.h"
#include "opencl/module.h"

#define NVIDIA_KERNEL_FAULT (-9999) /* its context takes no more work after one */

epi_status opencl_check(cl_int code, const char *call)
{
    switch (code) {
    case CL_SUCCESS: return EPI_OK;
    case CL_OUT_OF_HOST_MEMORY: return FAIL(EPI_ERROR_MEMORY, "%s: out of host memory", call);
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return FAIL(EPI_ERROR_MEMORY, "%s: out of device memory", call);
    case CL_OUT_OF_RESOURCES:
        return FAIL(EPI_ERROR_DRIVER, "%s: the device is out of resources, or a kernel faulted",
                    call);
    case CL_INVALID_WORK_GROUP_SIZE:
        return FAIL(EPI_ERROR_LIMIT, "%s: the kernel's work-group exceeds the device's limit",
                    call);
    case CL_DEVICE_NOT_AVAILABLE:
        return FAIL(EPI_ERROR_NO_DEVICE, "%s: the device is not available", call);
    /* Our queues and events are valid, so these mean that a command was abandoned. */
    case NVIDIA_KERNEL_FAULT:
    case CL_INVALID_COMMAND_QUEUE:
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        return FAIL(EPI_ERROR_DEVICE_LOST, "%s: the device abandoned its work (OpenCL error %d)",
                    call, code);
    default: return FAIL(EPI_ERROR_DRIVER, "%s failed with OpenCL error %d", call, code);
    }
}

static const epi_driver driver = {
    .abi = EPI_DRIVER_ABI,
    .size = sizeof(epi_driver),
    .device_count = opencl_device_count,
    .device_info = opencl_device_info,
    .device_open = opencl_device_open,
    .device_close = opencl_device_close,
    GPU_WORK_SLOTS,
    .memory_create = opencl_memory_create,
    .memory_destroy = opencl_memory_destroy,
    .upload = opencl_upload,
    .download = opencl_download,
    .copy = opencl_copy,
    .queue_create = opencl_queue_create,
    .queue_destroy = opencl_queue_destroy,
    .queue_finish = opencl_queue_finish,
    .queue_wait = opencl_queue_wait,
    .event_create = opencl_event_create,
    .event_destroy = opencl_event_destroy,
    .event_record = opencl_event_record,
    .event_wait = opencl_event_wait,
    .event_poll = opencl_event_poll,
    .native_api = EPI_NATIVE_OPENCL,
    .device_adopt = opencl_device_adopt,
    .adopt = opencl_adopt,
    .expose = opencl_expose,
    .may_have_gpu = gpu_has_device_file,
};

const gpu_target opencl_target = {
    .driver = &driver,
    .kernel_create = opencl_kernel_create,
    .kernel_destroy = opencl_kernel_destroy,
    .launch = opencl_launch,
    .try_kernel = opencl_try_kernel,
    .submit = opencl_queue_submit,
};

const epi_driver *epicycle_driver(const epi_services *services)
{
    support_init(services);
    return &driver;
}
