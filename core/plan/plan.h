/* What all plans share. A plan makes a variant for each direction and placement that it is asked
 * for; each kind of plan embeds these two structs at the start of its own. */
#ifndef EPICYCLE_CORE_PLAN_PLAN_H
#define EPICYCLE_CORE_PLAN_PLAN_H

#include "run/job.h"

typedef enum slot_use { SLOT_UNUSED, SLOT_ARRAY, SLOT_CONSTANT } slot_use;

typedef struct plan_slot {
    slot_use use;
    const char *name;
    region area;    /* measured, for all planned rows */
    int64_t offset; /* bytes from where a run's view points to the area's first element */
    bool reads, writes, is_private;
    uint32_t may_share; /* a bit for each slot that it may overlap by starting at the same place */
    image_use image;
} plan_slot;

typedef struct variant variant;

typedef struct variant_class {
    epi_status (*prepare)(variant *self); /* under the plan's lock, until it has succeeded */
    epi_status (*launch)(const variant *self, void *queue, const epi_launch *launch);
    /* As a job's: `before` is the launch on host copies, and `operands` have its rows' areas. */
    epi_status (*judge)(const variant *self, epi_context *reference, const epi_launch *before,
                        const epi_ref *after, const job_operand *operands);
    epi_status (*explain)(const variant *self, uint32_t flags, epi_text_writer *write, void *user);
    void (*destroy)(variant *self);
    /* Cuts a copy of a slot's area down to a run of fewer rows. */
    void (*shrink)(const variant *self, int slot, int64_t rows, region *area);
} variant_class;

struct variant {
    const variant_class *class;
    epi_context *context;
    int slot_count;
    plan_slot slot[EPI_MAX_SLOTS];
    int64_t scratch_bytes;
    atomic_bool is_prepared;
};

typedef struct plan_class {
    /* Fails for a direction that the plan does not have. */
    epi_status (*make_variant)(const epi_plan *self, epi_direction direction,
                               epi_placement placement, variant **made);
    void (*destroy)(epi_plan *self); /* frees it, after its variants */
    /* EPI_SLOT_IN at EPI_SLOT_OUT means EPI_IN_PLACE. Without this, a plan has just one variant. */
    bool has_placement;
} plan_class;

struct epi_plan {
    const plan_class *class;
    epi_context *context;
    int64_t rows;
    pthread_mutex_t lock; /* over making and preparing variants */
    variant *_Atomic variants[2][2];
};

/* After this, epi_plan_destroy is the way to free the plan. */
void plan_init(epi_plan *plan, const plan_class *class, epi_context *context, int64_t rows);

/* Makes the variant if the plan lacks it, and refuses one that the device cannot hold. */
epi_status plan_variant(const epi_plan *plan, epi_direction direction, epi_placement placement,
                        variant **found);

/* Compiles the variant, unless that has been done. */
epi_status prepare_variant(const epi_plan *plan, variant *chosen);

/* Runs all rows of a plan of one input and one output. `scratch` is NULL for the queue's. */
epi_status exec_pair(const epi_plan *plan, const epi_queue *queue, epi_direction direction,
                     place in, place out, const place *scratch);

#endif
