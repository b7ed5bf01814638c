/* Keeping kernels and memory alive for work that has been recorded, and may run at any time. */
#include "gpu/runtime/references.h"

#include <stdlib.h>

void gpu_let_go(gpu_device *device, void *held)
{
    gpu_held *object = held;
    if (--object->holders == 0) object->destroy(device, object);
}

epi_status gpu_hold(gpu_references *set, void *held)
{
    for (int i = set->count - 1; i >= 0; i--)
        if (set->held[i] == held) return EPI_OK;
    if (set->count == set->capacity) {
        int capacity = 2 * set->capacity + 32;
        gpu_held **larger = realloc(set->held, (size_t)capacity * sizeof(gpu_held *));
        if (!larger) return FAIL(EPI_ERROR_MEMORY, "out of host memory recording work");
        set->held = larger;
        set->capacity = capacity;
    }
    set->held[set->count] = held;
    set->held[set->count++]->holders++;
    return EPI_OK;
}

epi_status gpu_hold_launch(gpu_references *set, void *kernel, const gpu_binding *buffers, int count)
{
    for (int i = 0; i < count; i++) TRY(gpu_hold(set, buffers[i].origin.memory));
    return gpu_hold(set, kernel);
}

void gpu_references_clear(gpu_device *device, gpu_references *set)
{
    while (set->count > 0) gpu_let_go(device, set->held[--set->count]);
}
