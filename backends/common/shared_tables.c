/* Lists the tables of all plans by their contents. */
#include "common/shared_tables.h"

#include <pthread.h>
#include <search.h>
#include <string.h>

/* The values follow it, at the next multiple of ARENA_ALIGNMENT. */
typedef struct shared_table {
    arena memory; /* that holds this table alone */
    size_t bytes;
    int64_t users;                /* 0 until it is listed */
    struct shared_table **holder; /* in the arena that asked for it */
} shared_table;

#define HEADER_BYTES ((size_t)round_up(sizeof(shared_table), ARENA_ALIGNMENT))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tables; /* a tree of search.h */

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* The child of a fork must not inherit a lock that another thread holds. */
__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(take_lock, give_lock, give_lock);
}

static char *values_of(const shared_table *self)
{
    return (char *)self + HEADER_BYTES;
}

static int compare_tables(const void *first, const void *second)
{
    const shared_table *a = first, *b = second;
    if (a->bytes != b->bytes) return a->bytes < b->bytes ? -1 : 1;
    return a == b ? 0 : memcmp(values_of(a), values_of(b), a->bytes);
}

static void free_table(shared_table *self)
{
    arena memory = self->memory;
    arena_free(&memory);
}

static void release(void *holder)
{
    shared_table *self = *(shared_table **)holder;
    if (!self) return;
    take_lock();
    if (self->users == 1) tdelete(self, &tables, compare_tables);
    const bool is_last = --self->users <= 0;
    give_lock();
    if (is_last) free_table(self);
}

void *table_alloc(arena *owner, size_t bytes)
{
    arena memory = {0};
    shared_table **holder = arena_alloc_with_release(owner, sizeof(void *), release);
    shared_table *self = holder ? arena_alloc(&memory, HEADER_BYTES + bytes) : NULL;
    if (!self) return NULL;
    *self = (shared_table){memory, bytes, 0, holder};
    *holder = self;
    owner->taken_bytes += (int64_t)bytes;
    return values_of(self);
}

const void *table_share(void *table)
{
    shared_table *own = (shared_table *)((char *)table - HEADER_BYTES);
    take_lock();
    shared_table *const *node = tsearch(own, &tables, compare_tables);
    shared_table *kept = node ? *node : own; /* without memory to list it, it is not shared */
    if (node) kept->users++;
    give_lock();
    *own->holder = kept;
    if (kept != own) free_table(own);
    return values_of(kept);
}
