/* A transform's plan in one direction and placement: the plain problem that its driver runs. */
#ifndef EPICYCLE_CORE_PLAN_FFT_PLAN_H
#define EPICYCLE_CORE_PLAN_FFT_PLAN_H

#include "graph/fft_spec.h"
#include "plan/plan.h"

typedef struct fft_variant {
    variant base;
    const fft_spec *spec;
    epi_problem problem;
    const epi_step *step_list[3];
    epi_step load_step, transform_step, store_step;
    epi_access load, store;
    epi_transform transform;
    epi_schedule pins;
    void *driver_plan;
} fft_variant;

/* Fails for pins that the driver cannot honour. The spec must outlive the variant. */
epi_status fft_variant_create(epi_context *context, const fft_spec *spec, epi_direction direction,
                              epi_placement placement, const epi_schedule *pins,
                              fft_variant **result);
void fft_variant_destroy(fft_variant *doomed); /* accepts NULL */

/* The variant's `judge`. */
epi_status judge_fft(const variant *self, epi_context *reference, const epi_launch *before,
                     const epi_ref *after, const job_operand *operands);

#endif
