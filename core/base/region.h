/* A region is the set of bytes that a strided array occupies, measured from its first element. */
#ifndef EPICYCLE_CORE_BASE_REGION_H
#define EPICYCLE_CORE_BASE_REGION_H

#include "base/error.h"

/* The limit on every size and offset, low enough that a sum of a few cannot overflow. */
#define MAX_BYTES ((int64_t)1 << 60)

typedef struct region {
    epi_type type;
    int rank;
    int64_t shape[EPI_MAX_DIMS];
    int64_t stride[EPI_MAX_DIMS]; /* in elements */
    /* Set by region_measure. All three are 0 for an empty region. */
    int64_t count;
    int64_t low, high; /* every byte lies in [low, high) */
} region;

/* Fails with EPI_ERROR_SIZE if the elements' total size, or their span, exceeds MAX_BYTES. */
epi_status region_measure(const char *name, region *area);

/* Fails with EPI_ERROR_OVERLAP where two elements share a byte. */
epi_status region_check_distinct(const char *name, const region *area);

/* Whether `a` shares a byte with `b`, which starts `distance` bytes after it. */
bool regions_overlap(const region *a, const region *b, int64_t distance);

/* Whether every index has the same byte offset and size in both regions. */
bool regions_coincide(const region *a, const region *b);

/* Whether a region of distinct elements has no gaps. */
static inline bool region_is_dense(const region *area)
{
    return area->count * epi_type_size(area->type) == area->high - area->low;
}

/* Whether its elements follow each other in row-major order. */
bool region_is_packed(const region *area);

/* Whether `part` is the first elements of `whole`, in the same order and places. */
bool region_starts_with(const region *whole, const region *part);

/* The byte offset of the element at this position in row-major order. */
int64_t region_offset(const region *area, int64_t position);

/* Copies just the region's elements between two arrays that both have its layout. */
void region_copy(const region *area, char *to, const char *from);

#endif
