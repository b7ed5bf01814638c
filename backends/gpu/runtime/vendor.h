/* Shields the program from what vendors' drivers and compilers do to a process. */
#ifndef EPICYCLE_GPU_RUNTIME_VENDOR_H
#define EPICYCLE_GPU_RUNTIME_VENDOR_H

#include "common/support.h"

/* Calls `task`, which starts a vendor's driver or runs its compiler. The task gets a large stack,
 * on another thread if the caller's is small. Signal handlers that the vendor's code installs
 * meanwhile are removed again. */
typedef epi_status gpu_vendor_task(void *argument);
epi_status gpu_call_vendor(gpu_vendor_task *task, void *argument);

/* The `may_have_gpu` slot of OpenCL and Vulkan. Listing their devices loads every installed driver,
 * and the software ones take tens of milliseconds to start LLVM. */
int gpu_has_device_file(void);

#endif
