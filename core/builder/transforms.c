/* Adding transforms. */
#include "builder/builder.h"

#include <math.h>

/* The longest axis. It bounds the time that factoring a length can take. */
#define MAX_LENGTH ((int64_t)1 << 40)

epi_status make_transform(epi_kind kind, epi_scaling scaling, double factor, const node *shaped,
                          int axis_count, const int32_t *axes, epi_transform *transform)
{
    const int rank = shaped->row_rank, skipped = DIMS - rank;
    const int64_t *n = shaped->shape + skipped;
    if ((unsigned)kind > EPI_DST4)
        return FAIL(EPI_ERROR_ARGUMENT, "kind is %d, which is not an epi_kind", kind);
    if ((unsigned)scaling > EPI_SCALE_ORTHO)
        return FAIL(EPI_ERROR_ARGUMENT, "scaling is %d, which is not an epi_scaling", scaling);
    if (!isfinite(factor))
        return FAIL(EPI_ERROR_ARGUMENT, "factor is %g; it must be finite", factor);
    if (axis_count < 0 || axis_count > rank)
        return FAIL(EPI_ERROR_ARGUMENT,
                    "axis_count is %d; use 1 to the rank, %d, or 0 for all axes", axis_count, rank);
    *transform = (epi_transform){.kind = kind,
                                 .orthogonal = kind >= EPI_DCT1 && scaling == EPI_SCALE_ORTHO,
                                 .scale = factor != 0 ? factor : 1};
    for (int i = 0; i < (axis_count ? axis_count : rank); i++) {
        int axis = axis_count ? axes[i] : i;
        if (axis < -rank || axis >= rank)
            return FAIL(EPI_ERROR_ARGUMENT, "axes[%d] is %d; with rank %d use %d to %d", i, axis,
                        rank, -rank, rank - 1);
        axis += axis < 0 ? rank : 0;
        if (is_transformed(transform, skipped + axis))
            return FAIL(EPI_ERROR_ARGUMENT, "axes[%d] repeats axis %d; list each axis once", i,
                        axis);
        if (n[axis] > MAX_LENGTH)
            return FAIL(EPI_ERROR_SIZE,
                        "n[%d] is %" PRId64 "; a transformed axis has at most 2^40 values", axis,
                        n[axis]);
        if (kind == EPI_DCT1 && n[axis] < 2)
            return FAIL(EPI_ERROR_SIZE, "n[%d] is 1; a DCT of type I needs at least 2 values",
                        axis);
        transform->axes[transform->axis_count++] = skipped + axis;
    }
    return EPI_OK;
}

static epi_kind inverse_kind(epi_kind kind)
{
    switch (kind) {
    case EPI_DCT2: return EPI_DCT3;
    case EPI_DCT3: return EPI_DCT2;
    case EPI_DST2: return EPI_DST3;
    case EPI_DST3: return EPI_DST2;
    default: return kind;
    }
}

epi_status direct_transform(epi_transform *transform, epi_scaling scaling, const int64_t *shape,
                            epi_direction direction)
{
    bool inverse = direction == EPI_INVERSE;
    if (transform->kind == (inverse ? EPI_R2C : EPI_C2R))
        return FAIL(EPI_ERROR_ARGUMENT,
                    "direction is %s, and an EPI_R2C transform runs only forward and "
                    "an EPI_C2R only inverse",
                    inverse ? "EPI_INVERSE" : "EPI_FORWARD");
    long double points = logical_points(transform, shape);
    if (scaling == EPI_SCALE_ORTHO) transform->scale = (double)(transform->scale / sqrtl(points));
    if (scaling == (inverse ? EPI_SCALE_INVERSE : EPI_SCALE_FORWARD))
        transform->scale = (double)(transform->scale / points);
    transform->direction = transform->kind < EPI_DCT1 ? direction : EPI_FORWARD;
    if (inverse) transform->kind = inverse_kind(transform->kind);
    return EPI_OK;
}

static epi_status check_transform_type(epi_kind kind, epi_type type)
{
    const bool takes_complex = kind == EPI_C2C || kind == EPI_C2R;
    if (is_arithmetic(type) && takes_complex == epi_type_is_complex(type)) return EPI_OK;
    return FAIL(EPI_ERROR_TYPE, "a has type %s, and this kind of transform takes %s; convert it%s",
                epi_type_name(type), takes_complex ? "cf32 or cf64" : "f32 or f64",
                is_arithmetic(type) ? ", or choose another kind" : "");
}

/* Sets the result's length along the axis that a real transform halves. */
static epi_status resize_halved_axis(const epi_pipe_fft_desc *desc, node *made)
{
    int64_t *length = &made->shape[halved_axis(&made->transform)];
    if (desc->kind == EPI_R2C) *length = *length / 2 + 1;
    if (desc->kind != EPI_C2R)
        return desc->n
                   ? FAIL(EPI_ERROR_ARGUMENT, "n is set, but only an EPI_C2R transform takes it; "
                                              "pad or crop in a load")
                   : EPI_OK;
    const int64_t n = desc->n ? desc->n : 2 * (*length - 1);
    if (n < 1 || n / 2 + 1 != *length)
        return FAIL(EPI_ERROR_SIZE,
                    "n is %" PRId64 ", but a spectrum of %" PRId64 " values is that of %" PRId64
                    " reals, or of one fewer",
                    n, *length, 2 * *length - 1);
    *length = n;
    return EPI_OK;
}

epi_status add_transform(graph *g, epi_direction direction, const epi_pipe_fft_desc *desc,
                         int *value)
{
    if ((unsigned)direction > EPI_INVERSE)
        return FAIL(EPI_ERROR_ARGUMENT, "direction is %d; use EPI_FORWARD or EPI_INVERSE",
                    (int)direction);
    const node *operand = &g->nodes[*value];
    node made = node_after(g, EPI_STEP_TRANSFORM, *value);
    TRY(make_transform(desc->kind, desc->scaling, desc->factor, operand,
                       desc->axis_count ? desc->axis_count : 1,
                       desc->axis_count ? desc->axes : (int32_t[]){-1}, &made.transform));
    TRY(check_transform_type(desc->kind, operand->type));
    if (desc->half_precision && epi_type_scalar(operand->type) != EPI_F32)
        return FAIL(EPI_ERROR_TYPE, "half_precision is set, and a has type %s; convert it to f32",
                    epi_type_name(operand->type));
    made.may_use_f16 = desc->half_precision && g->context->info.features & EPI_FEATURE_F16;
    if (desc->kind == EPI_R2C) made.type = epi_type_complex(made.type);
    if (desc->kind == EPI_C2R) made.type = epi_type_scalar(made.type);
    TRY(resize_halved_axis(desc, &made));
    TRY(direct_transform(&made.transform, desc->scaling,
                         desc->kind == EPI_C2R ? made.shape : operand->shape, direction));
    return add_node(g, &made, value);
}

static epi_status read_and_add(graph *g, epi_direction direction, const epi_pipe_fft_desc *theirs,
                               int *value)
{
    epi_pipe_fft_desc desc = {0};
    if (theirs) TRY(read_struct("desc", theirs, &desc, sizeof desc));
    return add_transform(g, direction, &desc, value);
}

epi_value epi_pipe_fft(epi_pipeline *pipeline, epi_direction direction, epi_value a,
                       const epi_pipe_fft_desc *desc)
{
    PIPE_STEP_ON(pipeline, "fft", a, read_and_add(g, direction, desc, &value));
}
