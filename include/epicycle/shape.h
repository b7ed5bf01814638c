/* Pipeline steps that rearrange or pick elements.
 *
 * Rearranging a loaded array or a table moves no data: it only changes how the next step reads.
 * Nor does a transposition, a reshape or a slice with a step of 1 that is only stored. Any other
 * value is written to scratch once, and read from there in its new order.
 *
 * Axes are those of a row, and negative ones count from the end. The batch cannot be rearranged. */
#ifndef EPICYCLE_SHAPE_H
#define EPICYCLE_SHAPE_H

#include <epicycle/pipeline.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The same elements, in row-major order, as rows of shape `n`. */
EPI_API epi_value epi_pipe_reshape(epi_pipeline *pipeline, epi_value a, int32_t rank,
                                   const int64_t *n);

/* Axis i of the result is axis order[i] of `a`. A NULL order reverses the axes. */
EPI_API epi_value epi_pipe_transpose(epi_pipeline *pipeline, epi_value a, const int32_t *order);

/* `count` elements from index `first`, `step` apart. The step may be negative. With a step of 0 one
 * element is repeated. In time, the step is positive and the count is EPI_TO_END. */
#define EPI_TO_END (-1)
EPI_API epi_value epi_pipe_slice(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t first,
                                 int64_t count, int64_t step);

/* Adds elements at both ends of an axis. In time they are zeros. */
EPI_API epi_value epi_pipe_pad(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t before,
                               int64_t after, epi_padding padding);

/* As numpy.roll: element i moves to i + shift, modulo the length. */
EPI_API epi_value epi_pipe_roll(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t shift);

/* ---- In time: along a signal, or along the last axis of an array ---- */

/* Element i is a[i - count], or zero where there is none. The length stays the same. */
EPI_API epi_value epi_pipe_delay(epi_pipeline *pipeline, epi_value a, int64_t count);

/* All whole frames of `length` elements that start `hop` apart. An array's last axis becomes two:
 * the frames, and the elements of each. A signal becomes a signal of frames, at a lower rate. Its
 * rows gain a last axis of `length`, which replaces a row of one element. */
EPI_API epi_value epi_pipe_frame(epi_pipeline *pipeline, epi_value a, int64_t length, int64_t hop);

/* The reverse for a signal of frames: places them `hop` samples apart, and adds them where they
 * overlap. `hop` is at most the frames' length. */
EPI_API epi_value epi_pipe_overlap_add(epi_pipeline *pipeline, epi_value frames, int64_t hop);

/* ---- Picking ---- */

/* As i64, the first `most` indices along the axis at which the real `a` is not zero, and then -1.
 */
EPI_API epi_value epi_pipe_find(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t most);

/* As i64, the indices of the `count` greatest of the real `a` along the axis, greatest first. NaN
 * is greater than any number, and of equal values the earlier comes first. */
EPI_API epi_value epi_pipe_top(epi_pipeline *pipeline, epi_value a, int32_t axis, int64_t count);

/* As numpy.take_along_axis, with i64 indices. An index outside the axis, such as -1, gives zero. */
EPI_API epi_value epi_pipe_take(epi_pipeline *pipeline, epi_value a, epi_value indices,
                                int32_t axis);

typedef struct epi_found {
    epi_value indices; /* i64: the first `most`, in order, and then -1 */
    epi_value values;  /* at those indices, and then 0 */
    epi_value count;   /* i64: of all such elements, so it may exceed `most` */
} epi_found;

/* The elements along the last axis that are greater than `level`, which broadcasts against `a`. */
EPI_API epi_found epi_pipe_find_above(epi_pipeline *pipeline, epi_value a, epi_value level,
                                      int64_t most);

#ifdef __cplusplus
}
#endif
#endif
