/* Lists the memory that kernels fetch ahead, and sets their pace. */
#include "cpu/lookahead.h"

void lookahead_restart(lookahead *self)
{
    self->last_work = self->work;
    self->next = self->run_end = 0;
    self->rate = self->work = self->done = self->lines = 0;
    self->current = self->count = 0;
}

void lookahead_add(lookahead *self, const void *start, int64_t run_bytes, int64_t runs,
                   int64_t pitch)
{
    if (self->count == MAX_REGIONS || runs < 1) return;
    memory_region added = {(uintptr_t)start, (uintptr_t)run_bytes, (uintptr_t)pitch, runs};
    self->region[self->count++] = added;
    bool is_ragged = (added.start | added.pitch) % CACHE_LINE;
    self->lines += runs * (divide_up(run_bytes, CACHE_LINE) + is_ragged);
    self->rate = self->last_work ? (self->lines << LOOKAHEAD_SHIFT) / self->last_work + 1
                                 : (1 << LOOKAHEAD_SHIFT) / CACHE_LINE;
}
