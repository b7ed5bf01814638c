/* A transform over any axes, as one pass over memory for each. */
#ifndef EPICYCLE_CPU_FFT_TRANSFORM_H
#define EPICYCLE_CPU_FFT_TRANSFORM_H

#include "cpu/fft/line_pass.h"

typedef struct cpu_transform {
    axis_passes axes;
    line_pass *pass;
    int64_t scratch_bytes;
} cpu_transform;

/* Plans the transform of a plain problem, of which it keeps only the schedule. */
epi_status transform_init(cpu_transform *self, arena *owner, const cpu_device *device,
                          const epi_problem *problem);
double transform_nanoseconds(const cpu_transform *self); /* on one thread, roughly */
epi_status transform_prepare(cpu_transform *self, arena *owner);
/* `ahead` is as line_pass_run()'s. */
void transform_run(const cpu_transform *self, const epi_launch *launch, lookahead *ahead);
void transform_explain(const cpu_transform *self, epi_text_writer *write, void *user);

#endif
