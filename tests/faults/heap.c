/* The C library's functions that acquire memory, as the library and its modules see them. */
#include "harness.h"
#include "injector.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BLOCKS (1 << 16)

/* The blocks that are held, oldest first. Only one thread at a time is in the library. */
static struct block {
    void *memory;
    const void *caller;
} blocks[MAX_BLOCKS];
static int block_count;
long heap_acquisitions;

static bool is_refused(const char *name)
{
    if (!fault_for_call(name, false)) return false;
    errno = ENOMEM;
    return true;
}

static void *remember(void *memory, const void *caller)
{
    if (!memory) return NULL;
    EXPECT(block_count < MAX_BLOCKS, "too many blocks are held");
    blocks[block_count++] = (struct block){memory, caller};
    heap_acquisitions++;
    return memory;
}
#define ACQUIRE(name, ...)                                                                         \
    (is_refused(#name) ? NULL : remember(name(__VA_ARGS__), __builtin_return_address(0)))

/* A block that is not found came from inside the C library, as scandir's do. */
static void forget(const void *memory)
{
    int at = block_count - 1;
    while (at >= 0 && blocks[at].memory != memory) at--;
    if (at >= 0) memmove(blocks + at, blocks + at + 1, (--block_count - at) * sizeof *blocks);
}

static void *watched_malloc(size_t bytes)
{
    return ACQUIRE(malloc, bytes);
}

static void *watched_calloc(size_t count, size_t bytes)
{
    return ACQUIRE(calloc, count, bytes);
}

static void *watched_aligned_alloc(size_t alignment, size_t bytes)
{
    return ACQUIRE(aligned_alloc, alignment, bytes);
}

static char *watched_strdup(const char *text)
{
    return ACQUIRE(strdup, text);
}

static void *watched_realloc(void *memory, size_t bytes)
{
    if (is_refused("realloc")) return NULL;
    forget(memory);
    return remember(realloc(memory, bytes), __builtin_return_address(0));
}

static int watched_posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    int error = is_refused("posix_memalign") ? ENOMEM : posix_memalign(memory, alignment, bytes);
    if (!error) remember(*memory, __builtin_return_address(0));
    return error;
}

static void watched_free(void *memory)
{
    forget(memory);
    free(memory);
}

static int watched_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                  void *(*start)(void *), void *argument)
{
    if (is_refused("pthread_create")) return EAGAIN;
    heap_acquisitions++;
    return pthread_create(thread, attributes, start, argument);
}

static int watched_pthread_setspecific(pthread_key_t key, const void *value)
{
    /* glslang, inside the Vulkan module, has keys too, and cannot report a failure. */
    Dl_info caller;
    bool is_ours = dladdr(__builtin_return_address(0), &caller) &&
                   !strstr(caller.dli_fname, "libepicycle-vulkan");
    return is_ours && is_refused("pthread_setspecific") ? ENOMEM : pthread_setspecific(key, value);
}

void *heap_function(const char *name)
{
#define MATCH(function)                                                                            \
    if (!strcmp(name, #function)) return (void *)watched_##function
    MATCH(malloc);
    MATCH(calloc);
    MATCH(aligned_alloc);
    MATCH(strdup);
    MATCH(realloc);
    MATCH(posix_memalign);
    MATCH(free);
    MATCH(pthread_create);
    MATCH(pthread_setspecific);
    return NULL;
}

void expect_no_heap_leak(void)
{
    if (block_count == 0) return;
    Dl_info caller = {.dli_fname = "?"};
    dladdr(blocks->caller, &caller);
    ck_abort_msg("%d blocks leaked, the first from: addr2line -fe %s %#tx", block_count,
                 caller.dli_fname, (const char *)blocks->caller - (char *)caller.dli_fbase);
}
