/* Checking a transform's description, and filling in its defaults. */
#include "graph/fft_spec.h"
#include "tuning/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool has_axis(const epi_transform *transform, int dimension)
{
    for (int i = 0; i < transform->axis_count; i++)
        if (transform->axes[i] == dimension) return true;
    return false;
}

epi_status make_transform(epi_kind kind, epi_scaling scaling, double factor, int rank,
                          const int64_t *n, int axis_count, const int32_t *axes,
                          epi_transform *transform)
{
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
        if (has_axis(transform, axis + 1))
            return FAIL(EPI_ERROR_ARGUMENT, "axes[%d] repeats axis %d; list each axis once", i,
                        axis);
        if (n[axis] > MAX_LENGTH)
            return FAIL(EPI_ERROR_SIZE,
                        "n[%d] is %" PRId64 "; a transformed axis has at most 2^40 values", axis,
                        n[axis]);
        if (kind == EPI_DCT1 && n[axis] < 2)
            return FAIL(EPI_ERROR_SIZE, "n[%d] is 1; a DCT of type I needs at least 2 values",
                        axis);
        transform->axes[transform->axis_count++] = axis + 1;
    }
    return EPI_OK;
}

double logical_points(const epi_transform *transform, const int64_t *shape)
{
    epi_kind kind = transform->kind;
    double points = 1;
    for (int i = 0; i < transform->axis_count; i++) {
        int64_t n = shape[transform->axes[i]] + (kind == EPI_DST1) - (kind == EPI_DCT1);
        points *= (double)(kind >= EPI_DCT1 ? 2 * n : n);
    }
    return points;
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

static epi_status check_shape(const epi_fft_desc *desc)
{
    if (desc->rank < 1 || desc->rank > EPI_MAX_RANK)
        return FAIL(EPI_ERROR_SIZE, "rank is %d; use 1 to %d", desc->rank, EPI_MAX_RANK);
    if (desc->batch < 1)
        return FAIL(EPI_ERROR_SIZE, "batch is %" PRId64 "; use 1 or more", desc->batch);
    /* Whatever is stored, a backend may hold every value, and more for padding, at its widest. */
    int64_t room = MAX_BYTES / 256 / desc->batch;
    for (int d = 0; d < desc->rank; d++) {
        if (desc->n[d] < 1)
            return FAIL(EPI_ERROR_SIZE, "n[%d] is %" PRId64 "; use 1 or more", d, desc->n[d]);
        room /= desc->n[d];
        if (room == 0)
            return FAIL(EPI_ERROR_SIZE,
                        "the size overflows at n[%d], %" PRId64 ", with a batch of %" PRId64
                        "; the limit is 2^52 values in all",
                        d, desc->n[d], desc->batch);
    }
    return EPI_OK;
}

static epi_status check_device_has(const epi_device_info *device, epi_type scalar)
{
    if (scalar != EPI_F64 || device->features & EPI_FEATURE_F64) return EPI_OK;
    return FAIL(EPI_ERROR_UNSUPPORTED,
                "%s has no double precision; use EPI_F32, or another backend", device->name);
}

static epi_status read_window(const char *name, const epi_layout *layout,
                              const epi_transform *transform, fft_side *side, region *area)
{
    area->shape[0] = side->shape[0];
    for (int d = 1; d < area->rank; d++) {
        int64_t n = side->shape[d], first = layout->first[d - 1], extent = layout->extent[d - 1];
        if (first < 0 || first >= n || extent < 0 || extent > n - first)
            return FAIL(EPI_ERROR_SIZE,
                        "%s->first[%d] is %" PRId64 " and its extent %" PRId64
                        ", which do not lie within the axis's %" PRId64 " values",
                        name, d - 1, first, extent, n);
        side->first[d] = first;
        area->shape[d] = extent ? extent : n - first;
        if (area->shape[d] != n && !has_axis(transform, d))
            return FAIL(EPI_ERROR_ARGUMENT,
                        "%s pads or crops axis %d, which is not transformed; "
                        "change n[%d] instead",
                        name, d - 1, d - 1);
    }
    return EPI_OK;
}

/* Packed strides leave room for 2(n/2+1) values along `padded_axis`, unless that is 0. */
static epi_status lay_out(const char *name, const epi_layout *layout, const fft_side *side,
                          int padded_axis, region *area)
{
    bool is_packed = true;
    for (int d = 1; d < area->rank; d++) is_packed &= layout->stride[d - 1] == 0;
    int64_t row = 1, batch = area->shape[0];
    for (int d = area->rank - 1; d > 0; d--) {
        area->stride[d] = is_packed ? row : layout->stride[d - 1];
        row *= d == padded_axis ? 2 * (side->shape[d] / 2 + 1) : area->shape[d];
    }
    if (!is_packed) {
        /* One row, measured first so that nothing below can overflow. */
        area->shape[0] = 1;
        TRY(region_measure(name, area));
        row = (area->high - area->low) / epi_type_size(area->type);
        for (int d = 1; d < area->rank; d++)
            if (area->shape[d] > 1 && llabs(area->stride[d]) * area->shape[d] > row)
                row = llabs(area->stride[d]) * area->shape[d];
    }
    area->shape[0] = batch;
    area->stride[0] = layout->distance ? layout->distance : row;
    TRY(region_measure(name, area));
    /* No index multiplies these, so they may be anything; drivers get a harmless value. */
    for (int d = 0; d < area->rank; d++)
        if (area->shape[d] == 1 && (area->stride[d] > row || area->stride[d] < -row))
            area->stride[d] = row;
    return EPI_OK;
}

static epi_status read_side(bool is_output, const epi_device_info *device, const epi_fft_desc *desc,
                            const epi_layout *theirs, bool is_complex,
                            const epi_transform *transform, fft_side *side)
{
    const char *name = is_output ? "out" : "in";
    epi_layout layout = {0};
    if (theirs) TRY(read_struct(name, theirs, &layout, sizeof layout));
    epi_type storage = layout.image ? EPI_F32 : layout.storage ? layout.storage : desc->precision;
    if (!epi_type_is_float(storage) || epi_type_is_complex(storage))
        return FAIL(EPI_ERROR_TYPE, "%s->storage is %s; use EPI_F16, EPI_BF16, EPI_F32 or EPI_F64",
                    name, epi_type_name(storage));
    TRY(check_device_has(device, storage));
    if (layout.split && !is_complex)
        return FAIL(EPI_ERROR_ARGUMENT, "%s->split is set, but that side is real", name);
    bool widened = desc->precision == EPI_F16 && !(device->features & EPI_FEATURE_F16);
    epi_type arithmetic = widened ? EPI_F32 : desc->precision;
    side->value = is_complex ? epi_type_complex(arithmetic) : arithmetic;
    side->stored = is_complex ? epi_type_complex(storage) : storage;
    side->is_split = layout.split != 0;

    int halved = halved_axis(transform);
    side->shape[0] = desc->batch;
    memcpy(side->shape + 1, desc->n, (size_t)desc->rank * sizeof desc->n[0]);
    if (halved && is_complex) side->shape[halved] = side->shape[halved] / 2 + 1;

    region *areas = side->area;
    areas[EPI_OUT_OF_PLACE] =
        (region){.type = side->is_split ? storage : side->stored, .rank = desc->rank + 1};
    TRY(read_window(name, &layout, transform, side, &areas[EPI_OUT_OF_PLACE]));
    if (layout.image) return image_lay_out(name, device, &layout, is_output, areas, &side->image);
    areas[EPI_IN_PLACE] = areas[EPI_OUT_OF_PLACE];
    TRY(lay_out(name, &layout, side, 0, &areas[EPI_OUT_OF_PLACE]));
    TRY(lay_out(name, &layout, side, is_complex ? 0 : halved, &areas[EPI_IN_PLACE]));

    int64_t most = MAX_BYTES / epi_type_size(EPI_CF64);
    if (layout.offset < -most || layout.offset > most)
        return FAIL(EPI_ERROR_SIZE, "%s->offset is %" PRId64 ", which overflows", name,
                    layout.offset);
    side->offset = layout.offset * epi_type_size(areas->type);
    return EPI_OK;
}

epi_status read_fft_spec(const epi_device_info *device, const epi_fft_desc *theirs, fft_spec *spec)
{
    epi_fft_desc desc;
    TRY(read_struct("desc", theirs, &desc, sizeof desc));
    TRY(check_shape(&desc));
    if (!desc.precision) desc.precision = EPI_F32;
    if (desc.precision != EPI_F16 && desc.precision != EPI_F32 && desc.precision != EPI_F64)
        return FAIL(EPI_ERROR_TYPE, "precision is %s; use EPI_F32, EPI_F64 or EPI_F16",
                    epi_type_name(desc.precision));
    TRY(check_device_has(device, desc.precision));
    if (!(desc.tune_seconds >= 0))
        return FAIL(EPI_ERROR_ARGUMENT, "tune_seconds is %g; use a time limit, or 0 not to measure",
                    desc.tune_seconds);
    *spec = (fft_spec){.scaling = desc.scaling,
                       .has_schedule = desc.schedule != NULL,
                       .tune_seconds = desc.tune_seconds};
    TRY(read_schedule(desc.schedule, &spec->pinned));
    TRY(make_transform(desc.kind, desc.scaling, desc.factor, desc.rank, desc.n, desc.axis_count,
                       desc.axes, &spec->transform));
    bool from_complex = desc.kind == EPI_C2C || desc.kind == EPI_C2R;
    bool to_complex = desc.kind == EPI_C2C || desc.kind == EPI_R2C;
    TRY(read_side(false, device, &desc, desc.in, from_complex, &spec->transform, &spec->in));
    TRY(read_side(true, device, &desc, desc.out, to_complex, &spec->transform, &spec->out));
    if (!has_image(spec)) return EPI_OK;
    /* Wisdom is measured on the planner's own memory, and says nothing of images. */
    spec->has_schedule = true;
    if (desc.tune_seconds == 0) return EPI_OK;
    return FAIL(EPI_ERROR_UNSUPPORTED,
                "tune_seconds is set, and a transform of an image cannot be measured; use 0");
}

epi_status epi_layout_embed(int rank, const int64_t *embed, int64_t stride, int64_t distance,
                            epi_layout *layout)
{
    REQUIRE(embed);
    REQUIRE(layout);
    if (rank < 1 || rank > EPI_MAX_RANK)
        return FAIL(EPI_ERROR_SIZE, "rank is %d; use 1 to %d", rank, EPI_MAX_RANK);
    if (stride == 0) return FAIL(EPI_ERROR_SIZE, "stride is 0; use 1 for neighbouring elements");
    epi_layout result;
    TRY(read_struct("layout", layout, &result, sizeof result));
    result.distance = distance;
    result.stride[rank - 1] = stride;
    for (int d = rank - 1; d > 0; d--)
        if (embed[d] < 1 ||
            __builtin_mul_overflow(result.stride[d], embed[d], &result.stride[d - 1]))
            return FAIL(EPI_ERROR_SIZE,
                        "embed[%d] is %" PRId64 ", which is less than 1 or overflows", d, embed[d]);
    return write_struct("layout", layout, &result, sizeof result);
}
