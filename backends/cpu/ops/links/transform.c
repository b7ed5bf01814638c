/* A transform as a link, a block of whole transforms at a time. A forward transform of rows, a
 * product with an array and the inverse transform make one link, if the row filter suits them. */
#include "cpu/fft/transform.h"
#include "cpu/fft/row_filter.h"
#include "cpu/fft/tuning.h"
#include "cpu/ops/link.h"

#include <inttypes.h>

/* With the transform's tiles and twiddles, a block fits the first cache. */
#define BLOCK_BYTES (8 << 10)
#define MAX_CACHED_BYTES (4 << 20)
#define FEW_UNITS 8

typedef struct transform_plan {
    cpu_device device;       /* with no threads, where workers take blocks of their own */
    cpu_transform transform; /* of a block */
    int64_t block_units;
    bool in_place;         /* the operand is pulled into the link's buffer */
    int64_t operand_bytes; /* or else into the start of its memory, before the kernels' scratch */
    bool filters;          /* `filter` and `factors` then stand for `transform` */
    row_filter filter;
    slot_array factors;
} transform_plan;

static int first_axis(const epi_transform *transform)
{
    int first = transform->axes[0];
    for (int i = 1; i < transform->axis_count; i++) first = (int)min_i64(first, transform->axes[i]);
    return first;
}

/* Describes `units` units of a value, packed. */
static void describe_block(const epi_step *value, int outer, int64_t units, int slot,
                           epi_step *step, epi_access *access)
{
    *step = (epi_step){.type = value->type, .rank = value->rank - outer + 1, .access = access};
    *access = (epi_access){slot, -1, .stored = value->type};
    int64_t stride = 1;
    for (int d = step->rank - 1; d >= 0; d--) {
        step->shape[d] = access->extent[d] = d ? value->shape[outer + d - 1] : units;
        access->stride[d] = stride;
        stride *= step->shape[d];
    }
}

/* Plans the transform as a plain one, whose batch is a block. */
static epi_status init_block(const stage_link *self, transform_plan *plan, arena *owner)
{
    epi_transform transform = *self->step->transform;
    const int outer = first_axis(&transform);
    for (int i = 0; i < transform.axis_count; i++) transform.axes[i] -= outer - 1;
    epi_step load, store;
    epi_access in, out;
    describe_block(self->operand, outer, plan->block_units, EPI_SLOT_IN, &load, &in);
    describe_block(self->step, outer, plan->block_units, EPI_SLOT_OUT, &store, &out);
    epi_step middle = store;
    middle.transform = &transform;
    const epi_step *const steps[] = {&load, &middle, &store};
    return transform_init(&plan->transform, owner, &plan->device,
                          &(epi_problem){sizeof(epi_problem), COUNT_OF(steps), steps,
                                         plan->in_place, .is_plain = true,
                                         self->problem->schedule});
}

static const epi_schedule *pins_of(const stage_link *self)
{
    static const epi_schedule none;
    return self->problem->schedule ? self->problem->schedule : &none;
}

static void report_filter(const row_filter *filter, const epi_schedule *pinned,
                          epi_schedule *chosen)
{
    report_parameter(&chosen->vector_width, pinned->vector_width, filter->kernels->lanes);
    report_parameter(&chosen->lines, pinned->lines, 1);
    report_parameter(&chosen->first_factor, pinned->first_factor, filter->radices.radix[0]);
    for (int i = 0; i < filter->radices.count; i++)
        report_parameter(&chosen->radix, pinned->radix, filter->radices.radix[i]);
}

static bool meets_pins(const row_filter *filter, const epi_schedule *pinned)
{
    epi_schedule has = {0};
    report_filter(filter, pinned, &has);
    return (!pinned->radix || has.radix == pinned->radix) &&
           (!pinned->vector_width || has.vector_width == pinned->vector_width) &&
           (!pinned->lines || has.lines == pinned->lines) &&
           (!pinned->first_factor || has.first_factor == pinned->first_factor);
}

/* Whether the next three steps load packed rows, multiply by them and transform back. */
static bool init_filter(const stage_link *self, transform_plan *plan)
{
    const epi_step *forward = self->step, *const *next = self->problem->steps + self->last_step + 1;
    if (self->last_step + 3 >= self->problem->step_count || next[2]->kind != EPI_STEP_TRANSFORM ||
        first_axis(forward->transform) != forward->rank - 1)
        return false;
    const epi_step *load = next[0], *product = next[1], *inverse = next[2];
    if (load->kind != EPI_STEP_LOAD || load->access->stored != forward->type ||
        product->kind != EPI_STEP_OP || product->op != EPI_OP_MUL)
        return false;
    slot_array_init(&plan->factors, self->device->isa, load);
    const tile_array *factors = &plan->factors.array;
    return !factors->window && load->access->stride[load->rank - 1] == 1 &&
           row_filter_init(&plan->filter,
                           cpu_kernels_for(self->device->isa, epi_type_scalar(forward->type)),
                           self->length, forward->transform->kind == EPI_R2C,
                           forward->transform->scale * inverse->transform->scale, pins_of(self)) &&
           meets_pins(&plan->filter, pins_of(self));
}

static epi_status init(stage_link *self, arena *owner)
{
    transform_plan *plan = self->plan = arena_alloc(owner, sizeof *plan);
    if (!plan) return EPI_ERROR_MEMORY;
    const int outer = first_axis(self->step->transform), rank = self->step->rank;
    self->units = shape_elements(self->step, 0, outer);
    self->length = shape_elements(self->operand, outer, rank);
    self->result_length = shape_elements(self->step, outer, rank);
    self->inner = 1;
    const int64_t unit_bytes = self->result_length * epi_type_size(self->step->type);
    if (unit_bytes > MAX_CACHED_BYTES && self->units < FEW_UNITS)
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "a few transforms of %" PRId64 " bytes each gain nothing from fusion on cpu",
                    unit_bytes);

    plan->filters = init_filter(self, plan);
    if (plan->filters) {
        self->last_step += 3;
        self->result_type = self->operand_type;
        self->result_length = self->length;
    }
    /* Short transforms, which take a lane each, come in whole vectors. */
    const int64_t fitting = max_i64(1, BLOCK_BYTES / unit_bytes), unit = self->result_length;
    TRY(link_cut(self, unit, unit, unit * (fitting > 4 ? round_up(fitting, MAX_LANES) : fitting)));
    plan->block_units = self->block / unit;
    plan->in_place = self->operand->type == self->step->type;
    plan->device = *self->device;
    if (self->units > 1) plan->device.pool = NULL;
    TRY(init_block(self, plan, owner));

    self->nanoseconds = (plan->filters ? 2 : 1) * transform_nanoseconds(&plan->transform) *
                        (double)self->units / (double)plan->block_units;
    plan->in_place |= plan->filters;
    if (!plan->in_place)
        plan->operand_bytes =
            round_up(plan->block_units * self->length * epi_type_size(self->operand_type), 64);
    self->worker_bytes = plan->operand_bytes +
                         (plan->filters ? plan->filter.work_bytes : plan->transform.scratch_bytes);
    return EPI_OK;
}

static epi_status prepare(stage_link *self, arena *owner)
{
    transform_plan *plan = self->plan;
    return plan->filters ? row_filter_prepare(&plan->filter, owner)
                         : transform_prepare(&plan->transform, owner);
}

static void run(const stage_link *self, stage_worker *worker, int64_t first, int64_t count,
                void *out)
{
    const transform_plan *plan = self->plan;
    const int64_t first_unit = first / self->result_length, units = count / self->result_length;
    char *memory = link_memory(self, worker);
    const char *in = link_pull(self, worker, first_unit * self->length, units * self->length,
                               plan->in_place ? link_buffer(self, worker) : memory);
    lookahead *ahead = link_look_ahead(self, worker, first, count);
    if (!plan->filters) {
        const epi_ref slots[2] = {[EPI_SLOT_IN].memory = (void *)in, [EPI_SLOT_OUT].memory = out};
        transform_run(&plan->transform,
                      &(epi_launch){units, slots, .scratch = {memory, plan->operand_bytes}}, ahead);
        return;
    }
    const int64_t pitch = self->length * epi_type_size(self->operand_type);
    const int64_t spectrum = self->step->shape[self->step->rank - 1];
    char *base = slot_base(run_launch(worker_run(worker)), &plan->factors);
    for (int64_t i = 0; i < units; i++) {
        const char *factors =
            tile_address(&plan->factors.array, base, (first_unit + i) * spectrum, 1);
        /* Rows that have their own factors stream through memory as the samples do. */
        const int64_t bytes = units * spectrum * plan->factors.array.size;
        if (ahead && i == 0 && plan->factors.array.rank == 1)
            lookahead_add(ahead, factors + bytes, bytes, 1, 0);
        row_filter_run(&plan->filter, in + i * pitch, factors, memory, (char *)out + i * pitch,
                       ahead);
    }
}

static void explain(const stage_link *self, epi_text_writer *write, void *user)
{
    const transform_plan *plan = self->plan;
    write_text(write, user, "  transforms, %" PRId64 " at a time:\n", plan->block_units);
    if (plan->filters)
        row_filter_explain(&plan->filter, write, user);
    else
        transform_explain(&plan->transform, write, user);
}

static void schedule(const stage_link *self, epi_schedule *chosen)
{
    const transform_plan *plan = self->plan;
    if (plan->filters) report_filter(&plan->filter, pins_of(self), chosen);
    for (int i = 0; !plan->filters && i < plan->transform.count; i++)
        line_pass_report(&plan->transform.pass[i], chosen);
}

const link_kind transform_link = {init, run, prepare, .explain = explain, .schedule = schedule};
