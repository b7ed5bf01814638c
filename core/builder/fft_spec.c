/* Checking epi_plan_fft's description, and making its graph. */
#include "builder/fft_spec.h"

#include "tuning/parameters.h"

/* Sets the load or the store of each placement. */
static epi_status read_side(const epi_context *context, const epi_fft_desc *desc, bool is_output,
                            const node *full, fft_spec *spec)
{
    const char *name = is_output ? "out" : "in";
    const epi_layout *theirs = is_output ? desc->out : desc->in;
    epi_layout given = {0};
    if (theirs) TRY(read_struct(name, theirs, &given, sizeof given));
    const epi_type storage = given.image     ? EPI_F32
                             : given.storage ? given.storage
                                             : desc->precision;
    if (!epi_type_is_float(storage) || epi_type_is_complex(storage))
        return FAIL(EPI_ERROR_TYPE, "%s->storage is %s; use EPI_F16, EPI_BF16, EPI_F32 or EPI_F64",
                    name, epi_type_name(storage));
    TRY(context_check_type(context, storage));

    const bool is_complex = desc->kind == EPI_C2C || desc->kind == (is_output ? EPI_R2C : EPI_C2R);
    const int halved = halved_axis(&spec->transform);
    node *side = is_output ? spec->store : spec->load;
    *side = *full;
    side->kind = is_output ? EPI_STEP_STORE : EPI_STEP_LOAD;
    side->type = is_complex ? epi_type_complex(storage) : storage;
    side->memory.at = (home){HOME_SLOT, is_output ? EPI_SLOT_OUT : EPI_SLOT_IN, 0};
    if (halved && is_complex) side->shape[halved] = side->shape[halved] / 2 + 1;

    array_layout placed = {name,
                           is_output ? "out->" : "in->",
                           given.offset,
                           given.distance,
                           .stride = given.stride,
                           .first = given.first,
                           .extent = given.extent,
                           .is_split = given.split != 0,
                           .repeats = given.repeats != 0,
                           .imag_slot = is_output ? EPI_SLOT_OUT_IMAG : EPI_SLOT_IN_IMAG,
                           .is_cropped = true};
    if (given.image) placed.image = given.storage ? given.storage : EPI_F32;
    TRY(lay_out(&context->info, &placed, side));
    for (int d = 1; d < DIMS; d++) {
        const int axis = d - (DIMS - desc->rank);
        if (side->memory.access.extent[d] != side->shape[d] && !is_transformed(&spec->transform, d))
            return FAIL(EPI_ERROR_ARGUMENT,
                        "%s pads or crops axis %d, which is not transformed; change n[%d] instead",
                        name, axis, axis);
    }
    side[EPI_IN_PLACE] = *side;
    if (!halved || is_complex) return EPI_OK;
    placed.padded_dim = halved;
    return lay_out(&context->info, &placed, &side[EPI_IN_PLACE]);
}

epi_status read_fft_spec(const epi_context *context, const epi_fft_desc *given, fft_spec *spec)
{
    epi_fft_desc desc = *given;
    if (desc.rank < 1 || desc.rank > EPI_MAX_RANK)
        return FAIL(EPI_ERROR_SIZE, "rank is %d; use 1 to %d", desc.rank, EPI_MAX_RANK);
    if (desc.batch < 1)
        return FAIL(EPI_ERROR_SIZE, "batch is %" PRId64 "; use 1 or more", desc.batch);
    node full = {0};
    TRY(shape_node(desc.rank, desc.n, desc.batch, &full));
    if (!desc.precision) desc.precision = EPI_F32;
    if (desc.precision != EPI_F16 && desc.precision != EPI_F32 && desc.precision != EPI_F64)
        return FAIL(EPI_ERROR_TYPE, "precision is %s; use EPI_F32, EPI_F64 or EPI_F16",
                    epi_type_name(desc.precision));
    TRY(context_check_type(context, desc.precision));
    const bool is_widened =
        desc.precision == EPI_F16 && !(context->info.features & EPI_FEATURE_F16);
    spec->precision = is_widened ? EPI_F32 : desc.precision;
    spec->scaling = desc.scaling;
    TRY(make_transform(desc.kind, desc.scaling, desc.factor, &full, desc.axis_count, desc.axes,
                       &spec->transform));
    TRY(read_side(context, &desc, false, &full, spec));
    TRY(read_side(context, &desc, true, &full, spec));

    /* Refused before a driver sets out to plan it: an axis of which not even one line fits. */
    const int size = epi_type_size(with_scalar(spec->store->type, spec->precision));
    for (int i = 0; i < spec->transform.axis_count; i++)
        TRY(context_check_fits(context, "one line of the transform",
                               spec->store->shape[spec->transform.axes[i]] * size));
    return EPI_OK;
}

bool lines_coincide(const fft_spec *spec)
{
    const node *in = &spec->load[EPI_IN_PLACE], *out = &spec->store[EPI_IN_PLACE];
    if (!is_whole_array(in) || !is_whole_array(out) || in->bytes.offset != out->bytes.offset ||
        (in->memory.access.imag_slot < 0) != (out->memory.access.imag_slot < 0) ||
        epi_type_scalar(in->type) != epi_type_scalar(out->type))
        return false;
    const int halved = halved_axis(&spec->transform);
    if (!halved) return regions_coincide(&in->bytes.area, &out->bytes.area);

    const bool to_real = spec->transform.kind == EPI_C2R;
    const node *real = to_real ? out : in, *spectrum = to_real ? in : out;
    for (int d = 0; d < DIMS; d++) {
        const int64_t step = real->memory.access.stride[d];
        const int64_t complex_step = spectrum->memory.access.stride[d];
        if (d == halved ? step != 1 || complex_step != 1
                        : real->shape[d] > 1 && step != 2 * complex_step)
            return false;
    }
    return region_check_distinct("the spectrum", &spectrum->bytes.area) == EPI_OK;
}

epi_status add_fft_nodes(graph *g, const fft_spec *spec, epi_direction direction,
                         epi_placement placement, bool may_be_split)
{
    const node *load = &spec->load[placement];
    node store = spec->store[placement];
    const epi_type precision = spec->precision == EPI_F16 ? EPI_F32 : spec->precision;
    int value;
    TRY((may_be_split ? add_node : add_load)(g, load, &value));
    TRY(add_conversion(g, with_scalar(load->type, precision), &value));

    node made = node_after(g, EPI_STEP_TRANSFORM, value);
    made.type = with_scalar(store.type, precision);
    memcpy(made.shape, store.shape, sizeof made.shape);
    made.may_use_f16 = spec->precision == EPI_F16;
    made.transform = spec->transform;
    TRY(direct_transform(&made.transform, spec->scaling, full_shape(spec), direction));
    if (placement == EPI_IN_PLACE && has_image(spec))
        return FAIL(EPI_ERROR_OVERLAP, "a transform of an image cannot run in place");
    TRY(region_check_distinct("out", &store.bytes.area));
    TRY(add_node(g, &made, &value));
    if (!may_be_split) return add_store(g, &store, value);
    TRY(add_conversion(g, store.type, &value));
    store.operand[store.operand_count++] = value;
    return add_node(g, &store, &value);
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
