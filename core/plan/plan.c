/* The life of a plan and its variants. */
#include "plan/plan.h"

#include "plan/precompute.h"
#include "tuning/choose.h"
#include "tuning/parameters.h"

#include <stdlib.h>

static epi_status check_capacity(const epi_context *context, const variant *made)
{
    /* The host's arrays are the caller's affair: they may be a mapped file larger than memory. */
    for (int i = 0; i < made->slot_count && !context->in_host_memory; i++) {
        const plan_slot *slot = &made->slot[i];
        if (slot->use == SLOT_ARRAY && !slot->bytes.image.type)
            TRY(context_check_fits(context, slot->name,
                                   slot->bytes.area.high - slot->bytes.area.low));
    }
    return EPI_OK;
}

/* Call with the plan locked. */
static epi_status add_variant(epi_plan *plan, epi_direction direction, epi_placement placement)
{
    if (plan->variants[direction][placement]) return EPI_OK;
    IN_DEFAULT_FLOAT_MODE;
    const epi_schedule *pins = &plan->pins[direction][placement];
    variant *made = NULL;
    epi_status status = variant_create(plan, direction, placement, pins, &made);
    /* Wisdom may come from a release whose planner had other schedules, or from a text editor. */
    const bool is_refused = status == EPI_ERROR_UNSUPPORTED || status == EPI_ERROR_LIMIT;
    if (is_refused && memcmp(pins, &plan->pinned, sizeof *pins) != 0) {
        log_line(plan->context->log, EPI_LOG_INFO, "wisdom is stale: %s", epi_last_error());
        status = variant_create(plan, direction, placement, &plan->pinned, &made);
    }
    if (status == EPI_OK) status = check_capacity(plan->context, made);
    if (status == EPI_OK)
        plan->variants[direction][placement] = made;
    else
        variant_destroy(made);
    return status;
}

epi_status plan_variant(const epi_plan *plan, epi_direction direction, epi_placement placement,
                        variant **found)
{
    if ((unsigned)direction > EPI_INVERSE)
        return FAIL(EPI_ERROR_ARGUMENT, "direction is %d; use EPI_FORWARD or EPI_INVERSE",
                    direction);
    if ((unsigned)placement > EPI_IN_PLACE)
        return FAIL(EPI_ERROR_ARGUMENT, "placement is %d; use EPI_OUT_OF_PLACE or EPI_IN_PLACE",
                    placement);
    if (!plan->transform) {
        direction = EPI_FORWARD;
        placement = EPI_OUT_OF_PLACE;
    }
    /* Variants are a cache: to its users the plan does not change. */
    epi_plan *cache = (epi_plan *)plan;
    *found = cache->variants[direction][placement];
    if (*found) return EPI_OK;
    pthread_mutex_lock(&cache->lock);
    const epi_status status = ON_DEVICE(plan->context, add_variant(cache, direction, placement));
    pthread_mutex_unlock(&cache->lock);
    *found = cache->variants[direction][placement];
    return status;
}

void epi_plan_destroy(epi_plan *plan)
{
    if (!plan) return;
    for (int i = 0; i < 4; i++) variant_destroy(plan->variants[i / 2][i % 2]);
    pthread_mutex_destroy(&plan->lock);
    epi_context_destroy(plan->context);
    free((fft_spec *)plan->transform);
    free(plan);
}

static epi_status create_plan(epi_context *context, int64_t rows, epi_plan **made)
{
    *made = calloc(1, sizeof **made);
    if (!*made) return OUT_OF_MEMORY();
    (*made)->context = context_retain(context);
    (*made)->rows = rows;
    (*made)->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return EPI_OK;
}

/* One variant is made now, so that what the device cannot do is refused here. */
static epi_status finish_plan(epi_status status, epi_plan *made, epi_plan **plan)
{
    variant *first;
    if (status == EPI_OK) status = ON_DEVICE(made->context, choose_schedules(made));
    if (status == EPI_OK)
        status = plan_variant(made, first_direction(made), EPI_OUT_OF_PLACE, &first);
    made->chain = NULL;
    if (status == EPI_OK)
        *plan = made;
    else
        epi_plan_destroy(made);
    return status;
}

/* Wisdom is measured on the planner's own memory, and says nothing of images. */
static epi_status forgo_wisdom(epi_plan *made)
{
    made->has_schedule = true;
    if (made->tune_seconds == 0) return EPI_OK;
    return FAIL(EPI_ERROR_UNSUPPORTED,
                "tune_seconds is set, and a transform of an image cannot be measured; use 0");
}

static epi_status describe_transform(const epi_fft_desc *desc, epi_plan *made)
{
    fft_spec *spec = malloc(sizeof *spec);
    made->transform = spec;
    if (!spec) return OUT_OF_MEMORY();
    made->has_schedule = desc->schedule != NULL;
    made->tune_seconds = desc->tune_seconds;
    TRY(read_fft_spec(made->context, desc, spec));
    TRY(read_tuning(desc->schedule, desc->tune_seconds, &made->pinned));
    return has_image(spec) ? forgo_wisdom(made) : EPI_OK;
}

epi_status epi_plan_fft(epi_context *context, const epi_fft_desc *desc, epi_plan **plan)
{
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(context);
    REQUIRE(desc);
    IN_DEFAULT_FLOAT_MODE;
    epi_fft_desc ours;
    epi_plan *made;
    TRY(read_struct("desc", desc, &ours, sizeof ours));
    TRY(create_plan(context, ours.batch, &made));
    return finish_plan(describe_transform(&ours, made), made, plan);
}

epi_status plan_chain(const graph *g, const epi_pipeline *settings, fusion how, epi_plan **plan)
{
    epi_plan *made;
    TRY(create_plan(g->context, g->batch, &made));
    made->chain = g;
    made->how = how;
    made->has_schedule = true;
    made->pinned.size = sizeof made->pinned;
    bool has_transform = false, uses_image = false;
    for (const node *n = g->nodes; n < g->nodes + g->node_count; n++) {
        has_transform |= n->kind == EPI_STEP_TRANSFORM;
        uses_image |= n->bytes.image.type != 0;
    }
    if (has_transform && settings) {
        made->has_schedule = settings->has_schedule || how != FUSE_ALL;
        made->tune_seconds = settings->tune_seconds;
        made->pinned = settings->pinned;
    }
    return finish_plan(uses_image ? forgo_wisdom(made) : EPI_OK, made, plan);
}

epi_status epi_pipeline_plan(const epi_pipeline *pipeline, uint32_t flags, epi_plan **plan)
{
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(pipeline);
    if (flags & ~EPI_STEPS_IN_TURN)
        return FAIL(EPI_ERROR_ARGUMENT, "flags is %#" PRIx32 "; use 0 or EPI_STEPS_IN_TURN", flags);
    TRY(check_complete(pipeline));
    if (pipeline->built.timing_count)
        return FAIL(EPI_ERROR_ARGUMENT, "the pipeline has a signal; use epi_pipeline_stream");

    IN_DEFAULT_FLOAT_MODE;
    graph g;
    precomputation tables = {0};
    epi_status status = graph_copy(&pipeline->built, &g);
    if (status == EPI_OK) status = graph_own_tables(&g);
    if (status == EPI_OK) status = precompute(&g, &tables);
    precomputation_free(&tables);
    if (status == EPI_OK) status = plan_chain(&g, pipeline, flags ? FUSE_NONE : FUSE_ALL, plan);
    graph_free(&g);
    return status;
}
