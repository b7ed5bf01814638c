/* The cpu backend's schedule as parameters: what a pass has, and what is worth measuring. */
#ifndef EPICYCLE_CPU_FFT_TUNING_H
#define EPICYCLE_CPU_FFT_TUNING_H

#include "cpu/fft/line_pass.h"

/* Merges the pass's parameters into `chosen`. */
void line_pass_report(const line_pass *self, epi_schedule *chosen);

/* Whether it can run, and has more of what is pinned than `other`, or as much at less cost. */
bool line_pass_is_better(const line_pass *self, const line_pass *other);

/* The driver's slots. */
const int32_t *cpu_choices(void *device, epi_parameter parameter);
const char *cpu_planning_key(void *device);

#endif
