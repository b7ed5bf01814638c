/* Fetches the memory that the next work will touch, a few cache lines with each butterfly.
 *
 * A transform reads in its first pass and writes in its last, so it would wait for memory and then
 * leave it idle, by turns. A loop over items, such as rows or blocks of columns, lists what to
 * fetch during each. The kernels spread that over as much work as the item before took. */
#ifndef EPICYCLE_CPU_LOOKAHEAD_H
#define EPICYCLE_CPU_LOOKAHEAD_H

#include "common/support.h"

#define CACHE_LINE 64
#define MAX_REGIONS 4
#define LOOKAHEAD_SHIFT 16

/* Addresses are integers, because a region may pass the end of its array. */
typedef struct memory_region {
    uintptr_t start, run_bytes, pitch;
    int64_t runs;
} memory_region;

typedef struct lookahead {
    uintptr_t next, run_end;
    int64_t rate;       /* cache lines for each byte of work, shifted up by LOOKAHEAD_SHIFT */
    int64_t work, done; /* bytes and cache lines, in this item */
    int64_t lines, last_work;
    int current, count;
    memory_region region[MAX_REGIONS];
} lookahead;

/* Whether a pass over this many bytes gains by looking ahead. Nearer data comes by itself. */
static inline bool is_beyond_cache(int64_t bytes)
{
    return bytes >= 4 << 20;
}

/* Into the second cache: the first is busy with the present work. */
static inline __attribute__((always_inline)) void prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* Starts an item. A lookahead begins as zeros. */
void lookahead_restart(lookahead *self);

/* Adds `runs` runs of bytes, `pitch` apart. Regions are fetched in order, up to MAX_REGIONS. */
void lookahead_add(lookahead *self, const void *start, int64_t run_bytes, int64_t runs,
                   int64_t pitch);

/* For kernels, before they work on this many bytes. `self` may be NULL. It makes no call, which
 * would cost them their vector registers. */
static inline __attribute__((always_inline)) void look_ahead(lookahead *self, int64_t bytes)
{
    if (__builtin_expect(!self, 1)) return;
    self->work += bytes;
    int64_t due = (self->work * self->rate >> LOOKAHEAD_SHIFT) - self->done;
    self->done += due;
    uintptr_t next = self->next;
    for (; due > 0; due--, next += CACHE_LINE) {
        if (next >= self->run_end) {
            self->current += self->region[self->current].runs == 0;
            if (self->current >= self->count) {
                self->current = self->rate = 0;
                break;
            }
            memory_region *region = &self->region[self->current];
            next = region->start & -(uintptr_t)CACHE_LINE;
            self->run_end = region->start + region->run_bytes;
            region->start += region->pitch;
            region->runs--;
        }
        prefetch(next);
    }
    self->next = next;
}

#endif
