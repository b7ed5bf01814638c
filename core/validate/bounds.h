/* The validator's state, and the error bound of each kind of step.
 *
 * The reference takes the steps in turn and keeps every value. From those, each element gets a
 * bound on how far a right backend's may lie from it. Each row also has a bound on the L2 norm of
 * its errors: a transform's error may all fall in any one element, but not in all at once, and a
 * later transform must not count it that way. */
#ifndef EPICYCLE_CORE_VALIDATE_BOUNDS_H
#define EPICYCLE_CORE_VALIDATE_BOUNDS_H

#include "run/job.h"

/* The 4 ulp that an operation promises, each at most two unit roundoffs, and the reference's own
 * rounding. */
#define ROUNDOFFS_ALLOWED 9

/* The reference's value of one element. A right backend's lies within `radius` of it, which is
 * infinite where nothing can be said, as for the logarithm of what may be zero. */
typedef struct sample {
    long double re, im, size, radius;
} sample;

typedef struct kept_value {
    int64_t shape[DIMS];  /* for this run's rows */
    int64_t stride[DIMS]; /* of the data, in bytes; 0 where the shape is 1 */
    int64_t step[DIMS];   /* the same for `radius`, which is packed */
    int64_t row_length;
    const char *data;
    double *radius;
    double *row_error;
} kept_value;

/* What may be found at one place of a slot. The ceiling counts only under an infinite radius. */
typedef struct allowance {
    double radius, ceiling;
} allowance;

typedef struct validator {
    const job *work;
    const epi_context *context;
    const graph *g;
    epi_launch run;                   /* on the reference's copies */
    kept_value *values;               /* of each node */
    allowance *stored[EPI_MAX_SLOTS]; /* for each place in a slot, from its lowest */
} validator;

/* An index has DIMS entries. It may pass a length of 1, as in broadcasting. */
sample sample_at(const validator *v, int node_index, const int64_t *at);
void set_radius(const validator *v, int node_index, const int64_t *at, long double radius);

/* Steps to the next index in row-major order. After the last it wraps to zeros, and gives false. */
static inline bool next_index(int64_t *at, const int64_t *shape)
{
    for (int d = LAST_DIM; d >= 0; at[d--] = 0)
        if (++at[d] < shape[d]) return true;
    return false;
}

/* Whether the device may take a subnormal of this type for zero. */
bool may_flush(const validator *v, epi_type type);
long double largest_finite(epi_type type);

/* Whether the true values of two samples may be in the other order. */
bool may_cross(sample a, sample level);

/* The most that the result can be, for the logarithm or root of a real that may be zero, whose
 * radius is infinite. For other operations it is infinite too. */
long double ceiling_of_operation(const node *n, sample operand);

/* Each sets the radii of a node. It may also set `row_error`, which starts infinite. */
void bound_load(const validator *v, int index);
void bound_store(const validator *v, int index);
void bound_operation(const validator *v, int index);
void bound_ramp(const validator *v, int index);
void bound_oscillator(const validator *v, int index);
void bound_reduction(const validator *v, int index);
void bound_transform(const validator *v, int index);
void bound_fir(const validator *v, int index);
void bound_iir(const validator *v, int index);
void bound_matrix(const validator *v, int index);
void bound_search(const validator *v, int index);
void bound_take(const validator *v, int index);

#endif
