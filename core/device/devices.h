/* Choosing the device that a context opens. */
#ifndef EPICYCLE_CORE_DEVICE_DEVICES_H
#define EPICYCLE_CORE_DEVICE_DEVICES_H

#include "base/error.h"

typedef struct open_device {
    epi_driver driver;
    epi_device_info info;
    void *handle;
} open_device;

/* Opens the first device that options->backend names and that starts; with no backend named, a
 * real GPU, else cpu. */
epi_status open_chosen_device(const epi_context_options *options, open_device *device);

/* Fails with EPI_ERROR_UNSUPPORTED if the device lacks one of these EPI_FEATURE_ bits. */
epi_status check_features(const epi_device_info *info, uint64_t required);

#endif
