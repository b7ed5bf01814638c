/* Fuzzes an entry of the kernel cache: none is taken but what storing its binary would write. */
#include "fuzz.h"
#include "gpu/runtime/disk_cache.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

#define SOURCE "void kernel(void) {}"
#define MOST_BYTES (1 << 20)

static char root[] = "/tmp/epicycle-fuzz-XXXXXX", entry[PATH_MAX];
static disk_cache *cache;

static void remove_cache(void)
{
    disk_cache_close(cache);
    unlink(entry);
    *strrchr(entry, '/') = '\0';
    rmdir(entry);
    rmdir(root);
}

static void make_cache(void)
{
    HOLDS(mkdtemp(root), "cannot make %s", root);
    cache = disk_cache_open(root, "device", MOST_BYTES);
    disk_cache_store(cache, SOURCE, &(gpu_binary){root, 1});
    glob_t files;
    snprintf(entry, sizeof entry, "%s/*/*", root);
    HOLDS(glob(entry, 0, NULL, &files) == 0 && files.gl_pathc == 1, "nothing was stored");
    snprintf(entry, sizeof entry, "%s", files.gl_pathv[0]);
    globfree(&files);
    atexit(remove_cache);
}

static void expect_entry(const uint8_t *data, size_t size)
{
    uint8_t *stored = malloc(size + 1);
    int file = open(entry, O_RDONLY | O_CLOEXEC);
    HOLDS(stored && read(file, stored, size + 1) == (ssize_t)size && !memcmp(stored, data, size),
          "an entry was taken that the cache would not have written");
    close(file);
    free(stored);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!cache) make_cache();
    int file = open(entry, O_WRONLY | O_CLOEXEC);
    HOLDS(write(file, data, size) == (ssize_t)size && ftruncate(file, (off_t)size) == 0 &&
              close(file) == 0,
          "cannot write %s", entry);
    gpu_binary binary;
    if (!disk_cache_load(cache, SOURCE, &binary)) return 0;
    disk_cache_store(cache, SOURCE, &binary);
    free(binary.data);
    expect_entry(data, size);
    return 0;
}
