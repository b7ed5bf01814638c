/* Keeping kernels and memory alive for work that has been recorded, and may run at any time. */
#ifndef EPICYCLE_GPU_RUNTIME_REFERENCES_H
#define EPICYCLE_GPU_RUNTIME_REFERENCES_H

#include "gpu/runtime/target.h"

#include <stdatomic.h>

/* The first member of such an object. It starts with one reference. */
typedef struct gpu_counted {
    atomic_int references;
    void (*destroy)(gpu_device *device, struct gpu_counted *self);
} gpu_counted;

/* Destroys the object if this was its last reference. It fits gpu_target's kernel_destroy. */
void gpu_release(gpu_device *device, void *held);

/* A set of references, for one thread at a time. A zeroed one is empty. */
typedef struct gpu_references {
    gpu_counted **counted;
    int count, capacity;
} gpu_references;

/* Retains a launch's kernel and the memory of its bindings. */
epi_status gpu_retain_launch(gpu_references *set, void *kernel, const gpu_binding *buffers,
                             int count);
epi_status gpu_retain(gpu_references *set, void *held);

/* Releases them all. The set keeps its own memory until its owner frees `counted`. */
void gpu_references_clear(gpu_device *device, gpu_references *set);

#endif
