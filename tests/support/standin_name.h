/* The library takes the CUDA stand-in for a GPU. Tests and benchmarks know it by its name. */
#ifndef EPICYCLE_TESTS_STANDIN_NAME_H
#define EPICYCLE_TESTS_STANDIN_NAME_H

#include <epicycle/context.h>
#include <stdbool.h>
#include <string.h>

#define STANDIN_NAME "H100 limits, emulated on the CPU"

static inline bool is_standin(const epi_device_info *device)
{
    return strcmp(device->name, STANDIN_NAME) == 0;
}

static inline bool is_real_gpu(const epi_device_info *device)
{
    return device->kind > EPI_DEVICE_SOFTWARE && !is_standin(device);
}

/* A GPU's interface, run on the CPU. */
static inline bool is_software_gpu(const epi_device_info *device)
{
    return device->kind == EPI_DEVICE_SOFTWARE || is_standin(device);
}

#endif
