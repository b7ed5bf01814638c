/* The memory and queue slots of a driver that works in host memory, on the calling thread. */
#ifndef EPICYCLE_CORE_DEVICE_HOST_SLOTS_H
#define EPICYCLE_CORE_DEVICE_HOST_SLOTS_H

#include "base/error.h"

void fill_host_slots(epi_driver *driver);

#endif
