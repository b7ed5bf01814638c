/* Compiled kernels and long filters kept on disk, and shared by a user's processes. Nothing here
 * fails: whatever is wrong with the folder or an entry, the kernel is merely compiled again. All is
 * thread-safe. */
#ifndef EPICYCLE_GPU_RUNTIME_DISK_CACHE_H
#define EPICYCLE_GPU_RUNTIME_DISK_CACHE_H

#include "gpu/runtime/target.h"

#define DISK_CACHE_BYTES ((int64_t)256 << 20)

typedef struct disk_cache disk_cache;

/* `root` is epi_context_options.cache_dir, which is used only if it is absolute. `identity` names
 * all but the source that a binary depends on, and must outlive the cache. NULL, which the others
 * accept, means no cache. */
disk_cache *disk_cache_open(const char *root, const char *identity, int64_t most_bytes);
void disk_cache_close(disk_cache *cache);

bool disk_cache_load(const disk_cache *cache, const char *text, gpu_binary *binary);
void disk_cache_store(disk_cache *cache, const char *text, const gpu_binary *binary);

#endif
