/* The life of a plan and its variants, and the questions that it answers. */
#include "plan/plan.h"

#include <stdio.h>

void plan_init(epi_plan *plan, const plan_class *class, epi_context *context, int64_t rows)
{
    *plan = (epi_plan){class, context_retain(context), rows, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static epi_status check_capacity(const variant *made)
{
    const epi_context *context = made->context;
    /* The host's arrays are the caller's affair: they may be a mapped file larger than memory. */
    for (int i = 0; i < made->slot_count && !context->in_host_memory; i++) {
        const plan_slot *slot = &made->slot[i];
        if (slot->use == SLOT_ARRAY && !slot->image.type)
            TRY(context_check_fits(context, slot->name, slot->area.high - slot->area.low));
    }
    return context_check_fits(context, "the plan's scratch", made->scratch_bytes);
}

/* Call with the plan locked. */
static epi_status add_variant(epi_plan *plan, epi_direction direction, epi_placement placement)
{
    if (plan->variants[direction][placement]) return EPI_OK;
    variant *made = NULL;
    TRY(ON_DEVICE(plan->context, plan->class->make_variant(plan, direction, placement, &made)));
    epi_status status = check_capacity(made);
    if (status == EPI_OK)
        plan->variants[direction][placement] = made;
    else
        made->class->destroy(made);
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
    if (!plan->class->has_placement) {
        direction = EPI_FORWARD;
        placement = EPI_OUT_OF_PLACE;
    }
    /* Variants are a cache: to its users the plan does not change. */
    epi_plan *cache = (epi_plan *)plan;
    *found = cache->variants[direction][placement];
    if (*found) return EPI_OK;
    pthread_mutex_lock(&cache->lock);
    epi_status status = add_variant(cache, direction, placement);
    pthread_mutex_unlock(&cache->lock);
    *found = cache->variants[direction][placement];
    return status;
}

void epi_plan_destroy(epi_plan *plan)
{
    if (!plan) return;
    for (int direction = EPI_FORWARD; direction <= EPI_INVERSE; direction++)
        for (int placement = EPI_OUT_OF_PLACE; placement <= EPI_IN_PLACE; placement++) {
            variant *doomed = plan->variants[direction][placement];
            if (doomed) doomed->class->destroy(doomed);
        }
    epi_context *context = plan->context;
    pthread_mutex_destroy(&plan->lock);
    plan->class->destroy(plan);
    epi_context_destroy(context);
}

epi_status epi_plan_scratch(const epi_plan *plan, epi_direction direction, epi_placement placement,
                            int64_t *bytes)
{
    REQUIRE(plan);
    REQUIRE(bytes);
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    *bytes = found->scratch_bytes;
    return EPI_OK;
}

epi_status epi_plan_layout(const epi_plan *plan, int slot, epi_placement placement,
                           epi_slot_info *info)
{
    REQUIRE(plan);
    REQUIRE(info);
    /* Layouts are the same in both directions, and planning made a variant of one that it has. */
    epi_plan *cache = (epi_plan *)plan;
    epi_direction direction =
        cache->variants[EPI_FORWARD][EPI_OUT_OF_PLACE] ? EPI_FORWARD : EPI_INVERSE;
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    if (slot < 0 || slot >= found->slot_count || found->slot[slot].use != SLOT_ARRAY ||
        found->slot[slot].image.type)
        return FAIL(EPI_ERROR_ARGUMENT, "slot is %d, in which this plan has no array", slot);
    const plan_slot *asked = &found->slot[slot];
    const region *area = &asked->area;
    epi_slot_info answer = {.type = area->type,
                            .bytes = asked->offset + area->high,
                            .offset = asked->offset >> __builtin_ctz(epi_type_size(area->type)),
                            .rank = area->rank};
    for (int d = 0; d < area->rank; d++) {
        answer.shape[d] = area->shape[d];
        answer.stride[d] = area->stride[d];
    }
    return write_struct("info", info, &answer, sizeof answer);
}

epi_status epi_plan_explain(const epi_plan *plan, epi_direction direction, epi_placement placement,
                            uint32_t flags, epi_text_writer *write, void *user)
{
    REQUIRE(plan);
    REQUIRE(write);
    if (flags & ~EPI_EXPLAIN_SOURCE)
        return FAIL(EPI_ERROR_ARGUMENT, "flags is %#" PRIx32 "; use 0 or EPI_EXPLAIN_SOURCE",
                    flags);
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    const epi_device_info *device = &plan->context->info;
    char line[ERROR_BYTES];
    snprintf(line, sizeof line, "%s:%d, %s\nscratch: %" PRId64 " bytes\n", device->backend,
             device->index, device->name, found->scratch_bytes);
    write(user, line);
    return found->class->explain(found, flags, write, user);
}
