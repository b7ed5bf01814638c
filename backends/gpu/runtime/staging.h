/* A module's `upload` and `download`, built from its `copy`, its pinned memory and its events. */
#ifndef EPICYCLE_GPU_RUNTIME_STAGING_H
#define EPICYCLE_GPU_RUNTIME_STAGING_H

#include "gpu/runtime/target.h"

/* Returns without waiting for the queue, unless earlier transfers still fill its staging memory. */
epi_status gpu_staged_upload(void *queue, epi_ref to, const void *from, int64_t bytes);
epi_status gpu_staged_download(void *queue, void *to, epi_ref from, int64_t bytes);

/* For the module's queue_destroy. */
void gpu_staging_release(gpu_queue *queue);

#endif
