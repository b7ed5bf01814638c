/* Keeping kernels and memory alive for work that has been recorded, and may run at any time. */
#include "gpu/runtime/references.h"

#include <stdlib.h>

void gpu_release(gpu_device *device, void *held)
{
    gpu_counted *object = held;
    if (--object->references == 0) object->destroy(device, object);
}

epi_status gpu_retain(gpu_references *set, void *held)
{
    for (int i = set->count - 1; i >= 0; i--)
        if (set->counted[i] == held) return EPI_OK;
    if (set->count == set->capacity) {
        int capacity = 2 * set->capacity + 32;
        gpu_counted **larger = realloc(set->counted, (size_t)capacity * sizeof(gpu_counted *));
        if (!larger) return FAIL(EPI_ERROR_MEMORY, "out of host memory recording work");
        set->counted = larger;
        set->capacity = capacity;
    }
    set->counted[set->count] = held;
    set->counted[set->count++]->references++;
    return EPI_OK;
}

epi_status gpu_retain_launch(gpu_references *set, void *kernel, const gpu_binding *buffers,
                             int count)
{
    for (int i = 0; i < count; i++) TRY(gpu_retain(set, buffers[i].origin.memory));
    return gpu_retain(set, kernel);
}

void gpu_references_clear(gpu_device *device, gpu_references *set)
{
    while (set->count > 0) gpu_release(device, set->counted[--set->count]);
}
