/* The words by which wisdom knows a device, a plan and a schedule. They are part of its
 * format, so none may change. */
#ifndef EPICYCLE_CORE_TUNING_KEYS_H
#define EPICYCLE_CORE_TUNING_KEYS_H

#include "plan/plan.h"
#include "tuning/parameters.h"
#include "tuning/wisdom_text.h"

#define PARAMETERS_BYTES 256
#define KEY_BYTES (WISDOM_LINE_BYTES - 2 * PARAMETERS_BYTES)

/* What measuring one direction and placement found. */
typedef struct finding {
    epi_schedule pins; /* all zero where the planner's choice was not beaten */
    int32_t limit_ms;  /* of the plan, if that cut the search short; else 0 */
} finding;

void write_device_key(const epi_context *context, char key[KEY_BYTES]);
void write_plan_key(const epi_plan *plan, epi_direction direction, epi_placement placement,
                    char key[KEY_BYTES]);
void write_finding(const finding *found, char text[PARAMETERS_BYTES]);

/* Of an entry's parameters. False if this release does not know one of them. */
bool read_finding(const char *text, finding *found);

#endif
