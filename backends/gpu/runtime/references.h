/* Keeping kernels and memory alive for work that has been recorded, and may run at any time. */
#ifndef EPICYCLE_GPU_RUNTIME_REFERENCES_H
#define EPICYCLE_GPU_RUNTIME_REFERENCES_H

#include "gpu/runtime/target.h"

#include <stdatomic.h>

/* The first member of such an object. Whoever made it is its first holder. */
typedef struct gpu_held {
    atomic_int holders;
    void (*destroy)(gpu_device *device, struct gpu_held *self);
} gpu_held;

/* Destroys the object if this was its last holder. It fits gpu_target's kernel_destroy. */
void gpu_let_go(gpu_device *device, void *held);

/* A set of held objects, for one thread at a time. A zeroed one is empty. */
typedef struct gpu_references {
    gpu_held **held;
    int count, capacity;
} gpu_references;

/* Holds a launch's kernel and the memory of its bindings. */
epi_status gpu_hold_launch(gpu_references *set, void *kernel, const gpu_binding *buffers,
                           int count);
epi_status gpu_hold(gpu_references *set, void *held);

/* Lets go of them all. The set keeps its own memory until its owner frees `held`. */
void gpu_references_clear(gpu_device *device, gpu_references *set);

#endif
