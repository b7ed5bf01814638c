/* What a plan says about itself: its slots, its launches, its schedule, and a text for people. */
#include "plan/plan.h"

#include "graph/operations.h"
#include "tuning/parameters.h"

#include <stdio.h>

static void explain_step(const stage *fused, const stage_step *s, char *text, size_t size)
{
    if (s->step.kind != EPI_STEP_LOAD && s->step.kind != EPI_STEP_STORE) {
        snprintf(text, size, "%s", s->name);
        return;
    }
    const home at = fused->slot[s->access.slot];
    char slot[32];
    snprintf(slot, sizeof slot, "slot %d", at.index);
    snprintf(text, size, s->step.kind == EPI_STEP_LOAD ? "load %s from %s" : "store %s to %s",
             epi_type_name(s->access.stored),
             at.kind == HOME_SLOT    ? slot
             : at.kind == HOME_TABLE ? "a table"
                                     : "scratch");
}

epi_status tasks_explain(const task_list *list, uint32_t flags, epi_text_writer *write, void *user)
{
    const epi_driver *driver = &list->context->driver;
    int number = 0;
    for (const task *t = list->tasks; t; t = t->next) {
        char text[80];
        snprintf(text, sizeof text, "stage %d: ", ++number);
        write(user, text);
        if (t->unfused) {
            snprintf(text, sizeof text, "%s to %s, by itself\n",
                     op_row_of(t->unfused->call.op)->name,
                     epi_type_name(t->unfused->call.out.type));
            write(user, text);
            continue;
        }
        const int count = t->fused->problem.step_count;
        for (int i = 0; i < count; i++) {
            explain_step(t->fused, &t->fused->steps[i], text, sizeof text);
            write(user, text);
            write(user, i + 1 < count ? ", " : "\n");
        }
        if (driver->explain) TRY(driver->explain(t->fused->driver_plan, flags, write, user));
    }
    return EPI_OK;
}

epi_schedule tasks_schedule(const task_list *list)
{
    const epi_driver *driver = &list->context->driver;
    epi_schedule merged = {.size = sizeof merged};
    for (const task *t = list->tasks; t && driver->schedule; t = t->next) {
        if (!t->fused) continue;
        epi_schedule chosen = {.size = sizeof chosen};
        driver->schedule(t->fused->driver_plan, &chosen);
        for (epi_parameter p = 0; p < PARAMETER_COUNT; p++) {
            const int32_t pinned = parameter_value(&t->fused->pins, p);
            const int32_t before = parameter_value(&merged, p), now = parameter_value(&chosen, p);
            if (pinned && before == pinned) continue;
            if (now > before || (pinned && now == pinned)) set_parameter(&merged, p, now);
        }
    }
    return merged;
}

typedef struct launch_relay {
    epi_launch_lister *add;
    void *user;
    int32_t stage;
} launch_relay;

static void relay_launch(void *user, const epi_launch_info *launch)
{
    const launch_relay *relay = user;
    epi_launch_info numbered = *launch;
    numbered.stage = relay->stage;
    relay->add(relay->user, &numbered);
}

void tasks_list_launches(const task_list *list, epi_launch_lister *add, void *user)
{
    static const epi_launch_info one_loop = {sizeof one_loop, .is_pass = 1, .threads = 1,
                                             .groups = 1, .repeats = 1};
    const epi_driver *driver = &list->context->driver;
    launch_relay relay = {add, user, 0};
    for (const task *t = list->tasks; t; t = t->next, relay.stage++) {
        if (t->fused && driver->launches)
            driver->launches(t->fused->driver_plan, relay_launch, &relay);
        else
            relay_launch(&relay, &one_loop);
    }
}

static void count_launch(void *user, const epi_launch_info *launch)
{
    epi_plan_info *sum = user;
    sum->stages = launch->stage + 1;
    sum->launches += launch->repeats;
    sum->passes += launch->is_pass != 0;
    sum->table_bytes += launch->table_bytes;
}

epi_status epi_plan_describe(const epi_plan *plan, epi_direction direction, epi_placement placement,
                             epi_plan_info *info)
{
    REQUIRE(plan);
    REQUIRE(info);
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    const task_list *list = &found->run.work;
    epi_plan_info sum = {.scratch_bytes = list->scratch_bytes};
    tasks_list_launches(list, count_launch, &sum);
    for (int i = 0; i < list->table_count; i++) sum.table_bytes += epi_buffer_size(list->tables[i]);
    return write_struct("info", info, &sum, sizeof sum);
}

typedef struct launch_search {
    int64_t wanted, count;
    epi_launch_info found;
} launch_search;

static void match_launch(void *user, const epi_launch_info *launch)
{
    launch_search *search = user;
    if (search->count++ == search->wanted) search->found = *launch;
}

epi_status epi_plan_launch(const epi_plan *plan, epi_direction direction, epi_placement placement,
                           int64_t index, epi_launch_info *info)
{
    REQUIRE(plan);
    REQUIRE(info);
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    launch_search search = {.wanted = index};
    tasks_list_launches(&found->run.work, match_launch, &search);
    if (index < 0 || index >= search.count)
        return FAIL(EPI_ERROR_RANGE,
                    "index is %" PRId64 ", and the plan lists %" PRId64 " launches", index,
                    search.count);
    return write_struct("info", info, &search.found, sizeof search.found);
}

epi_status epi_plan_schedule(const epi_plan *plan, epi_direction direction, epi_placement placement,
                             epi_schedule *schedule)
{
    REQUIRE(plan);
    REQUIRE(schedule);
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    const epi_schedule chosen = tasks_schedule(&found->run.work);
    return write_struct("schedule", schedule, &chosen, sizeof chosen);
}

epi_status epi_plan_scratch(const epi_plan *plan, epi_direction direction, epi_placement placement,
                            int64_t *bytes)
{
    REQUIRE(plan);
    REQUIRE(bytes);
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    *bytes = found->run.work.scratch_bytes;
    return EPI_OK;
}

epi_status epi_plan_layout(const epi_plan *plan, int slot, epi_placement placement,
                           epi_slot_info *info)
{
    REQUIRE(plan);
    REQUIRE(info);
    /* Layouts are the same in both directions. */
    const epi_direction direction = first_direction(plan);
    variant *found;
    TRY(plan_variant(plan, direction, placement, &found));
    if (slot < 0 || slot >= found->slot_count || found->slot[slot].use != SLOT_ARRAY ||
        found->slot[slot].bytes.image.type)
        return FAIL(EPI_ERROR_ARGUMENT, "slot is %d, in which this plan has no array", slot);
    const plan_slot *asked = &found->slot[slot];
    const region *area = &asked->bytes.area;
    epi_slot_info answer = {.type = area->type,
                            .bytes = asked->bytes.offset + area->high,
                            .offset =
                                asked->bytes.offset >> __builtin_ctz(epi_type_size(area->type)),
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
             device->index, device->name, found->run.work.scratch_bytes);
    write(user, line);
    if (found->slot[EPI_SLOT_IN].is_private)
        write(user, "the input is copied first, because it is not laid out as the output is\n");
    return tasks_explain(&found->run.work, flags, write, user);
}
