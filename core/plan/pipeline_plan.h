/* A pipeline's plan, which has one variant. */
#ifndef EPICYCLE_CORE_PLAN_PIPELINE_PLAN_H
#define EPICYCLE_CORE_PLAN_PIPELINE_PLAN_H

#include "plan/plan.h"
#include "plan/schedule.h"

typedef struct pipeline_variant {
    variant base;
    /* The builder's, without its tables. Offsets in a slot count from the slot's area. */
    graph steps;
    int only_array[EPI_MAX_SLOTS]; /* a node with the slot's one layout, or -1 if it has several */
    epi_type constant_type[EPI_MAX_SLOTS];
    schedule work;
    schedule reference; /* in validation mode */
} pipeline_variant;

/* The variant's `judge`. */
epi_status judge_pipeline(const variant *self, epi_context *reference, const epi_launch *before,
                          const epi_ref *after, const job_operand *operands);

#endif
