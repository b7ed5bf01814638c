/* A pipeline cut up for one device: tasks to run in order, with temporaries in scratch. */
#ifndef EPICYCLE_CORE_PLAN_SCHEDULE_H
#define EPICYCLE_CORE_PLAN_SCHEDULE_H

#include "graph/graph.h"

/* Steps that the driver runs as one plan. */
typedef struct stage {
    epi_problem problem;
    const epi_step *step_list[EPI_MAX_STAGE_STEPS];
    epi_step step[EPI_MAX_STAGE_STEPS];
    epi_access access[EPI_MAX_STAGE_STEPS];
    epi_transform transform[2];
    int slot_count, constant_count;
    home slot[EPI_MAX_SLOTS];
    constant constant[EPI_MAX_SLOTS];
    void *driver_plan;
} stage;

/* A signal operation by itself. */
typedef struct lone_call {
    epi_signal_call call; /* with PIPE_DIMS dimensions; a run limits, binds and normalises it */
    row_limit limit;
    home out, input[EPI_MAX_OPERANDS];
    constant constant[EPI_MAX_OPERANDS];
} lone_call;

typedef struct task {
    struct task *next;
    stage *fused; /* NULL for a lone call */
    lone_call lone;
    int64_t scratch_offset, scratch_bytes; /* of the driver's own share */
    bool is_prepared;
} task;

typedef enum cutting {
    CUT_FUSED,
    CUT_IN_TURN,
    CUT_TO_INSPECT /* in turn, and every value is still in scratch after a run */
} cutting;

typedef struct schedule {
    epi_context *context; /* kept alive by the plan */
    int64_t batch;
    task *tasks;
    int64_t scratch_bytes;
    int table_count;
    epi_buffer **tables;
    array *values; /* where each node's value lies, if it was ever in memory */
} schedule;

/* The schedule starts zeroed, and is freed even after a failure. */
epi_status schedule_make(epi_context *context, const graph *g, cutting how, schedule *made);
void schedule_free(schedule *doomed);

epi_status schedule_prepare(const schedule *s);
epi_status schedule_run(const schedule *s, void *queue, const epi_launch *run);
epi_status schedule_explain(const schedule *s, uint32_t flags, epi_text_writer *write, void *user);

void read_constant_value(const constant *source, const epi_launch *run, double value[2]);

/* The call as a run of so many rows gives it to the driver, but for its references. */
epi_signal_call shape_lone_call(const lone_call *lone, int64_t rows);

#endif
