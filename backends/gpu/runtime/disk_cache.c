/* An entry is a file named by the hash of its key. It holds a header, the whole key (identity and
 * source) and the binary, and appears by rename, so no reader sees part of one. */
#include "gpu/runtime/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define NAME_PREFIX "kernel-"
#define NAME_BYTES 64
#define MAGIC "epikern1"
#define CHECKS_PER_FILL 16 /* how often the folder is measured while one process fills it */

#define FNV_OFFSET 0xcbf29ce484222325u
#define FNV_PRIME 0x100000001b3u

struct disk_cache {
    int folder;
    const char *identity;
    int64_t most_bytes;
    _Atomic int64_t allowance; /* what may be stored before the folder is measured again */
};

typedef struct header {
    char magic[8];
    uint64_t binary_bytes, binary_hash;
} header;

static uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
{
    for (const unsigned char *at = data; bytes > 0; bytes--) hash = (hash ^ *at++) * FNV_PRIME;
    return hash;
}

static header header_of(const gpu_binary *binary)
{
    return (header){MAGIC, binary->bytes, hash_bytes(FNV_OFFSET, binary->data, binary->bytes)};
}

static void name_entry(const disk_cache *cache, const char *text, char name[NAME_BYTES])
{
    uint64_t hash = hash_bytes(FNV_OFFSET, cache->identity, strlen(cache->identity) + 1);
    snprintf(name, NAME_BYTES, NAME_PREFIX "%016" PRIx64, hash_bytes(hash, text, strlen(text)));
}

/* Kernels are code, so they come only from what no other user, but root, can change. */
static bool is_private(int file, struct stat *status)
{
    return fstat(file, status) == 0 && (status->st_uid == geteuid() || status->st_uid == 0) &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int open_folder(const char *root)
{
    char path[PATH_MAX];
    if (!root || *root != '/' || snprintf(path, sizeof path, "%s/kernels/", root) >= PATH_MAX)
        return -1;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || is_private(folder, &status)) return folder;
    close(folder);
    return -1;
}

disk_cache *disk_cache_open(const char *root, const char *identity, int64_t most_bytes)
{
    int folder = open_folder(root);
    if (folder < 0) return NULL;
    disk_cache *cache = malloc(sizeof *cache);
    if (cache)
        *cache = (disk_cache){folder, identity, most_bytes, 0};
    else
        close(folder);
    return cache;
}

void disk_cache_close(disk_cache *cache)
{
    if (!cache) return;
    close(cache->folder);
    free(cache);
}

/* Leaves in `binary` what it allocated, even if it fails. */
static bool read_entry(const disk_cache *cache, int file, const char *text, gpu_binary *binary)
{
    size_t identity_bytes = strlen(cache->identity) + 1, text_bytes = strlen(text) + 1;
    int64_t before = (int64_t)(sizeof(header) + identity_bytes + text_bytes);
    struct stat status;
    if (!is_private(file, &status) || !S_ISREG(status.st_mode) || status.st_size <= before ||
        status.st_size > cache->most_bytes)
        return false;

    /* The binary goes first in memory, where it is aligned, with the key behind it. */
    header stored;
    binary->bytes = status.st_size - before;
    binary->data = malloc(status.st_size);
    if (!binary->data) return false;
    char *key = (char *)binary->data + binary->bytes;
    struct iovec parts[] = {{&stored, sizeof stored},
                            {key, identity_bytes + text_bytes},
                            {binary->data, binary->bytes}};
    if (readv(file, parts, COUNT_OF(parts)) != status.st_size) return false;
    header expected = header_of(binary);
    return memcmp(&stored, &expected, sizeof stored) == 0 &&
           memcmp(key, cache->identity, identity_bytes) == 0 &&
           memcmp(key + identity_bytes, text, text_bytes) == 0;
}

bool disk_cache_load(const disk_cache *cache, const char *text, gpu_binary *binary)
{
    if (!cache) return false;
    char name[NAME_BYTES];
    name_entry(cache, text, name);
    int file = openat(cache->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    gpu_binary read = {0};
    bool is_whole = read_entry(cache, file, text, &read);
    if (is_whole) {
        futimens(file, NULL); /* so that it is among the last to go */
        *binary = read;
    } else {
        free(read.data);
    }
    close(file);
    return is_whole;
}

typedef struct listed {
    const char *name;
    int64_t bytes;
    struct timespec used;
} listed;

static int is_entry(const struct dirent *file)
{
    return strncmp(file->d_name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0;
}

static int newer_first(const void *a, const void *b)
{
    struct timespec x = ((const listed *)a)->used, y = ((const listed *)b)->used;
    if (x.tv_sec != y.tv_sec) return x.tv_sec > y.tv_sec ? -1 : 1;
    return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

/* Keeps the entries that were used last, as many as fit in `room`. */
static void trim(const disk_cache *cache, int64_t room)
{
    struct dirent **files = NULL;
    int count = scandirat(cache->folder, ".", &files, is_entry, NULL);
    if (count < 0) return;
    listed *entries = calloc(count + 1, sizeof *entries);
    if (entries) {
        for (int i = 0; i < count; i++) {
            struct stat status = {0};
            fstatat(cache->folder, files[i]->d_name, &status, AT_SYMLINK_NOFOLLOW);
            entries[i] = (listed){files[i]->d_name, status.st_size, status.st_mtim};
        }
        qsort(entries, count, sizeof *entries, newer_first);
        for (int i = 0; i < count; i++) {
            room -= entries[i].bytes;
            if (room < 0) unlinkat(cache->folder, entries[i].name, 0);
        }
    }
    for (int i = 0; i < count; i++) free(files[i]);
    free(files);
    free(entries);
}

static void make_room(disk_cache *cache, int64_t bytes)
{
    if (atomic_fetch_sub(&cache->allowance, bytes) >= bytes) return;
    int64_t allowance = cache->most_bytes / CHECKS_PER_FILL;
    cache->allowance = allowance;
    trim(cache, cache->most_bytes - allowance - bytes);
}

void disk_cache_store(disk_cache *cache, const char *text, const gpu_binary *binary)
{
    if (!cache) return;
    header first = header_of(binary);
    struct iovec parts[] = {{&first, sizeof first},
                            {(void *)cache->identity, strlen(cache->identity) + 1},
                            {(void *)text, strlen(text) + 1},
                            {binary->data, binary->bytes}};
    int64_t bytes = 0;
    for (int i = 0; i < COUNT_OF(parts); i++) bytes += (int64_t)parts[i].iov_len;
    if (bytes > cache->most_bytes / CHECKS_PER_FILL) return;
    make_room(cache, bytes);

    char name[NAME_BYTES], draft[2 * NAME_BYTES];
    name_entry(cache, text, name);
    snprintf(draft, sizeof draft, "%s.%d", name, (int)gettid());
    int file =
        openat(cache->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool is_written = file >= 0 && writev(file, parts, COUNT_OF(parts)) == bytes;
    if (file >= 0 && close(file) != 0) is_written = false;
    if (!is_written || renameat(cache->folder, draft, cache->folder, name) != 0)
        unlinkat(cache->folder, draft, 0);
}
