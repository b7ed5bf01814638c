/* Finding a backend's driver: built in, or a module to load. */
#ifndef EPICYCLE_CORE_DEVICE_REGISTRY_H
#define EPICYCLE_CORE_DEVICE_REGISTRY_H

#include "device/backend_list.h"

/* `path` is the driver path, or NULL. Slots that an older driver's table lacks are NULL. */
epi_status load_driver(const char *name, const char *path, epi_driver *driver);

/* Fails with EPI_ERROR_BACKEND if the name is neither one of ours nor that of a module. */
epi_status check_backend_exists(const char *name, const char *path);

/* Our backends in order of preference, then the other modules on the driver path. */
void list_backends(const char *path, backend_list *list);

/* Our backends that are modules, in order of preference. */
void list_gpu_backends(backend_list *list);

#endif
