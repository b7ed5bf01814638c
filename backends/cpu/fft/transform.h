/* A transform over any axes, as one pass over memory for each. */
#ifndef EPICYCLE_CPU_FFT_TRANSFORM_H
#define EPICYCLE_CPU_FFT_TRANSFORM_H

#include "cpu/fft/line_pass.h"

typedef struct cpu_transform {
    int count;
    line_pass *pass;
    /* Where the batch is interleaved with the lines, `pass` takes it as a dimension of fixed
     * length, and these passes serve runs of fewer rows. Otherwise this is NULL. */
    line_pass *partial;
    int64_t rows;
    int axis[EPI_MAX_RANK];
    int64_t length[EPI_MAX_RANK], table_bytes[EPI_MAX_RANK];
    int64_t between_bytes; /* of the scratch, for the values between passes */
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

/* The driver's slots of these names. Tables are counted once the transform is prepared. */
void transform_launches(const cpu_transform *self, epi_launch_lister *list, void *user);
epi_direct_run *transform_direct(const cpu_transform *self, const void **argument);

#endif
