/* Planning a pipeline: its slots, and the schedule that its runs follow. */
#include "plan/pipeline_plan.h"

#include "graph/builder.h"
#include "graph/signal_call.h"

#include <stdlib.h>

/* What the plan's one variant is made from, while it is being made. */
typedef struct pipeline_plan {
    epi_plan base;
    const graph *built;
    cutting how;
} pipeline_plan;

static const char *const slot_names[EPI_MAX_SLOTS] = {
    "slot 0", "slot 1", "slot 2",  "slot 3",  "slot 4",  "slot 5",  "slot 6",  "slot 7",
    "slot 8", "slot 9", "slot 10", "slot 11", "slot 12", "slot 13", "slot 14", "slot 15"};

static bool uses_slot(const node *n, int slot)
{
    return has_memory(n) && n->memory.at.kind == HOME_SLOT && n->memory.at.index == slot;
}

/* What a run of so many rows touches, in the dimensions that the caller knows. */
static region area_of(const node *n, int64_t rows)
{
    region area = n->area;
    apply_limit(n->limit, rows, area.shape);
    area.rank = n->row_rank + 1;
    memmove(area.shape + 1, area.shape + PIPE_DIMS - n->row_rank, n->row_rank * sizeof(int64_t));
    memmove(area.stride + 1, area.stride + PIPE_DIMS - n->row_rank, n->row_rank * sizeof(int64_t));
    (void)region_measure("", &area); /* it is no larger than the one that the builder measured */
    return area;
}

/* Widens the bytes from *low up to *high to hold all the arrays of a slot. */
static void span_slot(const graph *steps, int slot, int64_t rows, int64_t *low, int64_t *high)
{
    for (int i = 0; i < steps->node_count; i++) {
        const node *n = &steps->nodes[i];
        if (!uses_slot(n, slot)) continue;
        const region area = area_of(n, rows);
        if (*low > n->memory.at.offset + area.low) *low = n->memory.at.offset + area.low;
        if (*high < n->memory.at.offset + area.high) *high = n->memory.at.offset + area.high;
    }
}

static region packed_area(epi_type type, int64_t bytes)
{
    return (region){type, 2, {1, bytes / epi_type_size(type)}, {0, 1}, 0, 0, 0};
}

static bool same_layout(const node *a, const node *b)
{
    return a->memory.at.offset == b->memory.at.offset && regions_coincide(&a->area, &b->area) &&
           a->limit.per_row == b->limit.per_row && a->limit.base == b->limit.base &&
           a->limit.least == b->limit.least;
}

/* A slot with several layouts is one span of memory, with the first layout if that fills it. */
static epi_status widen_slot(const graph *steps, int index, plan_slot *slot)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    span_slot(steps, index, steps->batch, &low, &high);
    slot->reads = true; /* so that a copy of it keeps what no store replaces */
    if (slot->offset == low && slot->area.high == high - low && region_is_dense(&slot->area) &&
        region_check_distinct("", &slot->area) == EPI_OK)
        return EPI_OK;
    slot->offset = low;
    slot->area = packed_area(slot->area.type, high - low);
    return region_measure(slot->name, &slot->area);
}

static epi_status describe_slot(pipeline_variant *made, int index)
{
    const graph *steps = &made->steps;
    plan_slot *slot = &made->base.slot[index];
    int *only = &made->only_array[index];
    slot->name = slot_names[index];
    for (int i = 0; i < steps->node_count; i++) {
        const node *n = &steps->nodes[i];
        if (n->kind == EPI_STEP_CONSTANT && n->value.slot == index) {
            slot->use = SLOT_CONSTANT;
            made->constant_type[index] = n->type;
        }
        if (!uses_slot(n, index)) continue;
        if (slot->use == SLOT_UNUSED) {
            *slot = (plan_slot){SLOT_ARRAY, slot->name, area_of(n, steps->batch),
                                .offset = n->memory.at.offset};
            *only = i;
        }
        if (*only >= 0 && !same_layout(&steps->nodes[*only], n)) *only = -1;
        *(n->kind == EPI_STEP_LOAD ? &slot->reads : &slot->writes) = true;
    }
    if (slot->use != SLOT_UNUSED) made->base.slot_count = index + 1;
    if (slot->use == SLOT_ARRAY && *only < 0) TRY(widen_slot(steps, index, slot));
    for (int i = 0; i < steps->node_count; i++)
        if (uses_slot(&steps->nodes[i], index)) steps->nodes[i].memory.at.offset -= slot->offset;
    return EPI_OK;
}

static void shrink(const variant *self, int slot, int64_t rows, region *area)
{
    const pipeline_variant *plan = (const pipeline_variant *)self;
    if (rows == 0) {
        area->shape[0] = 0;
    } else if (plan->only_array[slot] >= 0) {
        *area = area_of(&plan->steps.nodes[plan->only_array[slot]], rows);
    } else {
        int64_t low = 0, high = 0;
        span_slot(&plan->steps, slot, rows, &low, &high);
        *area = packed_area(area->type, high);
    }
}

static epi_status prepare(variant *self)
{
    return schedule_prepare(&((pipeline_variant *)self)->work);
}

static epi_status launch(const variant *self, void *queue, const epi_launch *run)
{
    const pipeline_variant *plan = (const pipeline_variant *)self;
    for (int i = 0; i < self->slot_count; i++)
        if (self->slot[i].use == SLOT_CONSTANT)
            TRY(signal_check_constant(slot_names[i], run->constant[i], plan->constant_type[i]));
    return schedule_run(&plan->work, queue, run);
}

static epi_status explain(const variant *self, uint32_t flags, epi_text_writer *write, void *user)
{
    return schedule_explain(&((const pipeline_variant *)self)->work, flags, write, user);
}

static void destroy_variant(variant *self)
{
    pipeline_variant *doomed = (pipeline_variant *)self;
    schedule_free(&doomed->work);
    schedule_free(&doomed->reference);
    free(doomed->steps.nodes);
    free(doomed);
}

static epi_status fill_variant(const pipeline_plan *plan, pipeline_variant *made)
{
    const size_t bytes = plan->built->node_count * sizeof(node);
    made->steps = (graph){plan->built->batch, plan->built->node_count, .nodes = malloc(bytes)};
    if (!made->steps.nodes) return OUT_OF_MEMORY();
    memcpy(made->steps.nodes, plan->built->nodes, bytes);
    for (int i = 0; i < EPI_MAX_SLOTS; i++) TRY(describe_slot(made, i));

    graph with_tables = *plan->built;
    with_tables.nodes = made->steps.nodes;
    epi_context *context = plan->base.context;
    TRY(schedule_make(context, &with_tables, plan->how, &made->work));
    made->base.scratch_bytes = made->work.scratch_bytes;
    if (!context->judge) return EPI_OK;
    TRY(schedule_make(context->judge, &with_tables, CUT_TO_INSPECT, &made->reference));
    return schedule_prepare(&made->reference);
}

static epi_status make_variant(const epi_plan *plan, epi_direction direction,
                               epi_placement placement, variant **result)
{
    static const variant_class class = {prepare, launch,          judge_pipeline,
                                        explain, destroy_variant, shrink};
    (void)direction;
    (void)placement;
    pipeline_variant *made = calloc(1, sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    made->base.class = &class;
    made->base.context = plan->context;
    const epi_status status = fill_variant((const pipeline_plan *)plan, made);
    if (status == EPI_OK)
        *result = &made->base;
    else
        destroy_variant(&made->base);
    return status;
}

static void destroy_plan(epi_plan *plan)
{
    free(plan);
}

static bool has_store(const graph *built)
{
    for (int i = 0; i < built->node_count; i++)
        if (built->nodes[i].kind == EPI_STEP_STORE) return true;
    return false;
}

epi_status epi_pipeline_plan(const epi_pipeline *pipeline, uint32_t flags, epi_plan **plan)
{
    static const plan_class class = {make_variant, destroy_plan, .has_placement = false};
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(pipeline);
    if (pipeline->status != EPI_OK) return FAIL(pipeline->status, "%s", pipeline->message);
    if (flags & ~EPI_STEPS_IN_TURN)
        return FAIL(EPI_ERROR_ARGUMENT, "flags is %#" PRIx32 "; use 0 or EPI_STEPS_IN_TURN", flags);
    if (!has_store(&pipeline->built))
        return FAIL(EPI_ERROR_ARGUMENT, "the pipeline stores nothing; end it with epi_pipe_store");

    pipeline_plan *made = malloc(sizeof *made);
    if (!made) return OUT_OF_MEMORY();
    plan_init(&made->base, &class, pipeline->context, pipeline->built.batch);
    made->built = &pipeline->built;
    made->how = flags & EPI_STEPS_IN_TURN ? CUT_IN_TURN : CUT_FUSED;
    variant *only;
    const epi_status status = plan_variant(&made->base, EPI_FORWARD, EPI_OUT_OF_PLACE, &only);
    made->built = NULL;
    if (status == EPI_OK)
        *plan = &made->base;
    else
        epi_plan_destroy(&made->base);
    return status;
}
