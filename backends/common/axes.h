/* Splits a transform over several axes into passes of one axis each, and places the values that
 * lie between them. */
#ifndef EPICYCLE_COMMON_AXES_H
#define EPICYCLE_COMMON_AXES_H

#include "common/support.h"

#define SCRATCH_SLOT (-1)

/* What a pass reads or writes. Element j of the line with indices i is stored where
 * first <= j < first + extent, at offset + (j - first) * stride[axis] + the sum over the other
 * dimensions of i[d] * stride[d]. Any other reads as zero and is not written. */
typedef struct pass_array {
    int slot;      /* of the launch, or SCRATCH_SLOT for the start of its scratch */
    int imag_slot; /* of a split layout, whose offset and strides count scalars; else -1 */
    epi_type stored;
    int64_t offset;
    int64_t stride[EPI_MAX_DIMS];
    int64_t first, extent;
} pass_array;

/* One-dimensional transforms of length n along `axis`, one for each index of the other
 * dimensions. A run replaces lines[0] with its rows. */
typedef struct axis_spec {
    epi_kind kind;
    epi_direction direction;
    epi_type precision; /* EPI_F16, EPI_F32 or EPI_F64 */
    bool orthogonal;
    bool in_place;         /* each line's result replaces it */
    bool may_spoil_source; /* the source is whole, in `precision`, and not needed afterwards */
    int rank, axis;
    int64_t n; /* the real length, for a real transform */
    int64_t
        lines[EPI_MAX_DIMS]; /* 1 at `axis`. Lines that are all padding, or cropped, are left out */
    int64_t origin[EPI_MAX_DIMS]; /* the index, in the whole value, of line 0 */
    double scale;
    pass_array source, target;
} axis_spec;

typedef struct axis_passes {
    int count;
    axis_spec pass[EPI_MAX_RANK];
    int64_t scratch_bytes; /* at the start of the launch's scratch; a multiple of 256 */
} axis_passes;

/* Splits the transform at problem->steps[step]. Where a problem is not plain, the first pass's
 * source and the last pass's target stand for the steps around the transform: they are whole, and
 * say nothing of memory. */
void split_axes(const epi_problem *problem, int step, axis_passes *passes);

/* How many times half precision must have halved its values by the time that it has summed `points`
 * inputs, in a transform that is scaled by `scale`. A partial sum is at most `points` times the
 * largest input, and also at most the largest unscaled result. So dividing by `points` until the
 * whole scale is used keeps every value within the input's range or the result's. */
int halvings_after(double points, double scale);

#endif
