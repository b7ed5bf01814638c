/* Settles the schedules of a transform's plan: from its pins, from wisdom, or by measuring. */
#include "tuning/choose.h"
#include "tuning/search.h"
#include "tuning/stopwatch.h"
#include "tuning/wisdom.h"

#include <math.h>

#define LONGEST_LIMIT_MS 999999999 /* the most that wisdom can state */

/* The two placements of the first direction are searched, and the other direction, whose work is
 * much the same, only tries what they found. Each gets this share of the time that is left. */
static const struct {
    bool is_second_direction;
    epi_placement placement;
    double share[2]; /* of a transform with one direction, and with two */
} turns[] = {{false, EPI_OUT_OF_PLACE, {0.65, 0.55}},
             {false, EPI_IN_PLACE, {1, 0.55}},
             {true, EPI_OUT_OF_PLACE, {0, 0.6}},
             {true, EPI_IN_PLACE, {0, 1}}};

static bool can_honour(epi_context *context, const fft_spec *spec, epi_direction direction,
                       epi_placement placement, const epi_schedule *pins)
{
    fft_variant *made;
    if (fft_variant_create(context, spec, direction, placement, pins, &made) != EPI_OK)
        return false;
    fft_variant_destroy(made);
    return true;
}

epi_status choose_schedules(epi_context *context, const fft_spec *spec, epi_schedule chosen[2][2])
{
    bool measures = spec->tune_seconds > 0 && context->driver.choices;
    bool has_both = !halved_axis(&spec->transform);
    double deadline = measures ? seconds_now() + spec->tune_seconds : 0;
    int32_t limit_ms = (int32_t)fmin(ceil(spec->tune_seconds * 1e3), LONGEST_LIMIT_MS);
    finding found[2][2] = {0};
    const finding *learned[2][2] = {{NULL}};
    search_task task = {context, spec, .hint = spec->pinned};
    for (int i = 0; i < 4; i++) chosen[i / 2][i % 2] = spec->pinned;

    for (int i = 0; i < (has_both ? 4 : 2); i++) {
        epi_direction direction =
            turns[i].is_second_direction ? EPI_INVERSE : first_direction(spec);
        epi_placement placement = turns[i].placement;
        finding *result = &found[direction][placement];
        bool is_known =
            !spec->has_schedule && wisdom_recall(context, spec, direction, placement, result);
        if (is_known) chosen[direction][placement] = result->pins;
        if (!measures || !can_honour(context, spec, direction, placement, &spec->pinned)) continue;
        is_known = is_known && can_honour(context, spec, direction, placement, &result->pins);
        if (is_known && (!result->limit_ms || result->limit_ms >= limit_ms)) continue;

        double now = seconds_now();
        task.direction = direction;
        task.placement = placement;
        task.deadline = now + (deadline - now) * turns[i].share[has_both];
        task.tries_only_hint = turns[i].is_second_direction;
        task.hint = task.tries_only_hint ? chosen[EPI_FORWARD][placement]
                    : is_known           ? result->pins
                                         : chosen[direction][EPI_OUT_OF_PLACE];
        bool is_complete;
        TRY(search_schedule(&task, &result->pins, &is_complete));
        if (task.tries_only_hint) is_complete &= !found[EPI_FORWARD][placement].limit_ms;
        result->limit_ms = is_complete ? 0 : limit_ms;
        chosen[direction][placement] = result->pins;
        learned[direction][placement] = result;
    }
    if (measures && !spec->has_schedule) wisdom_learn(context, spec, learned);
    return EPI_OK;
}
