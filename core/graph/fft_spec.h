/* A transform's description, checked and with every default filled in. */
#ifndef EPICYCLE_CORE_GRAPH_FFT_SPEC_H
#define EPICYCLE_CORE_GRAPH_FFT_SPEC_H

#include "graph/image.h"

/* The longest axis. It bounds the time that factoring a length can take. */
#define MAX_LENGTH ((int64_t)1 << 40)

/* The input or the output. Dimension 0 is the batch. */
typedef struct fft_side {
    epi_type value;  /* as computed */
    epi_type stored; /* complex in a split layout too */
    bool is_split;
    int64_t shape[EPI_MAX_DIMS];
    int64_t first[EPI_MAX_DIMS];
    int64_t offset; /* bytes */
    region area[2]; /* by placement; of one slot, so of scalars in a split layout */
    image_use image;
} fft_side;

typedef struct fft_spec {
    epi_transform transform; /* the forward one, with the caller's factor as its scale */
    epi_scaling scaling;
    fft_side in, out;
    bool has_schedule;
    epi_schedule pinned;
    double tune_seconds;
} fft_spec;

epi_status read_fft_spec(const epi_device_info *device, const epi_fft_desc *theirs, fft_spec *spec);

/* Checks a kind, a scaling and a list of axes, and gives them as a forward transform of an array
 * that has the batch as its dimension 0 and `rank` more. No axes means all. */
epi_status make_transform(epi_kind kind, epi_scaling scaling, double factor, int rank,
                          const int64_t *n, int axis_count, const int32_t *axes,
                          epi_transform *transform);

/* Turns such a transform, of an array of this shape (the real side's), to a direction, and folds
 * the scaling into its scale. Fails for a direction that its kind does not have. */
epi_status direct_transform(epi_transform *transform, epi_scaling scaling, const int64_t *shape,
                            epi_direction direction);

/* N of the scaling options: the product of the transform's logical lengths. */
double logical_points(const epi_transform *transform, const int64_t *shape);

static inline bool has_image(const fft_spec *spec)
{
    return spec->in.image.type || spec->out.image.type;
}

/* The shape of the side that is not halved. */
static inline const int64_t *full_shape(const fft_spec *spec)
{
    return spec->transform.kind == EPI_C2R ? spec->out.shape : spec->in.shape;
}

/* The one that every plan has. */
static inline epi_direction first_direction(const fft_spec *spec)
{
    return spec->transform.kind == EPI_C2R ? EPI_INVERSE : EPI_FORWARD;
}

/* The dimension that a real transform halves; 0 for other kinds. */
static inline int halved_axis(const epi_transform *transform)
{
    bool real = transform->kind == EPI_R2C || transform->kind == EPI_C2R;
    return real ? transform->axes[transform->axis_count - 1] : 0;
}

#endif
