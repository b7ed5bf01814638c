/* Splits a transform over several axes into passes of one axis each. */
#include "common/axes.h"

#include <math.h>
#include <string.h>

/* The part of a value that matters between passes: `extent` indices from `first`. */
typedef struct window {
    int64_t first[EPI_MAX_DIMS], extent[EPI_MAX_DIMS];
} window;

/* The array of `access` for lines that start at `origin`. */
static pass_array array_of(const epi_access *access, const axis_spec *pass)
{
    pass_array array = {access->slot, access->imag_slot, access->stored,
                        .first = access->first[pass->axis], .extent = access->extent[pass->axis]};
    for (int d = 0; d < pass->rank; d++) {
        array.stride[d] = access->stride[d];
        if (d != pass->axis) array.offset += (pass->origin[d] - access->first[d]) * array.stride[d];
    }
    return array;
}

static epi_access packed(const epi_step *value, int slot)
{
    epi_access access = {.slot = slot, .imag_slot = -1, .stored = value->type};
    int64_t stride = 1;
    for (int d = value->rank - 1; d >= 0; d--) {
        access.stride[d] = stride;
        access.extent[d] = value->shape[d];
        stride *= value->shape[d];
    }
    return access;
}

static bool holds_whole(const epi_access *access, const epi_step *value)
{
    return !access->image && access->stored == value->type &&
           !memcmp(access->extent, value->shape, (size_t)value->rank * sizeof(int64_t));
}

/* The real axis goes first from real data and last to it; the others go from the innermost out. */
static void order_axes(const epi_transform *transform, int order[EPI_MAX_RANK])
{
    bool real = transform->kind == EPI_R2C || transform->kind == EPI_C2R;
    int halved = real ? transform->axes[transform->axis_count - 1] : 0, count = 0;
    if (transform->kind == EPI_R2C) order[count++] = halved;
    for (int d = EPI_MAX_DIMS - 1; d > 0; d--)
        for (int i = 0; i < transform->axis_count; i++)
            if (transform->axes[i] == d && d != halved) order[count++] = d;
    if (transform->kind == EPI_C2R) order[count] = halved;
}

int halvings_after(double points, double scale)
{
    return (int)fmax(fmin(ceil(log2(points)), ceil(-log2(fabs(scale)))), 0);
}

/* In half precision each pass takes what it can of the scale, so that no value between passes
 * overflows. The first also halves its results, which leaves room for a complex value's parts to
 * grow by sqrt(2) as it turns. In other precisions the last pass applies the whole scale. */
static void spread_scale(axis_passes *passes, double scale)
{
    axis_spec *last = &passes->pass[passes->count - 1];
    double points = 1;
    int taken = 0;
    for (axis_spec *pass = passes->pass; pass < last && last->precision == EPI_F16; pass++) {
        points *= (double)pass->n * (pass->kind >= EPI_DCT1 ? 2 : 1);
        int halvings = halvings_after(points, scale) + 1;
        pass->scale = ldexp(1, taken - halvings);
        taken = halvings;
    }
    last->scale = ldexp(scale, taken);
}

void split_axes(const epi_problem *problem, int step, axis_passes *passes)
{
    const epi_step *result = problem->steps[step], *operand = problem->steps[result->operand[0]];
    const epi_transform *transform = result->transform;
    bool to_real = transform->kind == EPI_C2R;
    const epi_step *between = to_real ? operand : result;

    epi_access in = problem->is_plain ? *operand->access : packed(operand, EPI_SLOT_IN);
    epi_access out = problem->is_plain ? *problem->steps[2]->access : packed(result, EPI_SLOT_OUT);
    epi_access middle = to_real ? in : out;
    *passes = (axis_passes){.count = transform->axis_count};
    if (passes->count > 1 &&
        !(problem->is_plain && holds_whole(&middle, between) && (problem->in_place || !to_real))) {
        middle = packed(between, SCRATCH_SLOT);
        passes->scratch_bytes =
            round_up(middle.stride[0] * between->shape[0] * epi_type_size(between->type), 256);
    }

    int order[EPI_MAX_RANK] = {0};
    order_axes(transform, order);
    window live;
    memcpy(live.first, in.first, sizeof live.first);
    memcpy(live.extent, in.extent, sizeof live.extent);
    for (int i = 0; i < passes->count; i++) {
        bool first = i == 0, last = i == passes->count - 1;
        int axis = order[i];
        epi_kind kind = transform->kind;
        if ((kind == EPI_R2C && !first) || (to_real && !last)) kind = EPI_C2C;
        axis_spec *pass = &passes->pass[i];
        *pass = (axis_spec){kind,
                            transform->direction,
                            epi_type_scalar(result->type),
                            .orthogonal = transform->orthogonal,
                            .rank = result->rank,
                            .axis = axis,
                            .n = (kind == EPI_R2C ? operand : result)->shape[axis],
                            .scale = 1};
        memcpy(pass->origin, live.first, sizeof pass->origin);
        memcpy(pass->lines, live.extent, sizeof pass->lines);
        pass->origin[axis] = 0;
        pass->lines[axis] = 1;

        pass->source = array_of(first ? &in : &middle, pass);
        if (!first) {
            /* Earlier passes wrote only the input's window of this axis. */
            pass->source.first = live.first[axis];
            pass->source.extent = live.extent[axis];
            pass->source.offset += live.first[axis] * middle.stride[axis];
        }
        pass->target = array_of(last ? &out : &middle, pass);
        pass->in_place = pass->source.slot == pass->target.slot ||
                         (problem->in_place && pass->source.slot != SCRATCH_SLOT &&
                          pass->target.slot != SCRATCH_SLOT);
        pass->may_spoil_source = (!first || problem->in_place) &&
                                 pass->source.extent == (first ? operand : between)->shape[axis] &&
                                 epi_type_scalar(pass->source.stored) == pass->precision;
        live.first[axis] = out.first[axis];
        live.extent[axis] = out.extent[axis];
    }
    spread_scale(passes, transform->scale);
}
