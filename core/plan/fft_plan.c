/* Planning transforms: from a description to the plain problem of each direction and placement. */
#include "plan/fft_plan.h"
#include "tuning/choose.h"
#include "tuning/parameters.h"

#include <stdlib.h>
#include <string.h>

typedef struct fft_plan {
    epi_plan base;
    fft_spec spec;
    epi_schedule pins[2][2]; /* by direction and placement */
} fft_plan;

static bool is_whole(const fft_side *side)
{
    return !memcmp(side->area->shape, side->shape,
                   (size_t)side->area->rank * sizeof side->shape[0]);
}

/* Whether each line lies, in place, where its result will and nowhere else. */
static bool lines_coincide(const fft_spec *spec)
{
    const fft_side *in = &spec->in, *out = &spec->out;
    if (!is_whole(in) || !is_whole(out) || in->offset != out->offset ||
        in->is_split != out->is_split ||
        epi_type_scalar(in->stored) != epi_type_scalar(out->stored))
        return false;
    int halved = halved_axis(&spec->transform);
    if (!halved) return regions_coincide(&in->area[EPI_IN_PLACE], &out->area[EPI_IN_PLACE]);

    bool to_real = spec->transform.kind == EPI_C2R;
    const region *real = &(to_real ? out : in)->area[EPI_IN_PLACE];
    const region *spectrum = &(to_real ? in : out)->area[EPI_IN_PLACE];
    for (int d = 0; d < real->rank; d++) {
        bool matches = d == halved
                           ? real->stride[d] == 1 && spectrum->stride[d] == 1
                           : real->shape[d] == 1 || real->stride[d] == 2 * spectrum->stride[d];
        if (!matches) return false;
    }
    return region_check_distinct("the spectrum", spectrum) == EPI_OK;
}

/* Fills in one side's slots, its access, and the step that loads or stores it. */
static void describe_side(fft_variant *made, bool is_output, epi_placement placement)
{
    static const char *const names[] = {"in", "out", "in's imaginary part", "out's imaginary part"};
    const fft_side *side = is_output ? &made->spec->out : &made->spec->in;
    const region *area = &side->area[placement];
    int slot = is_output ? EPI_SLOT_OUT : EPI_SLOT_IN;
    int imag_slot = is_output ? EPI_SLOT_OUT_IMAG : EPI_SLOT_IN_IMAG;

    epi_access *access = is_output ? &made->store : &made->load;
    *access = (epi_access){slot, side->is_split ? imag_slot : -1, .stored = side->stored,
                           .image = side->image.type, .image_pitch = side->image.pitch};
    memcpy(access->stride, area->stride, sizeof access->stride);
    memcpy(access->first, side->first, sizeof access->first);
    memcpy(access->extent, area->shape, sizeof access->extent);

    epi_step *step = is_output ? &made->store_step : &made->load_step;
    *step = (epi_step){is_output ? EPI_STEP_STORE : EPI_STEP_LOAD,
                       side->value,
                       area->rank,
                       .operand_count = is_output,
                       .operand = {is_output},
                       .access = access};
    memcpy(step->shape, side->shape, sizeof step->shape);

    bool in_place = made->problem.in_place;
    for (int i = slot; i <= (side->is_split ? imag_slot : slot); i += imag_slot - slot) {
        made->base.slot[i] =
            (plan_slot){SLOT_ARRAY,
                        names[i],
                        *area,
                        side->offset,
                        !is_output,
                        is_output,
                        .is_private = !is_output && placement == EPI_IN_PLACE && !in_place,
                        .may_share = is_output && in_place ? 1u << (i - 1) : 0,
                        .image = side->image};
        if (made->base.slot_count <= i) made->base.slot_count = i + 1;
    }
}

static epi_status prepare(variant *self)
{
    const epi_driver *driver = &self->context->driver;
    return driver->prepare ? driver->prepare(((fft_variant *)self)->driver_plan) : EPI_OK;
}

static epi_status launch(const variant *self, void *queue, const epi_launch *run)
{
    return self->context->driver.exec(((const fft_variant *)self)->driver_plan, queue, run);
}

static epi_status explain(const variant *self, uint32_t flags, epi_text_writer *write, void *user)
{
    const epi_context *context = self->context;
    if (self->slot[EPI_SLOT_IN].is_private)
        write(user, "the input is copied first, because it is not laid out as the output is\n");
    if (!context->driver.explain) return EPI_OK;
    return context->driver.explain(((const fft_variant *)self)->driver_plan, flags, write, user);
}

void fft_variant_destroy(fft_variant *doomed)
{
    if (doomed) doomed->base.context->driver.plan_destroy(doomed->driver_plan);
    free(doomed);
}

static void destroy_variant(variant *self)
{
    fft_variant_destroy((fft_variant *)self);
}

static void shrink(const variant *self, int slot, int64_t rows, region *area)
{
    (void)self;
    (void)slot;
    area->shape[0] = rows;
}

epi_status fft_variant_create(epi_context *context, const fft_spec *spec, epi_direction direction,
                              epi_placement placement, const epi_schedule *pins,
                              fft_variant **result)
{
    static const variant_class class = {prepare, launch,          judge_fft,
                                        explain, destroy_variant, shrink};
    epi_transform transform = spec->transform;
    TRY(direct_transform(&transform, spec->scaling, full_shape(spec), direction));
    if (placement == EPI_IN_PLACE && has_image(spec))
        return FAIL(EPI_ERROR_OVERLAP, "a transform of an image cannot run in place");
    TRY(region_check_distinct("out", &spec->out.area[placement]));
    fft_variant *made = calloc(1, sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    made->base.class = &class;
    made->base.context = context;
    made->spec = spec;
    made->transform = transform;
    made->pins = *pins;
    made->problem = (epi_problem){
        sizeof(epi_problem), COUNT_OF(made->step_list),
        made->step_list,     .in_place = placement == EPI_IN_PLACE && lines_coincide(spec),
        .is_plain = true,    .schedule = pins_anything(pins) ? &made->pins : NULL};
    describe_side(made, false, placement);
    describe_side(made, true, placement);
    made->transform_step = (epi_step){EPI_STEP_TRANSFORM, spec->out.value, made->store_step.rank,
                                      .operand_count = 1, .transform = &made->transform};
    memcpy(made->transform_step.shape, spec->out.shape, sizeof spec->out.shape);
    made->step_list[0] = &made->load_step;
    made->step_list[1] = &made->transform_step;
    made->step_list[2] = &made->store_step;

    epi_status status =
        plan_as_pinned(context, &made->problem, &made->driver_plan, &made->base.scratch_bytes);
    if (status == EPI_OK)
        *result = made;
    else
        free(made);
    return status;
}

/* Wisdom may come from a release whose planner had other schedules, or from a text editor. */
static epi_status make_variant(const epi_plan *plan, epi_direction direction,
                               epi_placement placement, variant **result)
{
    const fft_plan *self = (const fft_plan *)plan;
    const epi_schedule *pins = &self->pins[direction][placement], *own = &self->spec.pinned;
    fft_variant *made = NULL;
    epi_status status =
        fft_variant_create(plan->context, &self->spec, direction, placement, pins, &made);
    bool is_refused = status == EPI_ERROR_UNSUPPORTED || status == EPI_ERROR_LIMIT;
    if (is_refused && memcmp(pins, own, sizeof *own) != 0) {
        log_line(plan->context->log, EPI_LOG_INFO, "wisdom is stale: %s", epi_last_error());
        status = fft_variant_create(plan->context, &self->spec, direction, placement, own, &made);
    }
    if (status == EPI_OK) *result = &made->base;
    return status;
}

static void destroy_plan(epi_plan *plan)
{
    free(plan);
}

static const plan_class fft_class = {make_variant, destroy_plan, .has_placement = true};

/* Refuses, before a driver sets out to plan it, an axis of which not even one line fits. */
static epi_status check_lines_fit(const epi_context *context, const fft_spec *spec)
{
    for (int i = 0; i < spec->transform.axis_count; i++)
        TRY(context_check_fits(context, "one line of the transform",
                               spec->out.shape[spec->transform.axes[i]] *
                                   epi_type_size(spec->out.value)));
    return EPI_OK;
}

epi_status epi_plan_fft(epi_context *context, const epi_fft_desc *desc, epi_plan **plan)
{
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    fft_spec spec;
    TRY(read_fft_spec(&context->info, desc, &spec));
    TRY(check_lines_fit(context, &spec));
    fft_plan *made = malloc(sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    made->spec = spec;
    plan_init(&made->base, &fft_class, context, spec.in.shape[0]);

    /* One variant is made now, so that what the device cannot do is refused here. */
    variant *first;
    epi_status status = ON_DEVICE(context, choose_schedules(context, &made->spec, made->pins));
    if (status == EPI_OK)
        status = plan_variant(&made->base, first_direction(&spec), EPI_OUT_OF_PLACE, &first);
    if (status == EPI_OK)
        *plan = &made->base;
    else
        epi_plan_destroy(&made->base);
    return status;
}

epi_status epi_plan_schedule(const epi_plan *plan, epi_direction direction, epi_placement placement,
                             epi_schedule *schedule)
{
    REQUIRE(plan);
    REQUIRE(schedule);
    if (plan->class != &fft_class)
        return FAIL(EPI_ERROR_ARGUMENT, "plan is a pipeline's, which has no one schedule; "
                                        "epi_plan_explain describes it");
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    epi_schedule chosen = chosen_schedule(plan->context, ((fft_variant *)found)->driver_plan);
    return write_struct("schedule", schedule, &chosen, sizeof chosen);
}
