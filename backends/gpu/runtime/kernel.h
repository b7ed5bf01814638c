/* The life of a device's kernel cache. Its use is declared in target.h. */
#ifndef EPICYCLE_GPU_RUNTIME_KERNEL_H
#define EPICYCLE_GPU_RUNTIME_KERNEL_H

#include "gpu/runtime/target.h"

#define GPU_MAX_IDLE_KERNELS 256

epi_status gpu_kernel_cache_create(gpu_device *device);
void gpu_kernel_cache_destroy(gpu_device *device);

/* Calls the target's try_kernel on the device's own queue, and waits. */
epi_status gpu_try_kernel(gpu_device *device, void *handle);

#endif
