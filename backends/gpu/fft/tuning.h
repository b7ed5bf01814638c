/* A schedule as the parameters that users pin and read back. */
#ifndef EPICYCLE_GPU_FFT_TUNING_H
#define EPICYCLE_GPU_FFT_TUNING_H

#include "gpu/fft/schedule.h"

void fft_report(const fft_schedule *schedule, epi_schedule *chosen);

#endif
