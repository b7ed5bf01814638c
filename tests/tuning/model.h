/* A backend whose runs only move a clock, and that clock, which stands in for the system's in the
 * whole test program. So what the measuring planner does is the same on every machine. */
#ifndef EPICYCLE_TESTS_TUNING_MODEL_H
#define EPICYCLE_TESTS_TUNING_MODEL_H

#include "harness.h"

#include <epicycle/driver.h>

#define DEFAULT_RADIX 4
#define DEFAULT_GROUP_SIZE 64
#define DEFAULT_FIRST_FACTOR 8

/* A test sets these before it opens a context or plans. */
typedef struct model_settings {
    const char *name, *version, *planning_key;
    /* Of a run of all the rows. NULL: best_cost. */
    double (*cost)(const epi_schedule *schedule, const epi_problem *problem);
    double run_seconds;     /* for a cost of 1 */
    double prepare_seconds; /* for each plan */
    double noise;           /* each run is slower by a random share of up to this */
    random_source random;
    int32_t unpreparable_radix;
    epi_status run_status;

    double clock;
    int64_t runs;
} model_settings;
extern model_settings model;

/* Least, at 1, for radix 16, a group of 256 and a first factor of 20. */
double best_cost(const epi_schedule *schedule, const epi_problem *problem);

/* `cache_dir` NULL is the default folder. The caller destroys the context. */
epi_context *open_model(const char *cache_dir);

/* 8 rows of 1600 complex values. */
epi_fft_desc model_transform(void);

/* Plans, reads the schedule back, and destroys the plan. */
epi_schedule schedule_of(epi_context *context, epi_fft_desc desc, epi_direction direction,
                         epi_placement placement);
epi_schedule forward_schedule(epi_context *context, epi_fft_desc desc);

/* It lasts until the next call. */
const char *wisdom_of(epi_context *context);

#endif
