/* A transform or a fused chain with no file behind it, to explain, time or check. */
#ifndef EPICYCLE_CLI_COMMANDS_WORKLOAD_H
#define EPICYCLE_CLI_COMMANDS_WORKLOAD_H

#include "cli/options.h"

/* The choices of --kind that follow those of epi_kind. */
enum { CHAIN_POWER = EPI_DST4 + 1, CHAIN_CONVOLVE };

typedef struct {
    int kind;
    epi_type precision;
    array_shape shape;
    int64_t batch;
    bool inverse, in_place;
    int32_t axis_count, axes[EPI_MAX_RANK]; /* none: all */
    int64_t taps;
    int mode;
    bool has_schedule; /* and so takes none from wisdom */
    epi_schedule schedule;
    double tune_seconds;
} workload;

bool workload_from_options(const command_line *call, workload *work);

/* The field that an option from OPTION_GROUP_SIZE to OPTION_CHUNK_KIB pins. */
int32_t *schedule_parameter(epi_schedule *schedule, option which);

epi_status workload_plan(const workload *work, epi_context *context, epi_plan **plan);
epi_direction workload_direction(const workload *work);
epi_placement workload_placement(const workload *work);

/* Allocates a vector that covers one slot of the plan. */
bool workload_allocate(const workload *work, const epi_plan *plan, int slot, array *values);

/* The best of a few timings of one run, on a copy of `in` in the device's memory. */
epi_status workload_time(const workload *work, epi_context *context, const epi_plan *plan,
                         const array *in, double *seconds);

int64_t workload_points(const workload *work); /* of one transform */
phrase workload_phrase(const workload *work);  /* "c2c f32 1024, batch 16" */
phrase seconds_phrase(double seconds);

#endif
