/* Describes a schedule for people. */
#ifndef EPICYCLE_GPU_FFT_EXPLAIN_H
#define EPICYCLE_GPU_FFT_EXPLAIN_H

#include "gpu/fft/plan/schedule.h"

void fft_list_launches(const fft_schedule *schedule, epi_launch_lister *list, void *user);
epi_status fft_explain(const gpu_device *device, const fft_schedule *schedule, uint32_t flags,
                       epi_text_writer *write, void *user);

#endif
