/* The links that pick elements along an axis: find, top and take. */
#include "cpu/ops/link.h"

#include <string.h>

/* Find and top read their operand in pieces of whole lines across the axis, however long it is. */
static int64_t piece_lines(const stage_link *self)
{
    return max_i64(1, TILE_BYTES / epi_type_size(self->operand_type) / self->inner);
}

static int64_t piece_bytes(const stage_link *self)
{
    return round_up(piece_lines(self) * self->inner * epi_type_size(self->operand_type), 64);
}

/* A worker's memory has a piece, and then `bytes` for each line along the axis in a unit. */
static epi_status init_search(stage_link *self, int64_t bytes)
{
    const int64_t unit = self->result_length * self->inner;
    self->worker_bytes = piece_bytes(self) + self->inner * bytes;
    self->nanoseconds = 0.3 * (double)(self->units * self->length * self->inner);
    return link_cut(self, unit, unit, TILE_BYTES / sizeof(int64_t));
}

/* Walks the operand of some units. A piece may hold several short units. */
typedef struct line_walk {
    const stage_link *link;
    stage_worker *worker;
    int64_t first, end, last; /* in lines across the axis: those at `values`, and the last wanted */
    const char *values;
} line_walk;

/* Returns `*count` or fewer lines from `line`, and says how many. */
static const char *lines_at(line_walk *walk, int64_t line, int64_t *count)
{
    const stage_link *link = walk->link;
    if (line >= walk->end) {
        walk->first = line;
        walk->end = min_i64(walk->last, line + piece_lines(link));
        walk->values = link_pull(link, walk->worker, line * link->inner,
                                 (walk->end - line) * link->inner, link_memory(link, walk->worker));
    }
    *count = min_i64(*count, walk->end - line);
    return walk->values + (line - walk->first) * link->inner * epi_type_size(link->operand_type);
}

typedef void unit_search(line_walk *walk, int64_t first_line, void *memory, int64_t *out);

static void search_units(const stage_link *self, stage_worker *worker, int64_t first, int64_t count,
                         int64_t *out, unit_search *search)
{
    const int64_t unit = self->result_length * self->inner;
    line_walk walk = {self, worker, .last = (first + count) / unit * self->length};
    memset(out, -1, (size_t)count * sizeof *out);
    for (int64_t done = 0; done < count; done += unit)
        search(&walk, (first + done) / unit * self->length,
               link_memory(self, worker) + piece_bytes(self), out + done);
}

/* ---- Find ---- */

static epi_status init_find(stage_link *self, arena *owner)
{
    (void)owner;
    return init_search(self, sizeof(int64_t));
}

/* The first of elements [i, count) that has any of the bits of `mask`, or else `count`. The mask is
 * repeated to fill its eight bytes. */
static int64_t next_set(const char *x, int size, uint64_t mask, int64_t i, int64_t count)
{
    enum { WORDS = 8 };
    const int64_t stretch = WORDS * sizeof mask / size;
    for (; i < count; i++) {
        for (; i % stretch == 0 && i + stretch <= count; i += stretch) {
            uint64_t words[WORDS], any = 0;
            memcpy(words, x + i * size, sizeof words);
            for (int k = 0; k < WORDS; k++) any |= words[k];
            if (any & mask) break;
        }
        if (i == count) break;
        const char *at = x + i * size;
        const uint64_t bits = size == 1   ? *(const uint8_t *)at
                              : size == 2 ? *(const uint16_t *)at
                              : size == 4 ? *(const uint32_t *)at
                                          : *(const uint64_t *)at;
        if (bits & mask) break;
    }
    return i;
}

static void find_in_unit(line_walk *walk, int64_t first_line, void *memory, int64_t *out)
{
    const stage_link *self = walk->link;
    const epi_type type = self->operand_type;
    /* A float's sign does not count. */
    const uint64_t mask = type == EPI_F32   ? 0x7fffffff7fffffff
                          : type == EPI_F64 ? INT64_MAX
                                            : UINT64_MAX;
    const int64_t inner = self->inner;
    int64_t *found = memset(memory, 0, (size_t)inner * sizeof *found), unfilled = inner;
    for (int64_t line = 0, lines; line < self->length && unfilled; line += lines) {
        lines = self->length - line;
        const char *x = lines_at(walk, first_line + line, &lines);
        const int64_t count = lines * inner;
        for (int64_t i = 0;
             unfilled && (i = next_set(x, epi_type_size(type), mask, i, count)) < count; i++) {
            const int64_t column = i % inner;
            if (found[column] == self->result_length) continue;
            out[found[column]++ * inner + column] = line + i / inner;
            unfilled -= found[column] == self->result_length;
        }
    }
}

static void run_find(const stage_link *self, stage_worker *worker, int64_t first, int64_t count,
                     void *out)
{
    search_units(self, worker, first, count, out, find_in_unit);
}

const link_kind find_link = {init_find, .run = run_find};

/* ---- Top: a heap of the greatest so far, with the least of them at its root ---- */

typedef struct candidate {
    int64_t key, index;
} candidate;

static epi_status init_top(stage_link *self, arena *owner)
{
    (void)owner;
    if (self->operand_type != EPI_I64) self->operand_type = EPI_F64;
    return init_search(self, self->result_length * (int64_t)sizeof(candidate));
}

/* An integer that sorts as the double with these bits does. Zeros are equal, and NaN is greatest.
 */
static inline int64_t key_of(int64_t bits)
{
    const int64_t magnitude = bits & INT64_MAX;
    return magnitude > (int64_t)0x7ff << 52 ? INT64_MAX : bits < 0 ? -magnitude : magnitude;
}

static inline bool is_worse(candidate a, candidate b)
{
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

static void replace_root(candidate *heap, int64_t count, candidate added)
{
    int64_t at = 0;
    for (int64_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], added)) break;
        heap[at] = heap[child];
    }
    heap[at] = added;
}

static void top_of_unit(line_walk *walk, int64_t first_line, void *memory, int64_t *out)
{
    const stage_link *self = walk->link;
    const int64_t inner = self->inner, most = min_i64(self->result_length, self->length);
    const bool is_float = self->operand_type == EPI_F64;
    candidate *heaps = memory;
    for (int64_t i = 0; i < inner * most; i++) heaps[i] = (candidate){INT64_MIN, INT64_MAX};
    for (int64_t line = 0, lines; line < self->length; line += lines) {
        lines = self->length - line;
        const char *x = lines_at(walk, first_line + line, &lines);
        for (int64_t column = 0; column < inner; column++) {
            candidate *heap = heaps + column * most;
            for (int64_t i = 0; i < lines; i++) {
                int64_t bits;
                memcpy(&bits, x + (i * inner + column) * sizeof bits, sizeof bits);
                const candidate next = {is_float ? key_of(bits) : bits, line + i};
                if (is_worse(*heap, next)) replace_root(heap, most, next);
            }
        }
    }
    for (int64_t column = 0; column < inner; column++) {
        candidate *heap = heaps + column * most;
        for (int64_t left = most - 1; left >= 0; left--) {
            out[left * inner + column] = heap->index;
            replace_root(heap, left, heap[left]);
        }
    }
}

static void run_top(const stage_link *self, stage_worker *worker, int64_t first, int64_t count,
                    void *out)
{
    search_units(self, worker, first, count, out, top_of_unit);
}

const link_kind top_link = {init_top, .run = run_top};

/* ---- Take ---- */

static epi_status init_take(stage_link *self, arena *owner)
{
    (void)owner;
    self->nanoseconds = 3 * (double)(self->units * self->length * self->inner);
    TRY(link_cut(self, 1, 1, TILE_BYTES / 16));
    self->worker_bytes = self->block * (int64_t)sizeof(int64_t);
    return EPI_OK;
}

static void run_take(const stage_link *self, stage_worker *worker, int64_t first, int64_t count,
                     void *out)
{
    const int64_t *indices = link_pull(self, worker, first, count, link_memory(self, worker));
    const tile_array *source = &self->second.array;
    char *base = slot_base(run_launch(worker_run(worker)), &self->second), *to = out;
    const int64_t choices = self->problem->steps[self->step->operand[1]]->shape[self->step->axis];
    const int64_t inner = self->inner;
    int64_t column = first % inner, line = first / inner % self->length,
            unit = first / inner / self->length;
    memset(out, 0, (size_t)(count * source->size));
    for (int64_t i = 0; i < count; i++, to += source->size) {
        if (indices[i] >= 0 && indices[i] < choices) {
            const void *from =
                tile_load(source, base, (unit * choices + indices[i]) * inner + column, 1, to);
            if (from != to) memcpy(to, from, (size_t)source->size);
        }
        if (++column < inner) continue;
        column = 0;
        if (++line < self->length) continue;
        line = 0;
        unit++;
    }
}

const link_kind take_link = {init_take, .run = run_take};
