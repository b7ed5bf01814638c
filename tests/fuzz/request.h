/* A fuzzer's input as a request for a transform. It is text, such as "kind=1 rank=1 n0=30 batch=2",
 * so that a finding can be read; a field that it does not name is zero. */
#ifndef EPICYCLE_TESTS_FUZZ_REQUEST_H
#define EPICYCLE_TESTS_FUZZ_REQUEST_H

#include "fuzz.h"

#include <epicycle/epicycle.h>
#include <stdbool.h>

#define SLOTS 4

typedef struct request {
    epi_fft_desc desc; /* points to `layout` and `schedule` */
    epi_layout layout[2];
    epi_schedule schedule;
    epi_direction direction;
    epi_placement placement;
    uint32_t device;      /* each target says what it selects */
    uint32_t unused_rows; /* planned, and left out of the run */
    uint32_t margin;      /* scalars round each array */
} request;

void read_request(const uint8_t *data, size_t size, request *want);

/* Plans it, and asks the plan all that can be asked without preparing. NULL if it is refused, for
 * a reason that the request can have caused. */
epi_plan *plan_request(epi_context *context, const request *want);

/* Of the whole batch, on the real side. Only for a request that was planned. */
int64_t request_points(const request *want);
int64_t request_rows(const request *want);

typedef struct slot_span {
    bool is_used;
    epi_slot_info info;
    int64_t low, high; /* the bytes that it takes, from where its view points */
} slot_span;

/* In place, an output's slot and its input's have the same low and high. */
void measure_slots(const epi_plan *plan, const request *want, slot_span span[SLOTS]);

#endif
