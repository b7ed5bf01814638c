/* The fields of an epi_schedule by number. */
#include "tuning/parameters.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define FIELD(name) #name, offsetof(epi_schedule, name)
static const struct {
    const char *name;
    size_t offset;
} fields[PARAMETER_COUNT] = {
    [EPI_PARAMETER_GROUP_SIZE] = {FIELD(group_size)},
    [EPI_PARAMETER_RADIX] = {FIELD(radix)},
    [EPI_PARAMETER_VECTOR_WIDTH] = {FIELD(vector_width)},
    [EPI_PARAMETER_BANKED] = {FIELD(banked)},
    [EPI_PARAMETER_LINES] = {FIELD(lines)},
    [EPI_PARAMETER_FIRST_FACTOR] = {FIELD(first_factor)},
    [EPI_PARAMETER_CHUNK_KIB] = {FIELD(chunk_kib)},
};

const char *parameter_name(epi_parameter parameter)
{
    return fields[parameter].name;
}

int32_t parameter_value(const epi_schedule *schedule, epi_parameter parameter)
{
    int32_t value;
    memcpy(&value, (const char *)schedule + fields[parameter].offset, sizeof value);
    return value;
}

void set_parameter(epi_schedule *schedule, epi_parameter parameter, int32_t value)
{
    memcpy((char *)schedule + fields[parameter].offset, &value, sizeof value);
}

bool pins_anything(const epi_schedule *schedule)
{
    for (epi_parameter p = 0; p < PARAMETER_COUNT; p++)
        if (parameter_value(schedule, p)) return true;
    return false;
}

epi_status read_tuning(const epi_schedule *theirs, double tune_seconds, epi_schedule *schedule)
{
    if (!(tune_seconds >= 0))
        return FAIL(EPI_ERROR_ARGUMENT, "tune_seconds is %g; use a time limit, or 0 not to measure",
                    tune_seconds);
    *schedule = (epi_schedule){0};
    if (theirs) TRY(read_struct("schedule", theirs, schedule, sizeof *schedule));
    schedule->size = sizeof *schedule;
    for (epi_parameter p = 0; p < PARAMETER_COUNT; p++)
        if (parameter_value(schedule, p) < 0)
            return FAIL(EPI_ERROR_ARGUMENT,
                        "schedule->%s is %" PRId32 "; use 0 for the planner's choice",
                        parameter_name(p), parameter_value(schedule, p));
    if (schedule->banked > EPI_OFF)
        return FAIL(EPI_ERROR_ARGUMENT, "schedule->banked is %" PRId32 "; use EPI_ON or EPI_OFF",
                    schedule->banked);
    return EPI_OK;
}

epi_status check_pins(const epi_context *context, const epi_schedule *pinned,
                      const epi_schedule *chosen)
{
    for (epi_parameter p = 0; p < PARAMETER_COUNT; p++) {
        int32_t asked = parameter_value(pinned, p), given = parameter_value(chosen, p);
        if (!asked || asked == given) continue;
        char instead[64] = "where it plays no part";
        if (given) snprintf(instead, sizeof instead, "for which the planner takes %" PRId32, given);
        return FAIL(EPI_ERROR_UNSUPPORTED,
                    "schedule->%s is %" PRId32 ", which %s cannot give this transform, %s; use 0 "
                    "for the planner's choice",
                    parameter_name(p), asked, context->info.backend, instead);
    }
    return EPI_OK;
}
