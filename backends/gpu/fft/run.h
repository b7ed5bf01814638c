/* Queues the launches of a prepared schedule. */
#ifndef EPICYCLE_GPU_FFT_RUN_H
#define EPICYCLE_GPU_FFT_RUN_H

#include "gpu/fft/plan/schedule.h"

epi_status fft_run(const gpu_device *device, const fft_schedule *schedule, void *queue,
                   const epi_launch *operands);

#endif
