/* What the files of the OpenCL module share. */
#ifndef EPICYCLE_OPENCL_MODULE_H
#define EPICYCLE_OPENCL_MODULE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>

#include "gpu/runtime/target.h"

typedef struct opencl_queue opencl_queue;

typedef struct opencl_device {
    gpu_device gpu;
    cl_device_id id;
    cl_context context;
    cl_command_queue map_queue; /* maps and unmaps pinned memory */
    bool rounds_division;       /* and square roots, correctly, on request */
    bool trust_group_size;      /* whether CL_KERNEL_WORK_GROUP_SIZE is the kernel's true limit */
    bool runs_on_cpu;           /* whatever the options make the planner assume */
    int64_t local_bytes;
    pthread_mutex_t lock; /* of `queues` */
    opencl_queue *queues;
} opencl_device;

struct opencl_queue {
    gpu_queue gpu;
    cl_command_queue handle;
    opencl_queue *next;
};

/* Device memory and images have a cl_mem alone, wrapped memory a host address alone, and pinned
 * memory both. A mapped buffer may not be used by commands, so the last two are copied by their
 * host address. */
typedef struct opencl_memory {
    cl_mem buffer;
    char *host;
} opencl_memory;

/* The marker that was last recorded, or the caller's event. */
typedef struct opencl_event {
    cl_event marker;
} opencl_event;

/* EPI_OK for CL_SUCCESS; else sets the error message, which names `call`. */
epi_status opencl_check(cl_int code, const char *call);
#define OPENCL_CALL(function, ...) opencl_check(function(__VA_ARGS__), #function)

/* device.c */
epi_status opencl_device_count(int32_t *count);
epi_status opencl_device_info(int32_t index, epi_device_info *info);
epi_status opencl_device_open(int32_t index, const epi_context_options *options, void **opened);
epi_status opencl_device_adopt(const void *native, const epi_context_options *options,
                               epi_device_info *info, void **opened);
void opencl_device_close(void *opened);

/* native.c */
epi_status opencl_adopt(void *opened, epi_native_kind kind, const void *native, epi_adopted *made);
epi_status opencl_expose(epi_native_kind kind, void *handle, void *native);

/* kernel.c */
epi_status opencl_kernel_create(gpu_device *gpu, const gpu_source *source, const gpu_binary *binary,
                                void **created);
void opencl_kernel_destroy(gpu_device *gpu, void *handle);
epi_status opencl_launch(void *queue, void *handle, const int64_t groups[3],
                         const gpu_binding *buffers, const uint32_t *parameters);
epi_status opencl_try_kernel(void *queue, void *handle);

/* memory.c */
epi_status opencl_memory_create(void *opened, epi_allocation *allocation);
void opencl_memory_destroy(void *opened, void *handle);
epi_status opencl_upload(void *queue, epi_ref to, const void *from, int64_t bytes);
epi_status opencl_download(void *queue, void *to, epi_ref from, int64_t bytes);
epi_status opencl_copy(void *queue, epi_ref to, epi_ref from, int64_t bytes);

/* queue.c */
epi_status opencl_queue_create(void *opened, void **created);
/* Takes over one reference to `handle`, even if it fails. */
epi_status opencl_queue_add(opencl_device *device, cl_command_queue handle, void **added);
void opencl_queue_destroy(void *handle);
epi_status opencl_queue_submit(void *queue);
epi_status opencl_queue_finish(void *queue);
epi_status opencl_queue_wait(void *queue, void *event);
void opencl_finish_all_queues(opencl_device *device);
epi_status opencl_event_create(void *opened, void **event);
void opencl_event_destroy(void *event);
epi_status opencl_event_record(void *event, void *queue);
epi_status opencl_event_wait(void *event);
epi_status opencl_event_poll(void *event, int *complete);

/* driver.c */
extern const gpu_target opencl_target;

static inline cl_command_queue opencl_handle(const void *queue)
{
    return ((const opencl_queue *)queue)->handle;
}

#endif
