/* The twiddles, chirps and filters that a launch reads, computed on the host in long double. */
#ifndef EPICYCLE_GPU_FFT_PLAN_TABLES_H
#define EPICYCLE_GPU_FFT_PLAN_TABLES_H

#include "gpu/fft/plan/schedule.h"
#include "gpu/runtime/disk_cache.h"

/* Writes fft_table_bytes() bytes. `disk` may be NULL. */
epi_status fft_fill_tables(const fft_axis_pass *pass, const fft_launch *launch, disk_cache *disk,
                           void *data);

#endif
