/* A schedule as the parameters that users pin and read back. */
#ifndef EPICYCLE_GPU_FFT_PLAN_TUNING_H
#define EPICYCLE_GPU_FFT_PLAN_TUNING_H

#include "gpu/fft/plan/schedule.h"

void fft_report(const fft_schedule *schedule, epi_schedule *chosen);

#endif
